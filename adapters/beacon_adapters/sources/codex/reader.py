import re

from beacon_adapters.sources.codex.calls import SETTLING, Calls
from beacon_adapters.sources.kit.fields import Json, dig, integer, mapping, prose, text
from beacon_adapters.sources.kit.jsonl import Reader, Record
from beacon_adapters.sources.kit.sink import Sink
from beacon_index.model import SECOND, Usage, parse_time, trace_id

HARNESS = "codex_cli"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
# These repeat what another record holds, or describe the harness rather than the session.
_BOOKKEEPING = re.compile(
    "world_state|token_usage_record|inter_agent_.*|additional_tools|task_started|task_complete"
    "|thread_settings_applied|thread_name_updated|agent_message|agent_reasoning.*|collab_.*"
    "|context_compacted|web_search_end|(entered|exited)_review_mode|ghost_snapshot|tool_search_.*"
    "|AgentMessage|Reasoning|SubAgentActivity|CollabAgentToolCall|ContextCompaction|WebSearch"
)
_COUNTS = (
    "input_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
    "output_tokens",
    "reasoning_output_tokens",
)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class CodexReader(Reader):
    session: str = ""
    owner: str = ""
    began: int = 0
    timestamp: int = 0
    model: str = ""
    itemised: bool = False
    inheriting: bool = False
    own_ordinal: int | None = None
    totals: tuple[int, ...] = ()
    calls: Calls = Calls()

    def read(self, record: Record, sink: Sink) -> None:
        data = record.data
        payload = mapping(data, "payload") or data
        stream = text(data, "type")
        kind = text(payload, "type") if stream in ("response_item", "event_msg") else stream
        self.timestamp = sink.timestamp = parse_time(data.get("timestamp")) or self.timestamp
        if kind == "session_meta":
            self._meta(payload, sink)
            return
        if not self.session:
            # The first line was lost; the file's name also has the session's id.
            self.session = re.findall(_UUID, record.path.name)[-1]
        sink.enter(HARNESS, self.session, owner=self.owner)
        self.inheriting = self.inheriting and not self._is_own(data, kind, payload)
        if kind == "token_count":
            self._usage(record, mapping(payload, "info"), sink)
        elif kind == "turn_context":
            self.model = text(payload, "model") or self.model
            sink.describe(cwd=text(payload, "cwd"))
        elif not self.inheriting:
            if kind == "item_completed":
                payload = mapping(payload, "item")
                kind = text(payload, "type")
            self._event(record, kind, payload, sink)

    def _meta(self, meta: Json, sink: Sink) -> None:
        if self.session:
            # A resumed session repeats its own header; a fork repeats its parent's.
            self.inheriting |= text(meta, "id") != self.session
            return
        self.session, self.began = meta["id"].strip(), self.timestamp
        self.itemised = text(meta, "history_mode") == "paginated"
        self.own_ordinal = integer(meta, "subagent_history_start_ordinal")
        if dig(meta, "source", "subagent"):
            spawned_by = text(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
            self.owner = spawned_by or text(meta, "parent_thread_id")
        sink.enter(HARNESS, self.session, owner=self.owner)
        forked_from = text(meta, "forked_from_id")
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
            return turn[:13] >= self.session[:13]
        return self.timestamp - self.began >= SECOND

    def _event(self, record: Record, kind: str, payload: Json, sink: Sink) -> None:
        event_id = record.digest
        if kind in _CALLS:
            self.calls.start(event_id, payload, sink, itemised=self.itemised)
        elif kind in _OUTPUTS:
            self.calls.answer(event_id, payload, sink)
        elif kind in SETTLING:
            self.calls.settle(event_id, kind, payload, sink)
        elif kind in ("user_message", "UserMessage"):
            sink.prompt(event_id, text(payload, "message") or prose(payload.get("content")))
        elif kind == "message":
            said = prose(payload.get("content"))
            if text(payload, "role") == "assistant" and said:
                sink.add(event_id, "agent_message", text=said, model=self.model)
        elif kind == "reasoning":
            if thought := prose(payload.get("summary") or payload.get("content"), "\n\n"):
                sink.add(event_id, "agent_reasoning", text=thought, model=self.model)
        elif kind == "web_search_call":
            action = payload.get("action")
            sink.add(event_id, "tool_call", tool="web_search", arguments=action, outcome="ok")
        elif kind == "compacted":
            sink.add(event_id, "session", action="session.compacted", text=text(payload, "message"))
        elif kind == "turn_aborted":
            sink.add(event_id, "session", action="session.interrupted", outcome="cancelled")
        elif kind in ("error", "stream_error"):
            sink.add(event_id, "error", text=text(payload, "message"), outcome="failed")
        elif not _BOOKKEEPING.fullmatch(kind):
            sink.unknown(event_id, kind)

    def _usage(self, record: Record, info: Json, sink: Sink) -> None:
        """Counts are sent again unchanged, so only a total that moves is new."""
        totals = tuple(integer(info, "total_token_usage", name) or 0 for name in _COUNTS)
        if not any(totals) or totals == self.totals:
            return
        before, self.totals = self.totals, totals
        if self.inheriting:
            return
        if before and totals[0] >= before[0]:
            counts = [max(new - old, 0) for new, old in zip(totals, before, strict=True)]
        else:
            last = mapping(info, "last_token_usage") or mapping(info, "total_token_usage")
            counts = [integer(last, name) or 0 for name in _COUNTS]
        sent, cached, written, output, reasoning = counts
        usage = Usage(
            input_tokens=max(sent - cached - written, 0),
            output_tokens=output,
            cache_read_input_tokens=cached,
            cache_creation_input_tokens=written or None,
            reasoning_output_tokens=reasoning,
        )
        sink.add(record.digest, "token_usage", usage=usage, model=self.model)
