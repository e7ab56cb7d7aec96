"""Following Claude Code's tool calls from their start to their result."""

import re
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.harnesses.prompts import tagged
from beacon_adapters.sources.claude_code.layout import persisted_output
from beacon_adapters.sources.kit.calls import describe_call
from beacon_adapters.sources.kit.fields import Json, integer, mapping, objects, prose, text
from beacon_adapters.sources.kit.jsonl import State, records_at
from beacon_adapters.sources.kit.sink import Sink, exit_outcome, remember
from beacon_index.model import SECOND, Origin, Outcome, parse_time
from beacon_index.model.text import first_text
from beacon_index.text import diffs

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_NOTICE_CODE = re.compile(r"exit code (-?\d{1,10})\)?$")
_BACKGROUNDED = re.compile(r"Command [\w ]*background\w* (?:by user )?with ID: ([\w-]{1,64})")
_PERSISTED = re.compile(r"<persisted-output>\s*.*saved to: (.+)")
_POLLED_OUTPUT = re.compile(r"<(output|stdout|stderr)>\n?(.*)</\1>", re.DOTALL)
_DENIALS = ("The user doesn't want to", "Permission to use", "Permission for this action")
_CANCELLATIONS = (
    "[Request interrupted",
    "<tool_use_error>Cancelled",
    "<tool_use_error>Sibling tool call errored",
)
_POLLS = ("BashOutput", "TaskOutput", "AgentOutputTool")
_STOPS = ("KillShell", "KillBash", "TaskStop")
_TASK_KEYS = ("task_id", "bash_id", "shell_id", "agentId")
_TASK_OUTCOMES: dict[str, Outcome] = {
    "running": "running",
    "pending": "running",
    "completed": "ok",
    "failed": "failed",
    "killed": "cancelled",
    "stopped": "cancelled",
}


class Call(NamedTuple):
    """`kind` is the event's type, or the name of a tool that polls or stops `task`."""

    event_id: str
    kind: str
    task: str = ""


class Task(NamedTuple):
    """A call that went on in the background. Its output may be fetched after it has ended."""

    event_id: str
    outcome: Outcome = "running"
    exit_code: int | None = None


class EarlyResult(NamedTuple):
    event_id: str
    origin: Origin
    timestamp: int
    block: Json
    data: Json


