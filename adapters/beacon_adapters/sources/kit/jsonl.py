"""Stores that grow by one JSON record a line."""

import hashlib
import json
import re
import zlib
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, ClassVar, NamedTuple

from pydantic import BaseModel
from pydantic_core import from_json

from beacon_adapters.sources.kit.fields import Json, parse_json
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Reading, Source, Store
from beacon_index.model import Cursor, Note, Origin

RECORD_LIMIT = 128 * 1024 * 1024
_CHECKED_BYTES = 256
_SALVAGE_TRIES = 100
_BOUNDARIES = json.JSONDecoder(parse_int=str)


class Record(NamedTuple):
    data: Json
    line: bytes
    path: Path

    @property
    def digest(self) -> str:
        """An id for a record that has none: the same wherever and whenever it is read."""
        return hashlib.sha256(self.line).hexdigest()[:20]


class Reader(BaseModel):
    """Gives one store's records their meaning. Its fields are saved with the cursor."""

    @abstractmethod
    def read(self, record: Record, sink: Sink) -> None: ...


class JsonlSource(Source):
    reader: ClassVar[type[Reader]]
    witness: ClassVar[bool] = False
    """Whether this is another program's account of sessions, not the harness's own."""

    def is_store(self, store: Store, file: BinaryIO) -> bool:
        """False if the path has come to hold another store since it was listed."""
        return True

    def read(self, store: Store, row: int, cursor: Cursor, budget: int) -> Reading:
        with store.path.open("rb") as file:
            if not self.is_store(store, file):
                raise FileNotFoundError(store.path)
            if cursor.offset and _check(file, cursor.offset) != cursor.check:
                return Reading(Cursor(), replaced=True)
            reader = self.reader.model_validate(cursor.state)
            sink = Sink(cursor.notes, witness=self.witness)
            offset, finished = cursor.offset, True
            file.seek(offset)
            for line, end in _lines(file):
                sink.position = offset
                sink.origin = Origin(row, offset, zlib.crc32(line or b""))
                for data, piece in _records(line, sink):
                    try:
                        reader.read(Record(data, piece, store.path), sink)
                    except (LookupError, TypeError, ValueError):
                        sink.note(Note.MISSHAPEN)
                offset = end
                if offset - cursor.offset >= budget:
                    finished = False
                    break
            check = _check(file, offset)
        after = Cursor(offset=offset, check=check, state=reader.model_dump(), notes=sink.notes)
        return Reading(after, sink.sessions, finished)

    def raw(self, path: Path, origin: Origin) -> object | None:
        with path.open("rb") as file:
            file.seek(int(origin.place))
            line = bare(file.readline(RECORD_LIMIT))
        if zlib.crc32(line) != origin.check:
            return None
        records = [data for data, _ in _records(line, Sink({}))]
        return records[0] if len(records) == 1 else records


def bare(line: bytes) -> bytes:
    # A crash can leave a run of NUL bytes where a write was lost.
    return line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\0")


def _check(file: BinaryIO, offset: int) -> int:
    """A checksum of the start of the file and of what lies just before `offset`."""
    length = min(offset, _CHECKED_BYTES)
    file.seek(0)
    head = file.read(length)
    file.seek(offset - length)
    return zlib.crc32(head + file.read(length))


def _lines(file: BinaryIO) -> Iterator[tuple[bytes | None, int]]:
    """Each finished line, or None for one that is too long, and the offset after it."""
    while line := file.readline(RECORD_LIMIT + 1):
        if line.endswith(b"\n"):
            yield bare(line), file.tell()
        elif len(line) > RECORD_LIMIT:
            while line and not line.endswith(b"\n"):
                line = file.readline(1 << 20)
            if line:
                yield None, file.tell()
        else:
            # Without its newline, only a whole object is known to be finished.
            if _whole(bare(line)) is not None:
                yield bare(line), file.tell()
            return


def _whole(line: bytes) -> Json | None:
    try:
        data = from_json(line, allow_inf_nan=False, cache_strings="keys")
    except ValueError:
        return None
    return data if isinstance(data, dict) else None


def _records(line: bytes | None, sink: Sink) -> Iterator[tuple[Json, bytes]]:
    if line is None:
        sink.note(Note.TOO_LARGE)
    elif (data := _whole(line)) is not None:
        yield data, line
    elif line:
        try:
            yield from _salvage(line.decode(), sink)
        except UnicodeDecodeError as error:
            sink.note(Note.NOT_UTF8)
            # A write that stopped in mid-character can have a whole record after it.
            if (data := _whole(line[error.end :])) is not None:
                yield data, line[error.end :]


def _salvage(line: str, sink: Sink) -> Iterator[tuple[Json, bytes]]:
    """The whole records on a line that has several, or that starts with a half-written one."""
    at = 0
    while at < len(line):
        found = _object_at(line, at)
        if found is None:
            sink.note(Note.MALFORMED)
            found = _final_object(line, at)
            if found is None:
                return
        data, start, at = found
        yield data, line[start:at].strip().encode()


def _object_at(line: str, start: int) -> tuple[Json, int, int] | None:
    try:
        _, end = _BOUNDARIES.raw_decode(line, start)
        data = parse_json(line[start:end])
    except (ValueError, RecursionError):
        return None
    while line[end : end + 1].isspace():
        end += 1
    return (data, start, end) if isinstance(data, dict) else None


def _final_object(line: str, after: int) -> tuple[Json, int, int] | None:
    opening = line[after : after + 8]
    starts = re.compile(r'\{"').finditer(line, after + 1)
    for _, match in zip(range(_SALVAGE_TRIES), starts, strict=False):
        start = match.start()
        nested = line[start - 2 : start].rstrip().endswith((":", "[", ","))
        if not nested or line.startswith(opening, start):
            found = _object_at(line, start)
            if found and found[2] == len(line):
                return found
    return None
