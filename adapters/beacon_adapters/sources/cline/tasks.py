"""The editor extension's `tasks/<id>/`: what the panel showed, and what the model was told."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from beacon_adapters.harnesses.prompts import tagged
from beacon_adapters.sources.cline.sessions import HARNESS, LABEL, data_folder
from beacon_adapters.sources.kit.calls import describe_call
from beacon_adapters.sources.kit.document import POSITIONS, DocumentSource, load_json, load_side
from beacon_adapters.sources.kit.fields import (
    Json,
    embedded,
    integer,
    objects,
    prose,
    text,
    usage_in,
)
from beacon_adapters.sources.kit.sink import Sink, exit_outcome
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import Event, EventType, Outcome, parse_time
from beacon_index.model.text import first_text
from beacon_index.text import diffs

_TASKS = "User/globalStorage/saoudrizwan.claude-dev/tasks"
_SERVERS = ("vscode", "vscode-insiders", "vscodium", "cursor", "windsurf")
_CONVERSATION = "api_conversation_history.json"
_OTHER_EXTENSIONS = ("roo-cline", "roo-code", "kilo-code")
_BOOKKEEPING = re.compile(
    "api_req_(finished|retried)|checkpoint_created|task_progress|resume_(completed_)?task|hook.*"
    "|mcp_(server_request_started|notification)|shell_integration_warning.*|browser_action_result"
    "|load_mcp_documentation|auto_approval_max_req_reached|error_retry|conditional_rules_applied"
    "|subagent"
)
_REPLIES = ("text", "completion_result", "followup", "plan_mode_respond", "act_mode_respond")
_ERRORS = re.compile(r"(\w+_)?error|api_req_failed|mistake_limit_reached")
_NOTICES = re.compile(
    "info|user_feedback_diff|new_task|report_bug|generate_explanation|command_permission_denied"
)
_CALLS = (
    "command",
    "tool",
    "use_mcp_server",
    "use_subagents",
    "browser_action_launch",
    "browser_action",
)
_EDITS = {"editedExistingFile": "modify", "newFileCreated": "create", "fileDeleted": "delete"}
_TOOL_NAMES = {
    "readFile": "read_file",
    "listFilesTopLevel": "list_files",
    "listFilesRecursive": "list_files",
    "listCodeDefinitionNames": "list_code_definition_names",
    "searchFiles": "search_files",
    "webFetch": "web_fetch",
    "webSearch": "web_search",
    "useSkill": "use_skill",
    "browser_action_launch": "browser_action",
}
_EDITORS = ("replace_in_file", "write_to_file", "apply_patch", "new_rule")
_RESULT = re.compile(r"\[(\w+)(?: for (.*?))?\] Result:\s*", re.DOTALL)
_EXIT_CODE = re.compile(
    r"Command (?:failed|executed|completed)[^\n]*?exit code (-?\d{1,10})\)?\.?\s*"
)
_DIRECTORY = re.compile(r"^# Current Working Directory \((.+)\) Files$", re.MULTILINE)
_REPLACEMENT = re.compile(
    r"^[-<]{3,} SEARCH>?\n(.*?)^={3,}\n(.*?)^[+>]{3,} REPLACE", re.MULTILINE | re.DOTALL
)
_FAILURES = ("The tool execution failed", "Error executing", "Error:")


class _Answer(NamedTuple):
    """A tool's result, in message number `turn` of the model's conversation."""

    turn: int
    tool: str
    subject: str
    text: str
    call_id: str


class ClineTasks(DocumentSource):
    name = "cline_tasks"
    label = LABEL
    patterns = ("ui_messages.json",)
    version = 2

    def roots(self, home: Home) -> list[Path]:
        """Any editor may have the extension, so each application's folder is tried."""
        editors = [f"{home.path}/.{name}-server/data" for name in _SERVERS]
        editors.append(f"{home.path}/.local/share/code-server")
        for folder in home.app_folders():
            with suppress(OSError), os.scandir(folder) as entries:
                editors += [entry.path for entry in entries if entry.is_dir()]
        # This runs twice a second, and strings are faster to make than `Path`s.
        found = filter(os.path.isdir, (f"{editor}/{_TASKS}" for editor in sorted(editors)))
        return [data_folder(home) / "tasks", *map(Path, found)]

    def files(self, path: Path) -> list[Path]:
        return [path, path.with_name(_CONVERSATION)]

    def stamp(self, path: Path) -> str:
        # The list of tasks changes with every request, so only this task's entry counts.
        return f"{super().stamp(path)} {zlib.crc32(_listed_directory(path).encode())}"

    def claims(self, document: Any, path: Path) -> bool:
        first = next(iter(objects(document)), {})
        shaped = "ts" in first and text(first, "type") in ("ask", "say") and first["type"] in first
        return shaped and not any(part.endswith(_OTHER_EXTENSIONS) for part in path.parts)

    def read_document(self, document: Any, path: Path, sink: Sink) -> None:
        if not isinstance(document, list):
            raise TypeError("messages")
        conversation = None
        with suppress(FileNotFoundError):
            conversation = load_json(path.with_name(_CONVERSATION), sink)
        sink.enter(HARNESS, path.parent.name)
        opening = _DIRECTORY.search(prose(objects(conversation)[:1]))
        sink.describe(cwd=_listed_directory(path) or (opening[1] if opening else ""))
        task, seen = _Task(list(_answers(conversation)), sink), Counter[int | None]()
        for index, message in enumerate(document):
            moment = integer(message, "ts")
            key = f"{moment}.{seen[moment]}"
            seen[moment] += 1
            sink.position = index * POSITIONS
            with sink.record(key, message):
                task.read(key, message, first=not index)


