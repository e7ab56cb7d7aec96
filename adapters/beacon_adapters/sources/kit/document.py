"""Stores that are rewritten whole, and so are read whole each time that they change."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit.fields import parse_json
from beacon_adapters.sources.kit.files import BROKEN_STREAM, RECORD_LIMIT, open_store
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Reading, Source, Store
from beacon_index.model import Cursor, Note, Origin


class DocumentSource(Source):
    """Event ids must stay the same from one rewrite to the next. Events that go are kept."""

    @abstractmethod
    def read_document(self, document: Any, path: Path, sink: Sink) -> None:
        """Give the document its meaning, each record inside `with sink.record(key, record)`."""

    @abstractmethod
    def claims(self, document: Any, path: Path) -> bool:
        """Whether a document that was found in any place is one of this source's."""

    def load(self, path: Path, sink: Sink) -> Any:
        """The file's content. Override it for a format that is not one JSON value."""
        return load_json(path, sink)

    def recognises(self, path: Path) -> bool:
        document = self.load(path, Sink({}))
        return document is not None and self.claims(document, path)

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
    try:
        with open_store(path) as file:
            content = file.read(RECORD_LIMIT + 1)
        if len(content) <= RECORD_LIMIT:
            return content.decode("utf-8-sig")
        sink.note(Note.TOO_LARGE)
    except UnicodeDecodeError:
        sink.note(Note.NOT_UTF8)
    except BROKEN_STREAM:
        sink.note(Note.BROKEN_ARCHIVE)
    return None


def load_json(path: Path, sink: Sink) -> Any:
    """A file caught half-written is noted, and read again when its writer has finished."""
    content = load_text(path, sink)
    try:
        return parse_json(content) if content and content.strip() else None
    except ValueError:
        sink.note(Note.MALFORMED)
        return None
