"""Other programs' files, and our ledger of what they were like before."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from beacon_adapters.atomic import write_atomically
from beacon_adapters.harnesses.registrations import Receipt
from beacon_index.model import UserError

BOM = "\ufeff"


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8; save it again as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be parsed ({error}); correct it and try again.") from error
    except OSError as error:
        raise UserError(
            f"{path} cannot be used ({error.strerror}); check its folder and permissions."
        ) from error


class Ledger(BaseModel):
    """Holds nothing of the files' own content, which may have secrets."""

    receipts: dict[Path, Receipt] = {}
    folders: set[Path] = set()
    """Those that we made."""

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        try:
            return cls.model_validate_json(read(path) or "{}")
        except ValueError as error:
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