class _Task:
    def __init__(self, answers: list[_Answer], sink: Sink) -> None:
        self._answers = answers
        self._sink = sink
        self._unanswered: Event | None = None

    def read(self, key: str, message: Json, *, first: bool) -> None:
        sink, kind, said = self._sink, text(message, message["type"]), text(message, "text")
        sink.timestamp = parse_time(message.get("ts")) or sink.timestamp
        model, details = text(message, "modelInfo", "modelId"), embedded(said)
        if kind in ("api_req_started", "resume_task", *_CALLS) and self._unanswered:
            sink.finish(self._unanswered.id, "unknown", timestamp=0, continues=True)
            self._unanswered = None
        if kind in ("task", "user_feedback") or (first and kind == "text"):
            sink.prompt(key, said or ("[image]" if message.get("images") else ""))
        elif kind in _REPLIES:
            reply = first_text(details, ("response", "question")) if kind != "text" else ""
            sink.reply(key, (reply or said).removesuffix("HAS_CHANGES").strip(), model)
        elif kind == "reasoning":
            sink.reply(key, said, model, thinking=True)
        elif kind in _CALLS:
            if not message.get("partial"):
                self._call(key, kind, message)
        elif kind in ("command_output", "mcp_server_response"):
            if self._unanswered and said:
                sink.finish(self._unanswered.id, "running", output=f"{said}\n", continues=True)
        elif kind in ("api_req_started", "subagent_usage"):
            if integer(details, "tokensIn") is not None:
                usage = usage_in(details, "tokensIn tokensOut cacheReads cacheWrites", "cost")
                sink.add(key, "token_usage", usage=usage, model=model)
        else:
            _notice(key, kind, said, sink)

    def _call(self, key: str, kind: str, message: Json) -> None:
        event_type, fields = _describe(kind, text(message, "text"))
        answer = self._take(fields, integer(message, "conversationHistoryIndex"))
        event = self._sink.add(key, event_type, call_id=answer.call_id if answer else "", **fields)
        if answer:
            outcome, result = _outcome(answer.text, event_type)
            self._sink.finish(key, outcome, **result)
        else:
            self._unanswered = event

    def _take(self, call: Json, turn: int | None) -> _Answer | None:
        """Calls have no ids. The result is the next for that tool and subject, if it is near."""
        tools = _EDITORS if call["tool"] in _EDITS else (call["tool"],)
        subject = call.get("command") or call.get("path") or call.get("mcp_server") or ""
        for index, answer in enumerate(self._answers):
            if turn is not None and answer.turn > turn + 2:
                break
            named = answer.subject.strip()[1:-1].strip()
            same = not (subject and named) or named == subject
            if "path" in call and not same:
                same = named.replace("\\", "/").endswith(subject) or subject.endswith(named)
            if answer.tool in tools and same and (turn is None or answer.turn > turn):
                return self._answers.pop(index)
        return None


