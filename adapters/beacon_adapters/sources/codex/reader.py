"""Turns the records of a Codex rollout into events."""

import re

from beacon_adapters.harnesses.prompts import tagged, typed_part
from beacon_adapters.sources.codex.calls import EXECUTION_RECORDS, Calls
from beacon_adapters.sources.codex.tokens import Tokens
from beacon_adapters.sources.kit.fields import (
    UUID,
    Json,
    dig,
    integer,
    mapping,
    objects,
    prose,
    text,
)
from beacon_adapters.sources.kit.jsonl import Reader, Record
from beacon_adapters.sources.kit.sink import Sink
from beacon_index.model import SECOND, digest, parse_time, trace_id
from beacon_index.model.text import counted

HARNESS = "codex_cli"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
# These repeat what another record holds, or describe the harness rather than the session.
_BOOKKEEPING = re.compile(
    "world_state|sub_agent_activity|inter_agent_.*|additional_tools|task_started"
    "|thread_settings_applied|agent_message|agent_reasoning.*|collab_.*"
    "|context_compacted|web_search_end|ghost_snapshot|tool_search_.*"
    "|AgentMessage|Reasoning|SubAgentActivity|CollabAgentToolCall|ContextCompaction|WebSearch"
    "|compaction|plan_update|view_image_tool_call|ImageView|turn_diff|.*_begin"
)


def is_bare_header(data: Json) -> bool:
    """The first line of a file from before records had a wrapper."""
    return "type" not in data and "id" in data and "timestamp" in data


