"""One user's sources, settings and stores, as every face of the program opens them."""

import os
import sqlite3
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from beacon_adapters.sources.kit.source import Home
from beacon_index.history import History
from beacon_index.lessons import LessonStore, backups
from beacon_index.model import Clock, UserError, now
from beacon_index.sqlite import errors
from beacon_index.sqlite.errors import Damaged, StorageError, Unwritable
from beacon_index.text.visible import visible
from beacon_tui import stores as safekeeping
from beacon_tui.directories import data_directory, resolved, settings_file
from beacon_tui.settings import Exclude, Retention, load_settings

if TYPE_CHECKING:
    from beacon_index.search import SearchIndex
    from beacon_tui.redaction import Redactor


@dataclass(frozen=True)
class Places:
    home: Home
    data: Path
    settings: Path
    opened: tuple[Path, ...] = ()
    """Files and folders to read instead of the home directory."""
    scratch: Path | None = None
    """Where their history goes, so that the user's own is left alone."""
    teammate: str = ""
    """The machine that the opened session is from, if it came out of the shared index."""

    @property
    def history(self) -> Path:
        return self.scratch or self.data

    @classmethod
    def choose(
        cls,
        home: Path | None = None,
        data: Path | None = None,
        log: Path | None = None,
        settings: Path | None = None,
    ) -> Self:
        """A named home stands alone: it has its own data and settings, and no environment."""
        logs = (resolved(log),) if log else ()
        if any(path.is_dir() for path in logs):
            raise UserError(f"{log} is a folder; give --log-path the log file itself.")
        if settings and not settings.expanduser().exists():
            raise UserError(f"{settings} does not exist; give --config a settings file.")
        if home is None:
            source = Home(Path.home(), dict(os.environ), logs)
        else:
            source = Home(resolved(home), None, logs)
            if not source.path.is_dir():
                raise UserError(f"{home} is not a folder; give --home a home directory.")
        return cls(source, data_directory(home, data), settings_file(home, settings))


class Workspace:
    def __init__(
        self, places: Places, clock: Clock = now, announce: safekeeping.Tell | None = None
    ) -> None:
        self.places = places
        self.clock = clock
        self.settings = load_settings(places.settings, places.home.path)
        if places.opened:
            # What the user has asked to see is neither too old nor excluded.
            self.settings.history, self.settings.exclude = Retention(), Exclude()
        self.notices: list[str] = []
        """What has happened to the stores since they were opened."""
        self.was_current = False
        """Whether this process has looked at every source, and found nothing to read."""
        self.announce = announce or _to_stderr
        self._without_history: Unwritable | None = None
        self._cleanup = ExitStack()
        try:
            places.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(places.data.iterdir()):
                places.data.chmod(0o700)
            self.lessons = safekeeping.opened(LessonStore, places.data / "lessons.db", self.tell)
            self.history = self._open_history()
        except OSError as error:
            raise UserError(
                f"Cannot keep data in {places.data}: {error.strerror}; "
                "name another folder with --data-dir."
            ) from error
        self._backed_up_at: int | None = None
        with suppress(StorageError):
            self._backed_up_at = self.lessons.revision
        with suppress(Unwritable):
            self.mend()

    @cached_property
    def search(self) -> "SearchIndex":
        from beacon_index.search import SearchIndex

        return SearchIndex(self.places.history / "search", self.history, self.tell)

    @cached_property
    def redactor(self) -> "Redactor":
        from beacon_tui.redaction import Redactor

        return Redactor(self.settings.redact.patterns)

    def tell(self, notice: str) -> None:
        """Each is told once."""
        if notice not in self.notices:
            self.notices.append(notice)
            self.announce(notice)

    def check_writable(self) -> None:
        if self._without_history:
            raise self._without_history
        if not os.access(self.places.history, os.W_OK):
            raise errors.unwritable(self.places.history, "no permission")

    def mend(self, *, thorough: bool = False) -> bool:
        """Check the databases that any process has doubted, or all. True if one was repaired."""
        lessons, history = self.lessons.db.path, self.history.db.path
        mended = thorough and safekeeping.set_aside_others(self.places.data, self.tell)
        if thorough or errors.suspicion(lessons).exists():
            mended |= safekeeping.mend(LessonStore, lessons, self.tell)
        if thorough or errors.suspicion(history).exists():
            mended |= safekeeping.mend(History, history, self.tell)
        return mended

    def back_up_if_due(self, *, leaving: bool = False) -> None:
        """A backup that cannot be made is no reason to fail; `doctor` shows the newest."""
        db = self.lessons.db
        with suppress(StorageError, OSError):
            try:
                has_decided = leaving and self.lessons.revision != self._backed_up_at
                if backups.is_due(db, self.clock(), has_decided=has_decided):
                    backups.back_up(db, self.clock())
            except Damaged:
                self.mend()

    def close(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # Closed already.
            self.back_up_if_due(leaving=True)
        self.lessons.db.close()
        self.history.db.close()
        self._cleanup.close()

    def _open_history(self) -> History:
        """One that can be neither read nor made anew must not keep lessons from agents."""
        path = self.places.history / "history.db"
        try:
            return safekeeping.opened(History, path, self.tell)
        except Unwritable as error:
            import tempfile

            self._without_history = error
            self.tell(str(error))
            empty = self._cleanup.enter_context(tempfile.TemporaryDirectory())
            return History(Path(empty, path.name))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _to_stderr(notice: str) -> None:
    print(visible(notice), file=sys.stderr)
