import sqlite3
from contextlib import closing

import zstandard

from beacon_tui.workspace import Workspace
from tests import records as r


def configured(places, settings, **options):
    places.settings.parent.mkdir(parents=True, exist_ok=True)
    places.settings.write_text(settings)
    return Workspace(places, **options)


def session(home, name, at, *prompts, **fields):
    lines = [
        r.claude(at + n, "user", text, sessionId=name, **fields) for n, text in enumerate(prompts)
    ]
    r.append(r.claude_file(home, name), *lines)
    return f"session:claude_code:{name}"


def ids(history):
    return {trace.session_id for trace in history.traces()}


def everything_in(folder):
    """Every byte in a data directory, with each compressed frame unpacked, deleted or not."""
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    unpacked = []
    for frame in stored.split(zstandard.FRAME_HEADER)[1:]:
        try:
            decompressor = zstandard.ZstdDecompressor().decompressobj()
            unpacked.append(decompressor.decompress(zstandard.FRAME_HEADER + frame))
        except zstandard.ZstdError:
            continue
    with closing(sqlite3.connect(folder / "history.db")) as db:
        unpacked += [
            zstandard.decompress(body) for (body,) in db.execute("SELECT body FROM blocks")
        ]
    return stored + b"".join(unpacked)
