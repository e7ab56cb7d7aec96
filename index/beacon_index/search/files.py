"""The search index as files on a disk, and what Tantivy's errors say about them."""

import json
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from beacon_index.sqlite import errors

_SYSTEM_ERROR = re.compile(r"(?:os error|Os \{ code:) (\d+)")
_NOT_FOUND = 2
_SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")


def is_from_tantivy(error: BaseException) -> bool:
    """It raises a plain `ValueError`, or panics with a class that cannot be imported."""
    return type(error) is ValueError or type(error).__name__ == "PanicException"


def refusal(path: Path, error: BaseException) -> errors.Unwritable | None:
    """The error to show if the operating system refused a write, and otherwise None."""
    found = _SYSTEM_ERROR.search(str(error))
    code = int(found[1]) if found else error.errno if isinstance(error, OSError) else None
    if code in (None, _NOT_FOUND) and not errors.is_full(path.parent):
        return None
    return errors.unwritable(path.parent, f"{path.name}: system error {code}", code)


@contextmanager
def lockable(path: Path) -> Iterator[Path]:
    """Tantivy's readers write a lock file, so a read-only index is opened through links."""
    if os.access(path, os.W_OK) or not path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory() as links:
        for file in path.iterdir():
            if file.suffix != ".lock":
                Path(links, file.name).symlink_to(file.absolute())
        yield Path(links)


def is_damaged(path: Path) -> bool:
    """Reads every file, whose footer has its checksum. An index that is absent is not damaged."""
    manifest = path / "meta.json"
    try:
        listed = manifest.read_bytes()
    except OSError:
        return path.is_file()
    try:
        for segment in json.loads(listed)["segments"]:
            ends = list(_SEGMENT_FILES)
            ends += [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
            stem = segment["segment_id"].replace("-", "")
            if not all(_matches_its_footer(path / f"{stem}.{end}") for end in ends):
                return True
    except FileNotFoundError:
        return manifest.exists() and manifest.read_bytes() == listed  # Else merged away meanwhile.
    except (ValueError, LookupError, TypeError):
        return True
    return False


def _matches_its_footer(file: Path) -> bool:
    data = memoryview(file.read_bytes())
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return bool(json.loads(bytes(data[footer:-8]))["crc"] == zlib.crc32(data[:footer]))
