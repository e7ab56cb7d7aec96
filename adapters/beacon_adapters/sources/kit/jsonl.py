"""Stores that grow by one JSON record a line."""

import hashlib
import json
import re
import zlib
from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, ClassVar, NamedTuple

from pydantic import BaseModel
from pydantic_core import from_json

from beacon_adapters.sources.kit.fields import Json, parse_json
from beacon_adapters.sources.kit.files import (
    BROKEN_STREAM,
    RECORD_LIMIT,
    is_compressed,
    open_store,
    skip_to,
)
from beacon_adapters.sources.kit.sink import MISSHAPEN, Sink
from beacon_adapters.sources.kit.source import Reading, Source, Store
from beacon_index.model import Cursor, Note, Origin
from beacon_index.text.characters import readable

_SNIFFED_RECORDS = 60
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


class State(BaseModel, defer_build=True):
    """What a reader remembers between records."""

    # It changes with every record, and pydantic's note of which fields are set is not needed.
    __setattr__ = object.__setattr__


class Reader(State):
    """Turns one store's records into events. Its fields are saved with the cursor."""

    @abstractmethod
    def read(self, record: Record, sink: Sink) -> None: ...


class JsonlSource(Source):
    reader: ClassVar[type[Reader]]
    witness: ClassVar[bool] = False
    """Whether this is another program's account of sessions, not the harness's own."""

    @abstractmethod
    def claims(self, record: Json) -> bool:
        """Whether this record proves that its file belongs to this source."""

    def recognises(self, path: Path) -> bool:
        return any(map(self.claims, first_records(path)))

    def is_store(self, store: Store, file: BinaryIO) -> bool:
        """False if the file was replaced by another, as by rotation, after it was listed."""
        return True

    def still_holds(self, store: Store, cursor: Cursor) -> bool:
        try:
            with open_store(store.path) as file:
                return _check(store.path, file, cursor.offset) == cursor.check
        except OSError:
            return False

    def read(self, store: Store, row: int, cursor: Cursor, budget: int) -> Reading:
        compressed = is_compressed(store.path)
        with open_store(store.path) as file:
            if not (compressed or self.is_store(store, file)):
                raise FileNotFoundError(store.path)
            if cursor.offset and _check(store.path, file, cursor.offset) != cursor.check:
                return Reading(Cursor(), replaced=True)
            if compressed:
                # Each step unpacks all that came before it, so the steps grow.
                budget = max(budget, min(cursor.offset // 2, RECORD_LIMIT))
            reader = self.reader.model_validate(cursor.state)
            sink = Sink(cursor.notes, witness=self.witness)
            sink.latest = None if self.witness else cursor.latest
            offset, finished = cursor.offset, True
            skip_to(file, offset)
            for line, length in _lines(file, sink):
                sink.position = offset
                sink.origin = Origin(row, offset, zlib.crc32(line or b""))
                for data, piece in _records(line, sink):
                    try:
                        reader.read(Record(data, piece, store.path), sink)
                    except MISSHAPEN:
                        sink.note(Note.MISSHAPEN)
                offset += length
                if offset - cursor.offset >= budget:
                    finished = False
                    break
            check = _check(store.path, file, offset)
        state = reader.model_dump()
        if readable(str(store.path)) != str(store.path):  # The reader may remember its name.
            state = json.loads(readable(json.dumps(state, ensure_ascii=False)))
        after = Cursor(offset=offset, check=check, state=state, notes=sink.notes)
        after.latest = sink.latest or 0
        return Reading(after, sink.sessions, finished)

    def raw(self, path: Path, origin: Origin) -> object | None:
        records = records_at(path, origin)
        return records[0] if len(records) == 1 else records or None


def records_at(path: Path, origin: Origin) -> list[Json]:
    """The records on one line, if it is still the same line."""
    with open_store(path) as file:
        skip_to(file, int(origin.place))
        line = bare(file.readline(RECORD_LIMIT))
    if zlib.crc32(line) != origin.check:
        return []
    return [data for data, _ in _records(line, Sink({}))]


def read_records(path: Path, sink: Sink, most_lines: int | None = None) -> Iterator[Json]:
    """Every record of a file, for a log whose later lines rewrite its earlier ones."""
    with open_store(path) as file:
        for line, _ in islice(_lines(file, sink), most_lines):
            yield from (data for data, _ in _records(line, sink))


def first_records(path: Path) -> Iterator[Json]:
    """Enough of a file's start to tell which harness wrote it."""
    return read_records(path, Sink({}), _SNIFFED_RECORDS)


def bare(line: bytes) -> bytes:
    # A crash can leave a run of NUL bytes where a write was lost.
    return line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\0")


def _check(path: Path, file: BinaryIO, offset: int) -> int:
    """A checksum of the start of the file and of what lies just before `offset`."""
    if is_compressed(path):
        stat = path.stat()
        return zlib.crc32(f"{stat.st_size} {stat.st_mtime_ns}".encode())
    length = min(offset, _CHECKED_BYTES)
    file.seek(0)
    head = file.read(length)
    file.seek(offset - length)
    return zlib.crc32(head + file.read(length))


def _lines(file: BinaryIO, sink: Sink) -> Iterator[tuple[bytes | None, int]]:
    """Each finished line, or None for one that is too long, and the bytes that it took."""
    try:
        while line := file.readline(RECORD_LIMIT + 1):
            length = len(line)
            if line.endswith(b"\n"):
                yield bare(line), length
            elif length > RECORD_LIMIT:
                while line and not line.endswith(b"\n"):
                    length += len(line := file.readline(1 << 20))
                if line:
                    yield None, length
            else:
                # Without its newline, only whole objects are known to be finished.
                if _is_finished(bare(line)):
                    yield bare(line), length
                return
    except BROKEN_STREAM:
        sink.note(Note.BROKEN_ARCHIVE)


def _is_finished(line: bytes) -> bool:
    trial = Sink({})
    return line.endswith(b"}") and bool(list(_records(line, trial))) and not trial.notes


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
    for match in islice(starts, _SALVAGE_TRIES):
        start = match.start()
        nested = line[start - 2 : start].rstrip().endswith((":", "[", ","))
        if not nested or line.startswith(opening, start):
            found = _object_at(line, start)
            if found and found[2] == len(line):
                return found
    return None
