"""Finding a store's files, and opening one, which may be compressed."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO, cast

import zstandard

RECORD_LIMIT = 128 * 1024 * 1024
_BUFFER = 128 * 1024
BROKEN_STREAM = (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".zst")


def open_store(path: Path) -> BinaryIO:
    """A compressed file can only be read forwards."""
    if not is_compressed(path):
        return path.open("rb", _BUFFER)
    if path.suffix.lower() == ".gz":
        return cast("BinaryIO", gzip.open(path))
    stream = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
    return io.BufferedReader(cast("io.RawIOBase", stream))


def skip_to(file: BinaryIO, offset: int) -> None:
    if file.seekable():
        file.seek(offset)
        return
    while offset and (skipped := len(file.read(min(offset, 1 << 20)))):
        offset -= skipped


def with_archives(log: Path) -> list[Path]:
    """A log after the numbered files that it has been rotated to, oldest first."""
    try:
        names = [path.name for path in log.parent.iterdir()]
    except OSError:
        return [log]
    archive = re.compile(re.escape(log.name) + r"\.([1-9][0-9]*)(?:\.gz|\.zst)?")
    found = sorted(((int(m[1]), m[0]) for m in map(archive.fullmatch, names) if m), reverse=True)
    return [*(log.with_name(name) for _, name in found), log]


def folders_in(parent: Path, patterns: Sequence[str] = ("*",)) -> list[Path]:
    """Sorted; empty if `parent` cannot be listed."""
    try:
        names = os.listdir(parent)  # noqa: PTH208 - strings are faster to make than paths
    except (OSError, ValueError):
        return []
    named = (parent / name for name in names if any(fnmatchcase(name, p) for p in patterns))
    return sorted(filter(os.path.isdir, named))


def settings_text(path: Path) -> str:
    """A harness's own settings file; empty if it is missing or unreadable."""
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except (OSError, ValueError):
        return ""