def _notice(key: str, kind: str, said: str, sink: Sink) -> None:
    if kind == "deleted_api_reqs":
        # It totals the requests that were undone, which were counted when they were made.
        sink.rewound(key, "back to a checkpoint")
    elif kind in ("condense", "summarize_task"):
        sink.add(key, "session", action="session.summary", text=said)
    elif _ERRORS.fullmatch(kind):
        sink.add(key, "error", text=said, outcome="failed")
    elif _NOTICES.fullmatch(kind):
        sink.add(key, "session", action="session.info", text=said)
    elif not _BOOKKEEPING.fullmatch(kind):
        sink.unknown(key, kind)


def _describe(kind: str, said: str) -> tuple[EventType, Json]:
    if kind == "command":
        return describe_call("execute_command", {"command": said.removesuffix("REQ_APP").strip()})
    details = embedded(said)
    if kind == "use_mcp_server":
        mcp = (text(details, "serverName"), first_text(details, ("toolName", "uri")))
        tool = text(details, "type") or "use_mcp_tool"
        return describe_call(tool, embedded(text(details, "arguments")), mcp)
    tool, path = text(details, "tool") or kind, text(details, "path")
    if tool not in _EDITS:
        return describe_call(_TOOL_NAMES.get(tool, tool), details)
    change = first_text(details, ("diff", "content"))
    if pairs := _REPLACEMENT.findall(change):
        diff = diffs.file_diff(path, (diffs.replacement(old, new) for old, new in pairs))
    elif change.startswith(("*** Begin Patch", "*** Update File")):
        diff = diffs.apply_patch(change)["diff"]
    elif change.startswith("@@"):
        diff = diffs.mended(change, path)
    else:
        diff = diffs.file_diff(path, [diffs.replacement("", change)])
    return "file", {"tool": tool, "path": path, "operation": _EDITS[tool], "diff": diff}


def _answers(conversation: Any) -> Iterator[_Answer]:
    for turn, message in enumerate(conversation if isinstance(conversation, list) else ()):
        blocks = objects(message, "content") if text(message, "role") == "user" else []
        for index, block in enumerate(blocks):
            said = prose(block)
            if heading := _RESULT.match(said):
                # Older builds put the heading in a block of its own.
                result = said[heading.end() :] or prose(blocks[index + 1 : index + 2])
                yield _Answer(
                    turn, heading[1], heading[2] or "", result, text(block, "tool_use_id")
                )


def _outcome(result: str, event_type: EventType) -> tuple[Outcome, Json]:
    fields: Json = {"output": result}
    if result.startswith(("The user denied this operation", "Command execution blocked")):
        return "denied", fields | {"note": tagged(result, "feedback")}
    if result.startswith(("Command cancelled", "Command was cancelled", "Task was interrupted")):
        return "cancelled", fields
    if result.startswith(_FAILURES[:2] if event_type == "file" else _FAILURES):
        return "failed", fields
    if event_type != "command":
        return "ok", fields
    # A bare "Command executed." does not say whether the command succeeded.
    exited = _EXIT_CODE.match(result)
    code = int(exited[1]) if exited else None
    body = result[exited.end() :] if exited else result.removeprefix("Command executed.").lstrip()
    return exit_outcome(code), {"output": body.removeprefix("Output:\n"), "exit_code": code}


def _listed_directory(path: Path) -> str:
    listing = path.parent.parent.parent / "state/taskHistory.json"
    try:
        stat = listing.stat()
    except OSError:
        return ""
    return _directories(listing, (stat.st_mtime_ns, stat.st_size)).get(path.parent.name, "")


@lru_cache(maxsize=8)
def _directories(listing: Path, _stamp: tuple[int, int]) -> dict[str, str]:
    return {text(t, "id"): text(t, "cwdOnTaskInitialization") for t in objects(load_side(listing))}