class Calls(State):
    open: dict[str, Call] = {}
    tasks: dict[str, Task] = {}
    early: dict[str, tuple[str, Origin]] = {}

    def start(self, event_id: str, block: Json, cwd: str, path: Path, sink: Sink) -> None:
        tool, call_id, arguments = text(block, "name"), text(block, "id"), mapping(block, "input")
        event_type, fields = describe_call(tool, arguments)
        task = first_text(arguments, _TASK_KEYS)
        follows = tool in _POLLS + _STOPS and task in self.tasks
        early = self._early_result(call_id, path, sink)
        if early:
            # Replace the event made for the early result. A `running` call would not replace it.
            event_id, fields["outcome"] = early.event_id, "unknown"
        # A poll gets no event: its output is added to the background task's.
        if not (follows and tool in _POLLS):
            sink.add(event_id, event_type, call_id=call_id, cwd=cwd, **fields)
        call = Call(event_id, tool, task) if follows else Call(event_id, event_type)
        remember(self.open, call_id, call)
        if early:
            own = sink.origin, sink.timestamp
            sink.origin, sink.timestamp = early.origin, early.timestamp
            try:
                self.answer("", early.block, early.data, path, sink)
            finally:
                sink.origin, sink.timestamp = own

    def _early_result(self, call_id: str, path: Path, sink: Sink) -> EarlyResult | None:
        """A quick tool's result can be written before its call. It is read again from the file."""
        if call_id not in self.early:
            return None
        event_id, origin = self.early.pop(call_id)
        for data in records_at(path, origin):
            moment = parse_time(data.get("timestamp"))
            for block in objects(data, "message", "content"):
                # One from long before belongs to a lost call that had the same id.
                if text(block, "tool_use_id") == call_id and sink.timestamp - moment < SECOND:
                    return EarlyResult(event_id, origin, moment, block, data)
        return None

    def answer(self, orphan_id: str, block: Json, data: Json, path: Path, sink: Sink) -> None:
        call_id = text(block, "tool_use_id")
        output, details = prose(block.get("content")), mapping(data, "toolUseResult")
        call = self.open.pop(call_id, Call(orphan_id, "tool_result"))
        is_error = block.get("is_error") is True
        if call.kind in _POLLS:
            if not is_error:
                self._polled(call, output, sink)
            return
        if call.event_id == orphan_id:
            sink.add(orphan_id, "tool_result", call_id=call_id)
            remember(self.early, call_id, (orphan_id, sink.origin), most=20)
        fields: Json = {"output": output}
        outcome: Outcome = "ok"
        if is_error:
            outcome, fields = _error(output, data, call.kind)
        elif details.get("interrupted") is True:
            outcome = "cancelled"
        elif task := _task_started(call.kind, output, details):
            outcome = "running"
            remember(self.tasks, task, Task(call.event_id), most=50)
        elif meaning := text(details, "returnCodeInterpretation"):
            fields["note"] = meaning
        elif call.kind == "command":
            fields["exit_code"] = 0
        elif call.kind == "file":
            fields["diff"] = diffs.file_diff(text(details, "filePath"), _hunks(details))
        elif call.kind in _STOPS:
            self._update(call.task, "killed", None, sink)
        fields |= _whole_output(fields["output"], details, path)
        sink.finish(call.event_id, outcome, **fields)

    def notice(self, message: str, sink: Sink) -> None:
        for notice in message.split("<task-notification>")[1:]:
            summary = tagged(notice, "summary")
            code = _NOTICE_CODE.search(summary)
            # A monitor reports progress in the same way, with no status.
            if status := tagged(notice, "status"):
                task = tagged(notice, "task-id")
                self._update(task, status, int(code[1]) if code else None, sink, note=summary)

    def _polled(self, call: Call, answer: str, sink: Sink) -> None:
        parts = list(_POLLED_OUTPUT.finditer(answer))
        header = answer[: parts[0].start()] if parts else answer
        output = "".join(f"{part[2].rstrip()}\n" for part in parts)
        code = integer(tagged(header, "exit_code"))
        status = tagged(header, "status") or "running"
        # BashOutput gives only what is new; TaskOutput gives everything so far.
        self._update(
            call.task, status, code, sink, output=output, continues=call.kind == "BashOutput"
        )

    def _update(self, name: str, status: str, code: int | None, sink: Sink, **more: object) -> None:
        task = self.tasks.get(name)
        if task is None:
            return
        outcome = _TASK_OUTCOMES.get(status, "unknown")
        if code is not None and outcome != "cancelled":
            outcome = exit_outcome(code)
        if task.outcome != "running":
            more["timestamp"] = 0  # It ended earlier, so its duration stands.
        if task.outcome == "running" or (task.outcome != "cancelled" and code is not None):
            task = self.tasks[name] = Task(task.event_id, outcome, code)
        sink.finish(task.event_id, task.outcome, exit_code=task.exit_code, **more)


def _task_started(kind: str, output: str, details: Json) -> str:
    if text(details, "status") == "async_launched":
        return first_text(details, ("agentId", "taskId"))
    # A sub-agent's results come without details.
    said = _BACKGROUNDED.match(output) if kind == "command" else None
    return text(details, "backgroundTaskId") or (said[1] if said else "")


def _whole_output(shown: str, details: Json, path: Path) -> Json:
    """Long output goes to a file, and the record has only its start."""
    preview = _PERSISTED.match(shown)
    named = text(details, "persistedOutputPath") or (preview[1].strip() if preview else "")
    if not named:
        return {}
    if whole := persisted_output(path, named):
        return {"output": whole}
    return {"output": max(shown, text(details, "stdout"), key=len), "truncated": True}


def _hunks(details: Json) -> list[str]:
    return [
        diffs.hunk(
            [line for line in hunk.get("lines", ()) if isinstance(line, str)],
            integer(hunk, "oldStart") or 1,
            integer(hunk, "newStart") or 1,
        )
        for hunk in objects(details, "structuredPatch")
    ]


def _error(output: str, data: Json, kind: str) -> tuple[Outcome, Json]:
    """`is_error` also covers calls that were denied or cancelled."""
    code = _EXIT_CODE.match(output)
    rest = output[code.end() :] if code else output
    if rest.startswith(_CANCELLATIONS):
        return "cancelled", {"output": rest}
    if code:
        return "failed", {"output": rest, "exit_code": int(code[1])}
    blocked = kind == "command" and output.startswith("<tool_use_error>Blocked")
    if blocked or data.get("toolDenialKind") or output.startswith(_DENIALS):
        said = text(data, "userFeedback") or output.partition("the user said:")[2].strip()
        return "denied", {"output": output, "note": said}
    return "failed", {"output": output}
