"""Stores that are rewritten whole, and so are read whole each time that they change."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit.fields import parse_json
from beacon_adapters.sources.kit.files import BROKEN_STREAM, RECORD_LIMIT, open_store
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Reading, Source, Store
from beacon_index.model import Cursor, Note, Origin

POSITIONS = 4096
"""Room for one record's events, so that a record which grows does not move those after it."""
_DEEPEST = 180
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


class DocumentSource(Source):
    """Event ids must stay the same from one rewrite to the next. Removed events are kept."""

    @abstractmethod
    def read_document(self, document: Any, path: Path, sink: Sink) -> None:
        """Turn the document into events, each record inside `with sink.record(key, record)`."""

    @abstractmethod
    def claims(self, document: Any, path: Path) -> bool:
        """Whether a document that was found in any place is one of this source's."""

    def load(self, path: Path, sink: Sink) -> Any:
        """The file's content. Override it for a format that is not one JSON value."""
        return load_json(path, sink)

    def recognises(self, path: Path) -> bool:
        document = self.load(path, Sink({}))
        return document is not None and self.claims(document, path)

    def still_holds(self, store: Store, cursor: Cursor) -> bool:
        """A rewrite may have left records out."""
        return False

    def read(self, store: Store, row: int, cursor: Cursor, budget: int) -> Reading:
        sink = self._read(store.path, Sink({}, store=row))
        return Reading(Cursor(notes=sink.notes), sink.sessions)

    def raw(self, path: Path, origin: Origin) -> object | None:
        return self._read(path, Sink({})).records.get(str(origin.place))

    def _read(self, path: Path, sink: Sink) -> Sink:
        document = self.load(path, sink)
        if document is not None:
            with sink.record("", None):
                self.read_document(document, path, sink)
        return sink


def load_text(path: Path, sink: Sink) -> str | None:
    """None, with the reason noted, if the file cannot be used."""
    content = _load_bytes(path, sink)
    try:
        return None if content is None else content.decode("utf-8-sig")
    except UnicodeDecodeError:
        sink.note(Note.NOT_UTF8)
        return None


def load_json(path: Path, sink: Sink) -> Any:
    """A file caught half-written is noted, and read again when its writer has finished."""
    content = _load_bytes(path, sink) or b""
    problem = Note.MALFORMED
    try:
        source = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        # One bad byte should cost a character, not the session.
        source, problem = content.decode("utf-8-sig", "replace"), Note.NOT_UTF8
    try:
        document = _parsed(source) if source.strip() else None
    except ValueError:
        sink.note(problem)
        return None
    if problem is Note.NOT_UTF8:
        sink.note(problem)
    return document


def _parsed(source: str) -> Any:
    """A value nested too deep for the parser becomes null, so that it costs no other record."""
    try:
        return parse_json(source)
    except ValueError as error:
        if "recursion" not in str(error):
            raise
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(source):
        if token[0] in ("[", "{"):
            depth += 1
            if depth == _DEEPEST:
                kept.append(f"{source[start : token.start()]}null")
                start = len(source)
        elif token[0] in ("]", "}"):
            if depth == _DEEPEST:
                start = token.end()
            depth -= 1
    return parse_json("".join([*kept, source[start:]]))


def load_side(path: Path) -> Any:
    """An optional JSON file beside a store. None if it is missing or unreadable."""
    try:
        return load_json(path, Sink({}))
    except OSError:
        return None


def _load_bytes(path: Path, sink: Sink) -> bytes | None:
    try:
        with open_store(path) as file:
            content = file.read(RECORD_LIMIT + 1)
        if len(content) <= RECORD_LIMIT:
            return content
        sink.note(Note.TOO_LARGE)
    except BROKEN_STREAM:
        sink.note(Note.BROKEN_ARCHIVE)
    return None
