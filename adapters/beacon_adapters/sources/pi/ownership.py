"""Tells OpenClaw's files from pi's. OpenClaw is built on pi, and writes the same header."""

import re
from pathlib import Path

from beacon_adapters.sources.kit.fields import Json, objects, text
from beacon_adapters.sources.kit.jsonl import first_records

_OPENCLAW_PLACE = re.compile(
    r"/agents/[^/]+/sessions/[^/]+$|\.(?:reset|deleted|checkpoint)\.[^/]+$"
)
_PI_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_")


def is_header(record: Json) -> bool:
    named = text(record, "id") and ("cwd" in record or "version" in record)
    return record.get("type") == "session" and "timestamp" in record and bool(named)


def is_openclaws(path: Path) -> bool:
    if _OPENCLAW_PLACE.search(path.absolute().as_posix()):
        return True
    return not _PI_NAME.match(path.name) and any(map(_shows_openclaw, first_records(path)))


def _shows_openclaw(entry: Json) -> bool:
    tools = {text(block, "name") for block in objects(entry, "message", "content")}
    return (
        ".openclaw" in text(entry, "cwd")
        or text(entry, "customType").startswith(("openclaw", "model-snapshot"))
        or text(entry, "message", "provider") == "openclaw"
        or "exec" in tools
    )
