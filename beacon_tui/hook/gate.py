"""Holds back lessons that are for another harness, stale, or waiting for confirmation."""

import sqlite3
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from beacon_adapters.harnesses.hooks import Moment
from beacon_index.recall.quick import Served, served
from beacon_tui.directories import settings_file

if TYPE_CHECKING:
    from beacon_index.checkout.citations import Checker

_SECONDS = 0.25
"""For all checks together. What is left unchecked by then is served."""


class Gate:
    def __init__(
        self, connection: sqlite3.Connection, moment: Moment, home: Path | str | None = None
    ) -> None:
        self._connection, self._directory = connection, moment.directory
        self._harness, self._home = moment.harness, home
        self._checker: Checker | None = None
        self._seen: dict[str, Served | None] = {}
        self.reasons: list[str] = []
        """Why each stale lesson was held back."""

    @property
    def withheld(self) -> int:
        return list(self._seen.values()).count(None)

    def outgoing(self, lesson_id: str) -> Served | None:
        """Every hit passes here on its way to the agent. None holds it back, for the next best."""
        if lesson_id not in self._seen:
            lesson = served(self._connection, lesson_id)
            if lesson and lesson.harness not in ("", self._harness):
                lesson = None
            if lesson and lesson.unconfirmed and self._holds_unconfirmed:
                lesson = None
            self._seen[lesson_id] = self._checked(lesson) if lesson and lesson.citations else lesson
        return self._seen[lesson_id]

    @cached_property
    def _holds_unconfirmed(self) -> bool:
        """Read here too, as a hook may be the first to run after the setting is turned on."""
        import tomllib

        path = settings_file(Path(self._home) if self._home else None, None)
        try:
            return bool(tomllib.loads(path.read_text("utf-8-sig"))["review"]["hold_unconfirmed"])
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def _checked(self, lesson: Served) -> Served | None:
        from beacon_index.checkout.citations import Checker, record

        self._checker = self._checker or Checker(self._directory, _SECONDS)
        finding = self._checker.check(lesson.citations, lesson.project_path)
        with suppress(sqlite3.Error):  # A busy store costs the flag, not the answer.
            record(self._connection, lesson.lesson_id, finding, time.time_ns() // 1000)
        if finding.gone:
            self.reasons.append(f"{lesson.memory_id} is withheld as stale: {finding.why}")
        return None if finding.gone else lesson._replace(moved=finding.moved)
