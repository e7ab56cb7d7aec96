"""Writing a file so that a reader, or a crash, finds either the old content or the new."""

import os
import secrets
import stat
import time
from contextlib import suppress
from pathlib import Path

_UNFINISHED = ".beacon-tui-{}.tmp"
_ABANDONED_SECONDS = 60


def write_atomically(path: Path, content: str | bytes, *, mode: int = 0o666) -> None:
    """Text is written as UTF-8 with its line ends as given. A link stays a link.

    A file that exists keeps its permissions; a new one gets `mode`, less the umask.
    """
    data = content.encode() if isinstance(content, str) else content
    before = path.stat() if path.exists() else None
    if before and not stat.S_ISREG(before.st_mode):
        path.write_bytes(data)  # A pipe or a device must be written to, not replaced.
        return
    target = Path(os.path.realpath(path))
    _sweep(target.parent)
    beside = target.with_name(_UNFINISHED.format(secrets.token_hex(8)))
    first_mode = 0o600 if before else mode
    try:
        with open(
            beside, "xb", opener=lambda name, flags: os.open(name, flags, first_mode)
        ) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if before:
            beside.chmod(stat.S_IMODE(before.st_mode))
        beside.replace(target)
    finally:
        beside.unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    """Remove what a writer that was killed has left in somebody's repository."""
    with suppress(OSError):
        for file in folder.glob(_UNFINISHED.format("*")):
            if time.time() - file.stat().st_mtime > _ABANDONED_SECONDS:
                file.unlink()