class CodexReader(Reader):
    session: str = ""
    owner: str = ""
    forked: bool = False
    bare: bool = False
    timestamp: int = 0
    model: str = ""
    itemised: bool = False
    inheriting: bool = False
    reviewing: bool = False
    has_turn_ids: bool = False
    own_ordinal: int | None = None
    copied_until: int = 0
    has_worked: bool = False
    tokens: Tokens = Tokens()
    shows_prompts: bool = False
    guessed_prompts: list[str] = []
    last_reply: tuple[str, int, str] | None = None
    calls: Calls = Calls()

    def read(self, record: Record, sink: Sink) -> None:
        data = record.data
        payload = mapping(data, "payload") or data
        stream = text(data, "type")
        kind = text(payload, "type") if stream in ("response_item", "event_msg") else stream
        self.timestamp = sink.timestamp = parse_time(data.get("timestamp")) or self.timestamp
        self.bare |= "record_type" in data or is_bare_header(data)
        if kind == "session_meta" or is_bare_header(data):
            self._meta(payload, sink)
            return
        if "record_type" in data:
            return
        if not self.session:
            # The first line was lost; the file's name also has the session's id.
            self.session = UUID.findall(record.path.name)[-1]
        sink.enter(HARNESS, self.session, owner=self.owner)
        self.inheriting = self.inheriting and not self._is_own(data, kind, payload)
        if kind == "token_count":
            # A fork starts from its parent's totals, even where it copies none of its records.
            is_opening = self.forked and not (self.tokens.totals or self.has_worked)
            is_own = not (self.inheriting or is_opening)
            self.tokens.total(record, mapping(payload, "info"), self.model, sink, is_own=is_own)
        elif kind == "token_usage_record":
            if not self.inheriting and text(payload, "thread_id") in ("", self.session):
                self.tokens.request(record, payload, self.model, sink)
        elif kind == "turn_context":
            self.model = text(payload, "model") or self.model
            sink.describe(cwd=text(payload, "cwd"))
        elif not self.inheriting:
            if kind == "item_completed":
                payload = mapping(payload, "item")
                kind = text(payload, "type")
            # Records with no wrapper have no time either, so two can be the same.
            event_id = record.digest if "timestamp" in data else f"{record.digest}-{sink.position}"
            if kind == "message":
                # Codex repeats its summary in the `compacted` record that follows.
                if not dig(data, "metadata", "compaction_output"):
                    self._message(event_id, payload, sink)
            elif kind == "agent_message" and stream == "response_item":
                said = "\n".join(text(part, "text") for part in objects(payload, "content"))
                sink.prompt(event_id, said, injected=True)
            else:
                self._event(event_id, kind, payload, sink)

    def _meta(self, meta: Json, sink: Sink) -> None:
        if self.session:
            # A resumed session repeats its own header; a fork repeats its parent's.
            self.inheriting |= text(meta, "id") != self.session
            return
        self.session, self.copied_until = meta["id"].strip(), self.timestamp
        self.itemised = self.shows_prompts = text(meta, "history_mode") == "paginated"
        self.own_ordinal = integer(meta, "subagent_history_start_ordinal")
        if dig(meta, "source", "subagent"):
            spawned_by = text(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
            self.owner = spawned_by or text(meta, "parent_thread_id")
        sink.enter(HARNESS, self.session, owner=self.owner)
        forked_from = text(meta, "forked_from_id")
        self.forked = bool(forked_from)
        sink.describe(
            cwd=text(meta, "cwd"),
            version=text(meta, "cli_version"),
            branch=text(meta, "git", "branch"),
            remote=text(meta, "git", "repository_url"),
            parent=forked_from and trace_id(HARNESS, forked_from),
        )

    def _is_own(self, data: Json, kind: str, payload: Json) -> bool:
        """Whether the copy of the parent's history, which opens a fork, has ended."""
        ordinal = integer(data, "ordinal")
        if self.own_ordinal is not None and ordinal is not None:
            return ordinal >= self.own_ordinal
        turn = text(payload, "turn_id")
        if kind == "task_started" and turn[14:15] == self.session[14:15] == "7":
            # Version 7 UUIDs begin with the time at which they were made.
            self.has_turn_ids = True
            return turn[:13] >= self.session[:13]
        # Copied records are written without a pause, so the first pause ends them.
        pause = self.timestamp - self.copied_until
        self.copied_until = max(self.copied_until, self.timestamp)
        return pause >= SECOND and not self.has_turn_ids

    def _message(self, event_id: str, message: Json, sink: Sink) -> None:
        said, role = prose(message.get("content")), text(message, "role")
        if role == "assistant" and said:
            self._worked()
            self.last_reply = (event_id, len(said.strip()), digest(said.strip(), length=8))
            sink.add(event_id, "agent_message", text=said, model=self.model)
        elif role == "user" and not self.shows_prompts:
            # Old files have prompts only among what the model saw, mixed with injected text.
            if self.bare and said.startswith("<environment_context>"):
                sink.describe(cwd=tagged(said, "cwd"))
            if typed_part(said):
                self.guessed_prompts = [*self.guessed_prompts[-9:], event_id]
                sink.prompt(event_id, said)

    def _prompt(self, event_id: str, shown: Json, sink: Sink) -> None:
        """This record says what the user really typed, so it replaces our earlier guesses."""
        *injected, event_id = self.guessed_prompts or [event_id]
        for guess in injected:
            sink.add(guess, "session", action="session.context")
        self.shows_prompts, self.guessed_prompts, self.last_reply = True, [], None
        # During `/review`, Codex prompts the reviewer itself.
        said = text(shown, "message") or prose(shown.get("content"))
        sink.prompt(event_id, said, injected=self.reviewing)

    def _worked(self) -> None:
        self.has_worked, self.guessed_prompts, self.last_reply = True, [], None

    def _compacted(self, event_id: str, summary: str, sink: Sink) -> None:
        """Older builds store the summary first as a reply like any other. This replaces it."""
        if self.last_reply:
            reply_id, length, mark = self.last_reply
            ending = f"\n{summary.strip()}"[-length - 1 :]
            if ending.startswith("\n") and digest(ending[1:], length=8) == mark:
                event_id = reply_id
        self.last_reply = None
        sink.add(event_id, "session", action="session.compacted", text=summary)

    def _event(self, event_id: str, kind: str, payload: Json, sink: Sink) -> None:
        if kind in _CALLS:
            self._worked()
            self.calls.start(event_id, payload, sink, itemised=self.itemised)
        elif kind in _OUTPUTS:
            self.calls.answer(event_id, payload, sink)
        elif kind in EXECUTION_RECORDS:
            self.calls.settle(event_id, kind, payload, sink)
        elif kind in ("user_message", "UserMessage"):
            self._prompt(event_id, payload, sink)
        elif kind == "task_complete":
            self.last_reply = None
        elif kind == "reasoning":
            if thought := prose(payload.get("summary") or payload.get("content"), "\n\n"):
                sink.add(event_id, "agent_reasoning", text=thought, model=self.model)
        elif kind == "web_search_call":
            action = payload.get("action")
            sink.add(event_id, "tool_call", tool="web_search", arguments=action, outcome="ok")
        elif kind == "compacted":
            self._compacted(event_id, text(payload, "message"), sink)
        elif kind == "thread_rolled_back":
            turns = integer(payload, "num_turns") or 1
            sink.rewound(event_id, f"{counted(turns, 'turn')} undone")
        elif kind == "thread_name_updated":
            sink.name(text(payload, "thread_name"))
        elif kind == "exited_review_mode":
            self.reviewing = False
        elif kind == "entered_review_mode":
            self.reviewing = True
            typed = f"/review {text(payload, 'user_facing_hint')}".strip()
            sink.add(event_id, "session", action="session.command", text=typed)
        elif kind == "turn_aborted":
            sink.add(event_id, "session", action="session.interrupted", outcome="cancelled")
        elif kind in ("error", "stream_error"):
            sink.add(event_id, "error", text=text(payload, "message"), outcome="failed")
        elif not _BOOKKEEPING.fullmatch(kind):
            sink.unknown(event_id, kind)
