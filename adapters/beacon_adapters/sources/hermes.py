"""Hermes: `state.db`, and one more for each profile.

Hermes deletes and re-inserts rows, so event ids come from what a message says, not from its row.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from beacon_adapters.harnesses.folders import hermes_folders
from beacon_adapters.sources.kit.calls import absolute, describe_call, mcp_named, with_paths
from beacon_adapters.sources.kit.database import RECENT, DatabaseSource, Tables, retitle
from beacon_adapters.sources.kit.fields import (
    Json,
    dig,
    embedded,
    integer,
    mapping,
    number,
    objects,
    prose,
    text,
    usage_in,
)
from beacon_adapters.sources.kit.sink import Sink, exit_outcome
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import Event, Outcome, digest, now, parse_time, trace_id
from beacon_index.text import diffs

HARNESS = "hermes"
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY")
_NOTICES = (
    "[SYSTEM:",
    "[System:",
    "[System note:",
    "[IMPORTANT:",
    "[Your active task list",
    "[ASYNC DELEGATION",
    "[Continuing toward",
)
_INSTRUCTION = "The user has provided the following instruction alongside the skill invocation:"
_MID_TURN = re.compile(r"\n\[OUT-OF-BAND USER MESSAGE[^\]]*\](.*?)\[/OUT-OF-BAND", re.DOTALL)
_PROCESS_ENDED = re.compile(r"\[\w+: Background process (\S+) .*?exit code (-?\d{1,10})")
_UNTRUSTED = re.compile(r"<untrusted_tool_result .*?\n\n(.*)\n</untrusted_tool_result>", re.DOTALL)
_CD = re.compile(r"""\s*cd +(?:"([^"$`]+)"|'([^']+)'|([\w./][^\s$`*;&|]*)) *(?:&&|;|\n|$)""")
_TOKENS = "input_tokens output_tokens cache_read_tokens cache_write_tokens reasoning_tokens"
_SKIPPED = ("[Tool execution cancelled", "[Tool execution skipped")
_REFUSED = ("blocked", "denied", "approval_required", "pending_approval")


class Hermes(DatabaseSource):
    name = HARNESS
    label = "Hermes"
    patterns = ("state.db",)
    recursive = False
    version = 2

    def roots(self, home: Home) -> list[Path]:
        return hermes_folders(home)

    def claims(self, tables: Tables) -> bool:
        has_sessions = {"id", "source", "started_at"} <= tables.columns("sessions")
        needed = {"id", "session_id", "role", "content"}
        return has_sessions and needed <= tables.columns("messages")

    def sessions(self, tables: Tables) -> Iterator[tuple[str, object]]:
        active = ", total(active)" if "active" in tables.columns("messages") else ""
        sql = f"SELECT session_id, count(*), max(id) AS last {active} FROM messages GROUP BY 1"
        marks = {row["session_id"]: row for row in tables.rows(sql)}
        rows = {row["id"]: digest(repr(row)) for row in tables.rows("SELECT * FROM sessions")}
        newest = sorted(rows, key=lambda key: integer(marks, key, "last") or 0, reverse=True)
        for rank, key in enumerate(newest):
            sql = "SELECT * FROM messages WHERE session_id = ?"
            check = rank < RECENT and (tables.checksum(sql, key), _side_requests(tables, key))
            yield key, (rows[key], marks.get(key), check)

    def read_session(self, tables: Tables, key: str, sink: Sink) -> None:
        session = _session(tables, key)
        parent = text(session, "parent_session_id")
        is_subagent = bool(parent) and _is_subagent(tables, session, _session(tables, parent))
        sink.timestamp = parse_time(session.get("started_at"))
        sink.enter(HARNESS, key, owner=parent if is_subagent else "")
        sink.describe(
            cwd=text(session, "cwd"),
            branch=text(session, "git_branch"),
            parent=trace_id(HARNESS, parent) if parent and not is_subagent else "",
        )
        retitle(sink, text(session, "title"))
        rows = _messages(tables, key)
        if parent and not is_subagent and not _setting(session, "_reset_from"):
            rows = _new_since(_messages(tables, parent), rows, sink.timestamp)
        _Reader(session, sink).read(rows)
        # Only totals are kept, so each is one event, which grows.
        sink.timestamp += 1
        _usage(f"{session['id']}.usage", "usage", session, sink)
        for row in _side_requests(tables, key):
            name = digest(text(row, "task"), text(row, "model"), length=8)
            _usage(f"{key}.{name}.usage", name, row, sink)


class _Reader:
    def __init__(self, session: Json, sink: Sink) -> None:
        self._session, self._sink = session, sink
        self._model = text(session, "model")
        self._cwd = text(session, "cwd")
        """The shell stays open, so a change of folder lasts, and file tools follow it."""
        self._waiting: dict[str, list[tuple[Event, Any]]] = {}
        self._background: dict[str, str] = {}

    def read(self, rows: list[Json]) -> None:
        sink, counts, undone = self._sink, Counter[str](), ""
        twins = _twins(rows)
        repeated = {_signature(rows[index]) for index in twins}
        compacted = max((n for n, row in enumerate(rows) if _is_summary(row)), default=-1)
        for index, row in enumerate(rows):
            if index in twins:
                continue
            signature = _signature(row)
            counts[signature] += 1
            event_id = f"{signature}.{counts[signature]}.{self._session['id']}"
            is_dropped = row.get("active") == 0 and not row.get("compacted", index <= compacted)
            if undone and not is_dropped:
                self._rewound(undone)
                undone = ""
            elif is_dropped and row["role"] == "user" and signature not in repeated:
                undone = undone or event_id
            sink.timestamp = max(sink.timestamp, parse_time(row.get("timestamp")))
            with sink.record(event_id, row):
                self._message(event_id, row)
        if undone:
            self._rewound(undone)
        if self._session.get("ended_at"):
            for event, _ in chain.from_iterable(self._waiting.values()):
                event.outcome = "unknown"

    def _rewound(self, event_id: str) -> None:
        self._sink.rewound(f"{event_id}.rewound", "to before an earlier message")

    def _message(self, event_id: str, row: Json) -> None:
        sink, role, said = self._sink, row["role"], _content(row)
        if _is_summary(row):
            sink.add(event_id, "session", action="session.summary", text=said)
        elif role == "user":
            self._user(event_id, said)
        elif role == "assistant":
            thought = text(row, "reasoning") or text(row, "reasoning_content")
            sink.reply(f"{event_id}.thinking", thought, self._model, thinking=True)
            sink.reply(event_id, said, self._model)
            for index, call in enumerate(_calls(row)):
                self._call(f"{event_id}.{index}", call)
        elif role == "tool":
            self._result(event_id, row, said)
        elif role not in ("system", "session_meta"):
            sink.unknown(event_id, str(role))

    def _user(self, event_id: str, said: str) -> None:
        if ended := _PROCESS_ENDED.match(said):
            self._process_ended(ended[1], int(ended[2]), said.partition("Output:\n")[2])
        is_notice = said.startswith(_NOTICES)
        typed = said.partition(_INSTRUCTION)[2] if is_notice else ""
        is_timed = self._session["source"] == "cron"
        self._sink.prompt(event_id, typed or said, injected=is_timed or (is_notice and not typed))

    def _call(self, event_id: str, call: Json) -> None:
        tool = text(call, "function", "name") or text(call, "name")
        arguments = embedded(dig(call, "function", "arguments") or call.get("arguments"))
        named = "apply_patch" if tool == "patch" and text(arguments, "patch") else tool
        event_type, fields = describe_call(named, arguments, mcp_named(tool))
        cwd = _inside(self._cwd, text(arguments, "workdir")) or self._cwd
        fields |= {"tool": tool, "call_id": text(call, "id"), "cwd": cwd}
        if event_type == "file" and cwd != text(self._session, "cwd"):
            fields["path"] = _inside(cwd, fields["path"])
        event = self._sink.add(event_id, event_type, **fields)
        self._waiting.setdefault(event.call_id, []).append((event, arguments))

    def _result(self, event_id: str, row: Json, said: str) -> None:
        sink, call_id = self._sink, text(row, "tool_call_id")
        if waiting := self._waiting.get(call_id):
            # Of calls that share an id, one from an earlier reply was never answered.
            reply = waiting[-1][0].id.rpartition(".")[0]
            waiting[:] = [call for call in waiting if call[0].id.startswith(reply)]
            event, arguments = waiting.pop(0)
        else:
            tool, arguments = text(row, "tool_name"), None
            event = sink.add(event_id, "tool_result", call_id=call_id, tool=tool)
        wrapped = _UNTRUSTED.match(said)
        result = _leading_object(wrapped[1] if wrapped else said)
        is_command = event.type == "command" or event.tool == "terminal"
        outcome = _outcome(said, result, is_command=is_command)
        fields: Json = {
            "output": wrapped[1] if wrapped else said,
            "note": text(result, "exit_code_meaning"),
        }
        if is_command and result:
            code = integer(result, "exit_code")
            fields["output"] = f"{text(result, 'output')}\n{text(result, 'error')}".strip("\n")
            fields["exit_code"] = code if outcome in ("ok", "failed") and code != -1 else None
            if fields["exit_code"] is not None:
                self._follow_shell(event, fields["output"])
        elif event.is_edit:
            fields["diff"] = _resolve_edit(event, result)
        sink.finish(event.id, outcome, **fields)
        process = text(result, "session_id") or text(arguments, "session_id")
        if outcome == "running":
            self._background[process] = event.id
        elif text(result, "status") in ("exited", "already_exited"):
            output = text(result, "output") or text(result, "output_preview")
            self._process_ended(process, integer(result, "exit_code"), output)
        elif text(result, "status") == "killed" and process in self._background:
            sink.finish(self._background.pop(process), "cancelled")
        # The marker needs a real newline, which JSON escapes, so tool output cannot fake it.
        if result and not wrapped and (typed := _MID_TURN.search(said)):
            sink.prompt(f"{event_id}.typed", typed[1])

    def _follow_shell(self, command: Event, output: str) -> None:
        moved = None if "cd: " in output else _CD.match(command.command)
        target = next(filter(None, moved.groups())) if moved else ""
        self._cwd = _inside(command.cwd, target) or command.cwd or self._cwd

    def _process_ended(self, process: str, code: int | None, output: str) -> None:
        if event_id := self._background.pop(process, ""):
            self._sink.finish(event_id, exit_outcome(code), exit_code=code, output=output)


def _usage(event_id: str, record_key: str, row: Json, sink: Sink) -> None:
    usage = usage_in(row, _TOKENS, "actual_cost_usd")
    usage.cost_usd = usage.cost_usd or number(row, "estimated_cost_usd")
    if usage.total:
        with sink.record(record_key, row):
            sink.add(event_id, "token_usage", usage=usage, model=text(row, "model"))


def _side_requests(tables: Tables, key: str) -> list[Json]:
    """The usage that a session's own totals leave out, such as for its title or a compaction."""
    columns = tables.columns("session_model_usage")
    if not {"session_id", "task", "model"} <= columns:
        return []
    names = [*_TOKENS.split(), "actual_cost_usd", "estimated_cost_usd"]
    sums = "".join(f", total({name}) AS {name}" for name in names if name in columns)
    sql = f"""SELECT task, model{sums} FROM session_model_usage
        WHERE session_id = ? AND task != '' GROUP BY task, model"""
    return list(tables.rows(sql, key))


