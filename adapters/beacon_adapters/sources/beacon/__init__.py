"""Beacon's runtime log: `runtime.jsonl`, and the archives that it is renamed to."""

import os
import re
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from beacon_adapters.sources.beacon.reader import BeaconReader
from beacon_adapters.sources.kit.fields import parse_json, text
from beacon_adapters.sources.kit.jsonl import JsonlSource, bare
from beacon_adapters.sources.kit.source import Home, Store

_FIRST_LINE_LIMIT = 1 << 16


class BeaconLog(JsonlSource):
    name = "beacon"
    label = "Beacon log"
    patterns = ("runtime.jsonl", "runtime.jsonl.[1-9]*")
    reader = BeaconReader
    witness = True

    def roots(self, home: Home) -> list[Path]:
        return [log.parent for log in _logs(home)]

    def stores(self, home: Home) -> list[Store]:
        stores = []
        for path in (path for log in _logs(home) for path in _oldest_first(log)):
            try:
                with path.open("rb") as file:
                    stores.append(Store(_identity(file), path))
            except OSError as error:
                if not isinstance(error, FileNotFoundError) or path.is_symlink():
                    stores.append(Store(f"beacon:{path}", path))
        return [store for store in stores if store.key]

    def is_store(self, store: Store, file: BinaryIO) -> bool:
        return _identity(file) == store.key


def _identity(file: BinaryIO) -> str:
    """Survives the rename at rotation. Empty until the file has begun a whole first line."""
    line = file.readline(_FIRST_LINE_LIMIT)
    if not line.endswith((b"\n", b"}")) and len(line) < _FIRST_LINE_LIMIT:
        return ""
    return f"beacon:{os.fstat(file.fileno()).st_ino}:{zlib.crc32(bare(line))}"


def _oldest_first(log: Path) -> list[Path]:
    try:
        names = [path.name for path in log.parent.iterdir()]
    except OSError:
        return [log]
    archive = re.compile(re.escape(log.name) + r"\.([1-9][0-9]*)")
    numbers = sorted((int(m[1]) for m in map(archive.fullmatch, names) if m), reverse=True)
    return [*(log.with_name(f"{log.name}.{number}") for number in numbers), log]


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
