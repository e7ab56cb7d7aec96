"""A planned change to one instruction file, and how it is written safely."""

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
from beacon_adapters.textfiles import BOM, Unusable, explained, read_text
from beacon_index.model import digest

_MOST_MIB = 4
_LOCK_SECONDS = 5


@dataclass(frozen=True)
class Change:
    """`before` and `after` are None where there is no file."""

    file: File
    path: Path
    before: str | None
    after: str | None
    made: Path | None = None
    """The outermost folder that we created for it, or the file if we created only that."""

    @classmethod
    def read(cls, file: File, path: Path, made: Path | None) -> Self:
        with explained(path):
            text = read_text(path, most_mib=_MOST_MIB)
            file.layout.ours((text or "").removeprefix(BOM))
        if text is None:
            made = [path, *(folder for folder in path.parents if not folder.exists())][-1]
        return cls(file, path, text, text, made)

    def holding(self, entries: Sequence[str]) -> Self:
        layout, opening = self.file.layout, self.file.opening
        text = opening if self.before is None else self.before
        mark = BOM * text.startswith(BOM)
        after = layout.holding(text.removeprefix(BOM), entries)
        if self._fingerprint(after) == self.found:
            return replace(self, after=self.before)
        is_left_empty = (
            self.made and after.split() == opening.split() and not self.path.is_symlink()
        )
        return replace(self, after=None if is_left_empty else mark + after)

    @property
    def found(self) -> str:
        """A fingerprint of our part as it was read; empty if there was none."""
        return self._fingerprint(self.before)

    @property
    def wanted(self) -> str:
        return self._fingerprint(self.after)

    def write(self) -> None:
        path = self.path
        with explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with self._locked():
                if read_text(path, most_mib=_MOST_MIB) != self.before:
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
        try:
            with FileLock(self.path.with_name(self.file.lock), timeout=_LOCK_SECONDS):
                yield
        except Timeout as error:
            raise Unusable("is locked by its harness; export again") from error

    def _fingerprint(self, text: str | None) -> str:
        return fingerprint(self.file.layout.ours((text or "").removeprefix(BOM)))


def fingerprint(text: str) -> str:
    """An editor or a formatter that changes only white space has not edited it."""
    words = text.split()
    return digest(unicodedata.normalize("NFC", " ".join(words))) if words else ""
