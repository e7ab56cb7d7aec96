"""The record of what `connect` changed in other programs' files, so that it can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from beacon_adapters import textfiles
from beacon_adapters.atomic import write_atomically
from beacon_adapters.harnesses.registrations.base import Receipt
from beacon_index.model import UserError


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        with textfiles.explained(path):
            yield
    except textfiles.Unusable as error:
        raise UserError(f"{error}.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be parsed ({error}); correct it and try again.") from error


class ConnectedFiles(BaseModel):
    """Holds nothing of the files' own content, which may have secrets."""

    receipts: dict[Path, Receipt] = {}
    folders: set[Path] = set()
    """The folders that `connect` created."""

    @classmethod
    def load(cls, path: Path) -> "ConnectedFiles":
        try:
            return cls.model_validate_json(textfiles.read_text(path) or "{}")
        except (ValueError, textfiles.Unusable) as error:
            raise UserError(f"{path} is damaged; delete it and try again.") from error

    def make_room_for(self, file: Path) -> None:
        for folder in reversed(file.parents):
            if not folder.exists():
                folder.mkdir(mode=0o700)
                self.folders.add(folder)

    def save(self, path: Path) -> None:
        if self.receipts:
            self.make_room_for(path)
            write_atomically(path, self.model_dump_json(), mode=0o600)
        else:
            path.unlink(missing_ok=True)

    def remove_empty_folders(self) -> None:
        for folder in sorted(self.folders, reverse=True):
            with suppress(OSError):  # It has something in it.
                folder.rmdir()
                self.folders.remove(folder)
