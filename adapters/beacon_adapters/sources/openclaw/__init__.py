"""OpenClaw: pi's entries, under `agents/<agent>/`, in JSONL files or in SQLite."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

import zstandard

from beacon_adapters.harnesses.folders import openclaw_folders
from beacon_adapters.sources.kit.database import DatabaseSource, Tables
from beacon_adapters.sources.kit.fields import Json, parse_json, text
from beacon_adapters.sources.kit.files import RECORD_LIMIT, folders_in, settings_text
from beacon_adapters.sources.kit.jsonl import JsonlSource
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home, Store
from beacon_adapters.sources.openclaw.reader import OpenClawReader
from beacon_adapters.sources.pi.ownership import is_header, is_openclaws
from beacon_index.model import Note, parse_time

# The settings are JSON5, where a key may have either kind of quotes, or none.
_AGENT_DIR = re.compile(r"""\bagentDir["']?\s*:\s*["']([^"'\n]+)""")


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
    version = 2
    forks_by_copying = True
    copies_keep_times = False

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
    version = 2
    forks_by_copying = True
    copies_keep_times = False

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
