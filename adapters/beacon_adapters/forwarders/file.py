"""A file of JSON lines for another program to tail, rotated by renaming as Beacon's log is."""

import os
import stat
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import AfterValidator, Field

from beacon_adapters.forwarders.base import Log, Refusal, Send
from beacon_index.model import UserError

_ARCHIVES = 5
_YOUNG_SECONDS = 86_400
_LONGEST_LINE = 1 << 20
_OUR_START = b'{"timestamp":"'
_OUR_MARK = b'"forwarder":"beacon-tui"'


class RotatedFile(Log):
    path: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
    rotate_mb: float = Field(default=10, gt=0, allow_inf_nan=False)

    @property
    def target(self) -> str:
        return str(self.path)

    @property
    def own_file(self) -> Path:
        return self.path

    def cautions(self, environment: Mapping[str, str]) -> list[str]:
        """Rotation deletes in the end, so the file and its archives must be ours."""
        for path in (self.path, *self._archives().values()):
            if path.exists() and not (path.is_file() and _is_ours(path)):
                raise UserError(f"{path} holds something else; give --path a new file.")
        return []

    @asynccontextmanager
    async def connect(self, environment: Mapping[str, str]) -> AsyncIterator[Send]:
        async def send(batch: Sequence[str]) -> list[Refusal]:
            try:
                self._append("".join(f"{line}\n" for line in batch).encode())
            except OSError as error:
                raise UserError(
                    f"Cannot write {self.path}: {error.strerror}; check its folder and space."
                ) from None
            return []

        yield send

    def _append(self, lines: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(0o600)
        with self.path.open("r+b") as file:
            size = _end_last_line(file)
        if size and size + len(lines) > self.rotate_mb * (1 << 20):
            self._rotate()
        with self.path.open("ab") as file:
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())

    def _archives(self) -> dict[int, Path]:
        found = self.path.parent.iterdir() if self.path.parent.is_dir() else ()
        own = (path for path in found if path.stem == self.path.name)
        return {int(path.suffix[1:]): path for path in own if path.suffix[1:].isdecimal()}

    def _rotate(self) -> None:
        """Young archives are all kept, or a long history would outrun the reader."""
        before = self.path.stat()
        for number, archive in sorted(self._archives().items(), reverse=True):
            if number >= _ARCHIVES and time.time() - archive.stat().st_mtime > _YOUNG_SECONDS:
                archive.unlink()
            else:
                archive.rename(f"{self.path}.{number + 1}")
        self.path.rename(f"{self.path}.1")
        # The user may have opened the file to the group that their log agent runs in.
        self.path.touch(0o600)
        if self.path.stat().st_gid != before.st_gid:
            os.chown(self.path, -1, before.st_gid)
        self.path.chmod(stat.S_IMODE(before.st_mode))


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        first = file.readline(_LONGEST_LINE)
    return not first or (first.startswith(_OUR_START) and _OUR_MARK in first)


def _end_last_line(file: BinaryIO) -> int:
    """Cut off what a killed writer left of a line, which is sent again. Returns the size."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return size
    start = file.seek(max(size - _LONGEST_LINE, 0))
    return file.truncate(start + file.read().rfind(b"\n") + 1)
