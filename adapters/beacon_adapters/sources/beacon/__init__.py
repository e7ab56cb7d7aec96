"""Beacon's runtime log: `runtime.jsonl`, and the archives that it is renamed to."""

import os
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from beacon_adapters.sources.beacon.reader import KNOWN_OTHERS, BeaconReader
from beacon_adapters.sources.kit.fields import Json, parse_json, text
from beacon_adapters.sources.kit.files import is_compressed, with_archives
from beacon_adapters.sources.kit.jsonl import JsonlSource, bare
from beacon_adapters.sources.kit.source import Home, Store

_FIRST_LINE_LIMIT = 1 << 16


class BeaconLog(JsonlSource):
    name = "beacon"
    label = "Beacon log"
    patterns = ("runtime.jsonl", "runtime.jsonl.[1-9]*")
    version = 2
    reader = BeaconReader
    witness = True
    recursive = False

    def expects(self, action: str) -> bool:
        return KNOWN_OTHERS.match(action) is not None

    def roots(self, home: Home) -> list[Path]:
        return [log.parent for log in _logs(home)]

    def claims(self, record: Json) -> bool:
        return bool(text(record, "event", "action") and text(record, "harness", "name"))

    def stores(self, home: Home) -> list[Store]:
        stores = (self.store_at(path) for log in _logs(home) for path in with_archives(log))
        return [store for store in stores if store.key]

    def store_at(self, path: Path) -> Store:
        """The key is empty while there is nothing to read."""
        if is_compressed(path):
            return super().store_at(path)
        try:
            with path.open("rb") as file:
                return Store(_identity(file), path)
        except OSError as error:
            absent = isinstance(error, FileNotFoundError) and not path.is_symlink()
            return Store("", path) if absent else super().store_at(path)

    def is_store(self, store: Store, file: BinaryIO) -> bool:
        return _identity(file) == store.key


def _identity(file: BinaryIO) -> str:
    """Identifies a log file even after rotation renames it. Empty until it has a first line."""
    line = file.readline(_FIRST_LINE_LIMIT)
    if not line.endswith((b"\n", b"}")) and len(line) < _FIRST_LINE_LIMIT:
        return ""
    return f"beacon:{os.fstat(file.fileno()).st_ino}:{zlib.crc32(bare(line))}"


def _logs(home: Home) -> list[Path]:
    if home.logs:
        return list(home.logs)
    endpoint = home.path / ".beacon/endpoint"
    logs = [endpoint / "logs/runtime.jsonl", _configured(endpoint, home)]
    if home.environment is not None:
        if sys.platform == "win32":
            system = Path(home.environment.get("PROGRAMDATA", "C:/ProgramData"), "Beacon/Endpoint")
            logs.append(system / "logs/runtime.jsonl")
        else:
            on_mac = sys.platform == "darwin"
            mac = "/Library/Application Support/Beacon/Endpoint"
            system = Path(mac if on_mac else "/etc/beacon/endpoint")
            logs.append(Path("/var/log/beacon-agent/runtime.jsonl"))
        logs.append(_configured(system, home))
    return list(dict.fromkeys(filter(None, logs)))


def _configured(folder: Path, home: Home) -> Path | None:
    try:
        named = text(parse_json((folder / "config.json").read_text("utf-8-sig")), "log_path")
    except (OSError, ValueError):
        return None
    return home.path / named.removeprefix("~/") if named else None


SOURCES = (BeaconLog,)
