"""Reading a text file that is someone else's, and showing how it would change."""

import difflib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BOM = "\ufeff"


class Unusable(Exception):
    """A file cannot be written as things stand. The message names the cause and the remedy."""


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read_text(path: Path, *, most_mib: int | None = None) -> str | None:
    """With its byte order mark and line ends. None if there is no file."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(found.st_mode):
        raise Unusable("is not a plain file; move it aside")
    if most_mib and found.st_size > most_mib << 20:
        raise Unusable(f"is over {most_mib} MiB, which no harness loads; shorten it")
    return path.read_bytes().decode()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """What goes wrong with the file inside becomes an `Unusable` that names it."""
    try:
        yield
    except Unusable as error:
        raise Unusable(f"{path} {error}") from error
    except UnicodeDecodeError as error:
        raise Unusable(f"{path} is not UTF-8; save it again as UTF-8") from error
    except OSError as error:
        raise Unusable(
            f"{path} cannot be used ({error.strerror}); check its folder and permissions"
        ) from error


def unified_diff(path: Path, before: str | None, after: str | None, *, context: int = 3) -> str:
    """Redact it before showing it: the neighbouring lines are not ours, and may hold keys."""
    old, new = ((text or "").removeprefix(BOM).splitlines() for text in (before, after))
    old_name, new_name = ("/dev/null" if text is None else str(path) for text in (before, after))
    return "\n".join(difflib.unified_diff(old, new, old_name, new_name, n=context, lineterm=""))
