"""Before 1.2: `storage/session/<project>/<id>.json`, with a file for each message and part."""

import time
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit.database import retitle
from beacon_adapters.sources.kit.document import DocumentSource, load_json
from beacon_adapters.sources.kit.fields import dig, integer, text
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home, Store
from beacon_adapters.sources.opencode import messages
from beacon_adapters.sources.opencode.messages import Header, Message
from beacon_index.model import parse_time

_IDLE_SECONDS = 24 * 3600


class OpenCodeTree(DocumentSource):
    name = "opencode_files"
    label = "OpenCode"
    patterns = ("ses_*.json",)
    version = 2

    def roots(self, home: Home) -> list[Path]:
        # `part` has a folder for every message, too many to watch.
        return [messages.data_folder(home) / "storage" / name for name in ("session", "message")]

    def stores(self, home: Home) -> list[Store]:
        return [self.store_at(path) for path in sorted(self._walk(self.roots(home)[0]))]

    def claims(self, document: Any, path: Path) -> bool:
        is_session = text(document, "id").startswith("ses_") and "directory" in document
        return is_session and dig(document, "time", "created") is not None

    def files(self, path: Path) -> list[Path]:
        """There can be very many files, so only those of a recently active session are checked."""
        files = [path, _folder(path, "message", path.stem)]
        if any(f.exists() and time.time() - f.stat().st_mtime < _IDLE_SECONDS for f in files):
            for message in _listed(path, "message", path.stem):
                files += [message, *_listed(path, "part", message.stem)]
        return files

    def read_document(self, document: Any, path: Path, sink: Sink) -> None:
        header = Header(
            id=document["id"],
            directory=text(document, "directory"),
            title=text(document, "title"),
            version=text(document, "version"),
            created=_created(document),
            owner=text(document, "parentID"),
            reverted_to=text(document, "revert", "messageID"),
        )
        found = [
            Message(key, text(data, "role"), _created(data), data, _loaded(path, "part", key, sink))
            for key, data in _loaded(path, "message", path.stem, sink)
        ]
        found.sort(key=lambda message: message.created)
        messages.read_session(header, found, lambda copy: _author(path, copy), sink)
        retitle(sink, header.name, integer(document, "time", "updated") or 0)


def _folder(session: Path, kind: str, key: str) -> Path:
    return session.parent.parent.parent / kind / key


def _listed(session: Path, kind: str, key: str) -> list[Path]:
    return sorted(_folder(session, kind, key).glob("*.json"))


def _loaded(session: Path, kind: str, key: str, sink: Sink) -> list[tuple[str, Any]]:
    found = ((file.stem, load_json(file, sink)) for file in _listed(session, kind, key))
    return [(name, data) for name, data in found if data is not None]


def _created(data: Any) -> int:
    return parse_time(dig(data, "time", "created"))


def _author(fork: Path, copy: Message) -> str:
    unheard = Sink({})
    for other in sorted(fork.parent.glob("ses_*.json")):
        if 0 < _created(load_json(other, unheard)) <= copy.created:
            written = _loaded(other, "message", other.stem, unheard)
            if any(_created(data) == copy.created for _, data in written):
                return other.stem
    return ""
