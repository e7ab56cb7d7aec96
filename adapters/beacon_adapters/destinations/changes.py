"""One file as it was read, what it is to become, and the step from one to the other."""

import difflib
import os
import stat
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from beacon_adapters.atomic import write_atomically
from beacon_adapters.destinations.files import File
from beacon_adapters.destinations.layouts import BOM, Unusable
from beacon_index.model import digest

_LARGEST = 4 * 1024 * 1024
_LOCK_SECONDS = 5


@dataclass(frozen=True)
class Change:
    """`before` and `after` are None where there is no file."""

    file: File
    path: Path
    before: str | None
    after: str | None
    made: Path | None = None
    """The outermost folder, or else the file, that is there only because of us."""

    @classmethod
    def read(cls, file: File, path: Path, made: Path | None) -> Self:
        with _explained(path):
            text = _text(path)
            file.layout.ours((text or "").removeprefix(BOM))
        if text is None:
            made = [path, *(folder for folder in path.parents if not folder.exists())][-1]
        return cls(file, path, text, text, made)

    def holding(self, entries: Sequence[str]) -> Self:
        layout, opening = self.file.layout, self.file.opening
        text = opening if self.before is None else self.before
        mark = BOM * text.startswith(BOM)
        after = layout.holding(text.removeprefix(BOM), entries)
        if self._print(after) == self.found:
            return replace(self, after=self.before)
        is_spent = self.made and after.split() == opening.split() and not self.path.is_symlink()
        return replace(self, after=None if is_spent else mark + after)

    @property
    def found(self) -> str:
        """A fingerprint of our part as it was read; empty if there was none."""
        return self._print(self.before)

    @property
    def wanted(self) -> str:
        return self._print(self.after)

    @property
    def diff(self) -> str:
        sides = [(text or "").removeprefix(BOM).splitlines() for text in (self.before, self.after)]
        names = [
            os.devnull if text is None else str(self.path) for text in (self.before, self.after)
        ]
        return "\n".join(difflib.unified_diff(sides[0], sides[1], names[0], names[1], lineterm=""))

    def write(self) -> None:
        path = self.path
        with _explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with self._locked():
                if _text(path) != self.before:
                    raise Unusable("changed while it was being written; export again")
                if self.before is not None and not path.stat().st_mode & stat.S_IWUSR:
                    raise Unusable("is read-only; make it writable")
                if self.after is not None:
                    write_atomically(path, self.after)
                    return
                path.unlink()
        with suppress(OSError):  # A folder that has gained other files stays.
            for folder in path.parents:
                if self.made and folder.is_relative_to(self.made):
                    folder.rmdir()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if not self.file.lock:
            yield
            return
        with FileLock(self.path.with_name(self.file.lock), timeout=_LOCK_SECONDS):
            yield

    def _print(self, text: str | None) -> str:
        # An editor or a formatter that changes only white space has not edited it.
        words = self.file.layout.ours((text or "").removeprefix(BOM)).split()
        return digest(unicodedata.normalize("NFC", " ".join(words))) if words else ""


def _text(path: Path) -> str | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(found.st_mode):
        raise Unusable("is not a plain file; move it aside")
    if found.st_size > _LARGEST:
        raise Unusable("is over 4 MiB, which no harness loads; shorten it")
    return path.read_bytes().decode()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise Unusable(f"{path} {error}") from error
    except UnicodeDecodeError as error:
        raise Unusable(f"{path} is not UTF-8; save it again as UTF-8") from error
    except Timeout as error:
        raise Unusable(f"{path} is locked by its harness; export again") from error
    except OSError as error:
        raise Unusable(
            f"Cannot use {path}: {error.strerror}; check its folder and permissions"
        ) from error