def _inside(folder: str, path: str) -> str:
    whole = absolute(path, folder)
    return posixpath.normpath(whole) if whole.startswith("/") else whole


def _resolve_edit(edit: Event, result: Json) -> str:
    """Give an edit the path of the file that it really changed. Returns its diff."""
    listed = result.get("files_modified")
    changed = [path for path in listed if isinstance(path, str)] if isinstance(listed, list) else []
    changed = list(dict.fromkeys(filter(None, [text(result, "resolved_path"), *changed])))

    def whole(name: str) -> str:
        ending = "/" + re.sub(r"^(?:[ab]/)?(?:\.{0,2}/)*", "", name)
        alike = (path for path in changed if path.replace("\\", "/").endswith(ending))
        return changed[0] if len(changed) == 1 else next(alike, name)

    diff = diffs.mended(text(result, "diff"), edit.path) or edit.diff
    edit.path = whole(edit.path)
    return with_paths(diff, whole)


def _outcome(said: str, result: Json, *, is_command: bool) -> Outcome:
    status, error = text(result, "status"), result.get("error")
    interrupted = text(result, "output").rstrip().endswith("[Command interrupted]")
    if said.startswith(_SKIPPED) or status in ("interrupted", "cancelled") or interrupted:
        return "cancelled"
    if status in _REFUSED or (text(error) or said).startswith(("BLOCKED", "Command denied")):
        return "denied"
    if error or result.get("success") is False or said.startswith("Error executing tool"):
        return "failed"
    if not is_command:
        return "ok"
    # A command that was only started reports 0.
    if text(result, "session_id") and "pid" in result:
        return "running"
    return exit_outcome(integer(result, "exit_code"))


