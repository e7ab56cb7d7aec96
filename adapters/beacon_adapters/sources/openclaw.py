"""OpenClaw: pi's entries, under `agents/<agent>/`, in JSONL files or in SQLite."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

import zstandard

from beacon_adapters.harnesses.folders import openclaw_folders
from beacon_adapters.harnesses.prompts import typed_part
from beacon_adapters.sources.kit.database import DatabaseSource, Tables
from beacon_adapters.sources.kit.fields import Json, integer, mapping, parse_json, prose, text
from beacon_adapters.sources.kit.files import RECORD_LIMIT, folders_in, settings_text
from beacon_adapters.sources.kit.jsonl import JsonlSource, Record
from beacon_adapters.sources.kit.sink import Sink, exit_outcome, remember
from beacon_adapters.sources.kit.source import Home, Store
from beacon_adapters.sources.pi import results
from beacon_adapters.sources.pi.ownership import is_header, is_openclaws
from beacon_adapters.sources.pi.reader import PiReader, session_named
from beacon_index.model import Note, Outcome, parse_time

# What the gateway puts before a message from a chat channel.
_ENVELOPE = re.compile(
    r"\s*(?:System(?: \(untrusted\))?: \[[^\n]*"
    r"|[^\n]{1,60}\(untrusted[^\n)]*\):\n```json\n.*?\n```"
    r"|\[message_id: [^\]\n]*\]"
    r"|\[Queued messages while agent was busy\]|---\nQueued #\d+[^\n]*"
    r"|\[[^\]\n]{0,120}\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?(?:Z| [A-Z]{2,5}[-+\d:]*)\])",
    re.DOTALL,
)
_AUTOMATIC = (
    "[cron:",
    "[Subagent Context]",
    "[System Message]",
    "[Inter-session message]",
    "[OpenClaw heartbeat poll]",
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
    "Read HEARTBEAT.md",
    "A new session was started via",
    "A scheduled reminder has been triggered",
    "An async command ",
    "Pre-compaction memory flush",
)
_ENDED = re.compile(
    r"^System\b.*?\] Exec (?:completed|failed) \(([\w-]+), code (-?\d{1,10})\)", re.MULTILINE
)
_NOTICE_NAME_LENGTH = 8
# The settings are JSON5, where a key may have either kind of quotes, or none.
_AGENT_DIR = re.compile(r"""\bagentDir["']?\s*:\s*["']([^"'\n]+)""")


class OpenClawReader(PiReader):
    harness: ClassVar[str] = "openclaw_gateway"

    processes: dict[str, str] = {}

    def read(self, record: Record, sink: Sink) -> None:
        original, is_copy, _ = record.path.name.partition(".checkpoint.")
        if is_copy and not self.session:
            # Read as the session itself, a copy's events have the same ids and count once.
            self.session = session_named(original)
        super().read(record, sink)

    def _user(self, event_id: str, message: Json, sink: Sink) -> None:
        whole = prose(message["content"])
        for name, code in _ENDED.findall(whole):
            # A notice has only the start of the process's name.
            named = [key for key in self.processes if name in (key, key[:_NOTICE_NAME_LENGTH])]
            if len(named) == 1:
                ended = self.processes.pop(named[0])
                sink.finish(ended, exit_outcome(int(code)), exit_code=int(code))
        typed, at = typed_part(whole), 0
        while envelope := _ENVELOPE.match(typed, at):
            at = envelope.end()
        typed = typed[at:].strip()
        by_person = text(message, "provenance", "kind") in ("", "external_user")
        if typed and by_person and not typed.startswith(_AUTOMATIC):
            sink.prompt(event_id, typed)
        else:
            sink.prompt(event_id, whole, injected=True)

    def _assistant(self, event_id: str, message: Json, sink: Sink) -> None:
        # A mirror repeats what was sent to the channel.
        if text(message, "model") != "delivery-mirror":
            super()._assistant(event_id, message, sink)

    def _call(self, event_id: str, block: Json, outcome: Outcome, sink: Sink) -> None:
        action, process = text(block, "arguments", "action"), text(block, "arguments", "sessionId")
        follows = text(block, "name") == "process" and process in self.processes
        if not (follows and action == "poll"):
            super()._call(event_id, block, outcome, sink)
        if follows and action in ("poll", "kill"):
            remember(self.calls, text(block, "id"), (event_id, f"{action} {process}"))

    def _result(self, orphan_id: str, message: Json, sink: Sink) -> None:
        call_id = text(message, "toolCallId")
        action, _, process = self.calls.get(call_id, ("", ""))[1].partition(" ")
        command = self.processes.get(process)
        if action == "poll":
            del self.calls[call_id]
            outcome, fields = _exec_result(message)
            # A poll that fails says nothing about the command.
            if command and (outcome == "running" or "exit_code" in fields):
                sink.finish(command, outcome, continues=True, **fields)
                if outcome != "running":
                    del self.processes[process]
            return
        super()._result(orphan_id, message, sink)
        if command and not _is_error(message):
            sink.finish(self.processes.pop(process), "cancelled")

    def _outcome(self, event_id: str, kind: str, message: Json) -> tuple[Outcome, Json]:
        if kind != "command":
            return super()._outcome(event_id, kind, message | {"isError": _is_error(message)})
        outcome, fields = _exec_result(message)
        if outcome == "running" and (process := text(message, "details", "sessionId")):
            remember(self.processes, process, event_id, most=50)
        return outcome, fields


def _is_error(message: Json) -> bool:
    return message.get("isError") is True or text(message, "details", "status") == "error"


def _exec_result(message: Json) -> tuple[Outcome, Json]:
    """`isError` can be false for a command that failed."""
    details, whole = mapping(message, "details"), prose(message.get("content"))
    status = text(details, "status")
    if status == "running":
        return "running", {"output": f"{whole}\n"}
    output, printed = results.split_exit_code(whole)
    code = integer(details, "exitCode")
    if code is None:
        code = printed
    if code is not None:
        return exit_outcome(code), {"output": output, "exit_code": code}
    if _is_error(message) or status == "failed":
        outcome, _ = results.error(text(details, "error") or whole, "command")
        return "failed" if outcome == "unknown" else outcome, {"output": whole}
    return "unknown", {"output": whole}


def _agent_folders(home: Home, name: str) -> list[Path]:
    """An agent's folder also holds credentials and other programs' sessions: stay out of those."""
    agents = (state / "agents" for state in openclaw_folders(home))
    return [one / name for each in agents for one in sorted({*folders_in(each), each / "main"})]


def _moved_agent_folders(home: Home) -> list[Path]:
    settings = [state / "openclaw.json" for state in openclaw_folders(home)]
    if named := home.variable("OPENCLAW_CONFIG_PATH"):
        settings.append(home.expand(named))
    written = (found for path in settings for found in _AGENT_DIR.findall(settings_text(path)))
    return [folder for one in written for folder in home.configured(one)]


class OpenClawFiles(JsonlSource):
    name = OpenClawReader.harness
    label = "OpenClaw"
    patterns = ("*.jsonl", "*.jsonl.zst", "*.jsonl.reset.*", "*.jsonl.deleted.*", "*.checkpoint.*")
    recursive = False
    reader = OpenClawReader

    def claims(self, record: Json) -> bool:
        return is_header(record)

    def recognises(self, path: Path) -> bool:
        return super().recognises(path) and is_openclaws(path)

    def roots(self, home: Home) -> list[Path]:
        return _agent_folders(home, "sessions")

    def stores(self, home: Home) -> list[Store]:
        # A trajectory is a debugging log in another format.
        return [store for store in super().stores(home) if ".trajectory" not in store.path.name]


class OpenClawDatabase(DatabaseSource):
    name = "openclaw_database"
    label = "OpenClaw"
    patterns = ("openclaw-agent.sqlite",)
    recursive = False

    def roots(self, home: Home) -> list[Path]:
        return list(dict.fromkeys(_agent_folders(home, "agent") + _moved_agent_folders(home)))

    def claims(self, tables: Tables) -> bool:
        needed = {"session_id", "seq", "event_json", "created_at"}
        return needed <= tables.columns("transcript_events")

    def sessions(self, tables: Tables) -> Iterable[tuple[str, object]]:
        rows = tables.rows(
            """SELECT session_id, count(*), max(seq), max(created_at), total(length(event_json))
            FROM transcript_events GROUP BY session_id ORDER BY max(created_at) DESC"""
        )
        return [(str(row["session_id"]), tuple(row.values())) for row in rows]

    def read_session(self, tables: Tables, key: str, sink: Sink) -> None:
        # Newer builds keep a large entry compressed, in a column of its own.
        packed = "event_zstd" if "event_zstd" in tables.columns("transcript_events") else "NULL"
        reader = OpenClawReader(session=key)
        for row in tables.rows(
            f"""SELECT seq, event_json, created_at, hex({packed}) AS packed
            FROM transcript_events WHERE session_id = ? ORDER BY seq""",
            key,
        ):
            try:
                entry = parse_json(text(row, "event_json") or _unpacked(row["packed"]))
            except (ValueError, zstandard.ZstdError):
                sink.note(Note.MALFORMED)
                continue
            with sink.record(str(row["seq"]), entry):
                reader.entry(entry, sink, parse_time(row["created_at"]))


def _unpacked(hexadecimal: str) -> str:
    packed = io.BytesIO(bytes.fromhex(hexadecimal))
    with zstandard.ZstdDecompressor().stream_reader(packed) as stream:
        return stream.read(RECORD_LIMIT).decode()


SOURCES = (OpenClawFiles, OpenClawDatabase)
