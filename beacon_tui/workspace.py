"""One user's sources, settings and stores, as every face of the program opens them."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from beacon_adapters.sources.kit.source import Home
from beacon_index.history import History
from beacon_index.lessons import LessonStore
from beacon_index.model import Clock, UserError, now
from beacon_tui.directories import data_directory, resolved, settings_file
from beacon_tui.redaction import Redactor
from beacon_tui.settings import Exclude, Retention, load_settings

if TYPE_CHECKING:
    from beacon_index.search import SearchIndex


@dataclass(frozen=True)
class Places:
    home: Home
    data: Path
    settings: Path
    opened: tuple[Path, ...] = ()
    """Files and folders to read instead of the home directory."""
    scratch: Path | None = None
    """Where their history goes, so that the user's own is left alone."""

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
    def __init__(self, places: Places, clock: Clock = now) -> None:
        self.places = places
        self.clock = clock
        self.settings = load_settings(places.settings, places.home.path)
        if places.opened:
            # What the user has asked to see is neither too old nor excluded.
            self.settings.history, self.settings.exclude = Retention(), Exclude()
        try:
            places.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(places.data.iterdir()):
                places.data.chmod(0o700)
            self.lessons = LessonStore(places.data / "lessons.db")
            self.history = History(places.history / "history.db")
        except OSError as error:
            raise UserError(
                f"Cannot keep data in {places.data}: {error.strerror}; "
                "name another folder with --data-dir."
            ) from error

    @cached_property
    def search(self) -> "SearchIndex":
        from beacon_index.search import SearchIndex

        return SearchIndex(self.places.history / "search", self.history)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.settings.redact.patterns)

    def close(self) -> None:
        self.lessons.db.close()
        self.history.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
