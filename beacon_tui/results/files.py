"""The folder of stored results. A file that is missing, damaged or unwritable only costs time."""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

FOLDER = "results"
_PACKAGES = ("beacon_tui", "beacon_index", "beacon_adapters")


def load(data: Path, name: str) -> Any:
    """None unless this very program wrote the file, and it is whole."""
    with suppress(OSError, ValueError):
        heading, _, body = (data / FOLDER / name).read_bytes().partition(b"\n")
        if heading == _heading(body):
            return json.loads(body)
    return None


def save(
    data: Path, name: str, result: object, still_holds: Callable[[], object] = lambda: True
) -> None:
    """Give `still_holds` for a result that quotes sessions or lessons. It is asked afterwards."""
    from beacon_adapters.atomic import write_atomically

    body = json.dumps(result, separators=(",", ":")).encode()
    with suppress(OSError):
        (data / FOLDER).mkdir(0o700, exist_ok=True)
        write_atomically(data / FOLDER / name, _heading(body) + b"\n" + body, mode=0o600)
    # Another process may have removed text, and emptied the folder, just before that.
    if not still_holds():
        discard(data)


def discard(data: Path) -> None:
    """Results quote sessions and lessons, so call this after taking any text out of the stores."""
    with suppress(OSError):
        for file in (data / FOLDER).iterdir():
            with suppress(OSError):
                file.unlink()


def _heading(body: bytes) -> bytes:
    return f"{_program()} {zlib.crc32(body)}".encode()


@cache
def _program() -> int:
    """Changes with an upgrade, and with an edit in a checkout, which keeps its version number."""
    marks = []
    for spec in filter(None, map(find_spec, _PACKAGES)):
        for folder, below, names in os.walk(Path(spec.origin or "").parent):
            below[:] = [name for name in below if name != "__pycache__"]
            for name in names:
                with suppress(OSError):
                    stat = os.stat(f"{folder}/{name}")  # noqa: PTH116 - faster, at every start
                    marks.append(f"{name} {stat.st_size} {stat.st_mtime_ns}")
    return zlib.crc32(ascii(sorted(marks)).encode())