def _leading_object(said: str) -> Json:
    """Hermes can add hints after a result's JSON."""
    try:
        return mapping(embedded(said[: json.JSONDecoder().raw_decode(said)[1]]))
    except (ValueError, RecursionError):
        return {}


def _session(tables: Tables, key: str) -> Json:
    return tables.row("SELECT * FROM sessions WHERE id = ?", key)


def _messages(tables: Tables, key: str) -> list[Json]:
    return list(tables.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", key))


def _setting(session: Json, name: str) -> str:
    return text(embedded(session.get("model_config")), name)


def _is_subagent(tables: Tables, session: Json, parent: Json) -> bool:
    """A parent is also named by a branch, and by what follows a compaction or a reset."""
    if session["source"] == "subagent" or _setting(session, "_delegate_from"):
        return True
    if not parent or _setting(session, "_branched_from") or _setting(session, "_reset_from"):
        return False
    # Older versions mark none of these. Only a sub-agent starts afresh while its parent runs.
    opening = _messages(tables, session["id"])[:1]
    if opening and (
        _is_summary(opening[0]) or not _new_since(_messages(tables, parent["id"]), opening, now())
    ):
        return False
    ended = number(parent, "ended_at")
    if ended is None:
        return not parent.get("end_reason")
    return (number(session, "started_at") or 0) < ended - 1


def _content(row: Json) -> str:
    content = text(row, "content")
    return prose(embedded(content[6:])) if content.startswith("\0json:") else content


def _calls(row: Json) -> list[Json]:
    return objects(embedded(row.get("tool_calls")))


def _is_summary(row: Json) -> bool:
    return row["role"] != "tool" and text(row, "content").startswith(_SUMMARIES)


def _signature(row: Json) -> str:
    """Equal for a message and its copy, although compaction shortens results and arguments."""
    calls = [text(call, "id") for call in _calls(row)]
    said = text(row, "tool_call_id") or text(row, "content")
    return digest(str(row["role"]), said, *calls, length=12)


def _twins(rows: list[Json]) -> set[int]:
    """The rows that are copies. Compaction repeats the first and last, around its summary."""
    signatures = [_signature(row) for row in rows]
    twins: set[int] = set()
    start = 0
    for at in (index for index, row in enumerate(rows) if _is_summary(row)):
        heads = (
            size
            for size in range(at // 2, 0, -1)
            for first in (0, start)
            if first + 2 * size <= at and signatures[at - size] == signatures[first]
            if signatures[at - size : at] == signatures[first : first + size]
        )
        start = at - next(heads, 0)
        tails = (
            size
            for size in range(min(start, len(rows) - at - 1), 0, -1)
            if signatures[start - size] == signatures[at + 1]
            if signatures[start - size : start] == signatures[at + 1 : at + 1 + size]
        )
        twins |= {*range(start, at), *range(at + 1, at + 1 + next(tails, 0))}
    # Some versions give a copy its original's time, which identifies it at any position.
    retired = set()
    for index, row in enumerate(rows):
        if (signatures[index], row.get("timestamp")) in retired:
            twins.add(index)
        elif row.get("active") == 0 and row.get("timestamp"):
            retired.add((signatures[index], row["timestamp"]))
    return twins


def _new_since(parent: list[Json], rows: list[Json], started: int) -> list[Json]:
    """A branch or a continuation opens with some of its parent's messages, in their order."""
    earlier = (_signature(row) for row in parent if parse_time(row.get("timestamp")) <= started)
    kept = []
    for index, row in enumerate(rows):
        if _is_summary(row):
            kept.append(row)
        elif _signature(row) not in earlier:
            return kept + rows[index:]
    return kept


SOURCES = (Hermes,)
