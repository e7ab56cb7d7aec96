"""Which days, projects and harness a digest covers."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from beacon_index.model import SECOND, Trace, UserError

# Not every platform can convert local times outside these days.
EARLIEST, LATEST = date(1971, 1, 1), date(2999, 12, 31)
LENGTHS = (1, 7, 30)
_DAYS_AGO = {"today": 0, "yesterday": 1}


class Period(NamedTuple):
    """Whole days in the local time zone, both ends included."""

    first: date
    last: date

    @classmethod
    def ending(cls, last: date, days: int) -> "Period":
        return cls(last - timedelta(days - 1), last)

    @classmethod
    def between(cls, first: date, last: date) -> "Period":
        if first > last:
            raise UserError(f"{first} is after {last}; give the earlier day first.")
        return cls(first, last)

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def start(self) -> int:
        return _midnight(self.first)

    @property
    def end(self) -> int:
        """The first moment after it."""
        return _midnight(self.last + timedelta(1))

    def shifted(self, periods: int) -> "Period":
        return Period.ending(self.last + timedelta(self.days * periods), self.days)

    def name(self, today: date) -> str:
        first, last = self
        if first == last:
            named = {0: "Today, ", 1: "Yesterday, "}.get((today - last).days, "")
            return f"{named}{last:%a} {day_name(last)} {last.year}"
        year = f" {first.year}" * (first.year != last.year)
        return f"{day_name(first)}{year} to {day_name(last)} {last.year}"

    @property
    def name_of_previous(self) -> str:
        return "the day before" if self.days == 1 else f"the {self.days:,} days before"


class Scope(NamedTuple):
    """With no `projects` or no `harness`, it covers them all."""

    period: Period
    projects: frozenset[str] = frozenset()
    harness: str = ""

    def covers(self, trace: Trace) -> bool:
        return self.admits(trace.project.id, trace.harness)

    def admits(self, project_id: str, harness: str) -> bool:
        return (not self.projects or project_id in self.projects) and self.harness in ("", harness)


def day_name(day: date) -> str:
    return f"{day.day} {day:%b}"


def read_day(written: str, today: date) -> date:
    text = written.strip().lower()
    if text in _DAYS_AGO:
        return today - timedelta(_DAYS_AGO[text])
    try:
        day = datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        advice = f"write one such as {today}, today or yesterday"
        raise UserError(f"“{written}” is not a day; {advice}.") from None
    return min(max(day, EARLIEST), LATEST)


def read_period(written: str, today: date) -> Period:
    """One day, or two with `..`, `to` or a space between them."""
    days = re.split(r"\s*\.\.\s*|\s+to\s+|\s+", written.strip(), maxsplit=1)
    return Period.between(read_day(days[0], today), read_day(days[-1] or "today", today))


def _midnight(day: date) -> int:
    if day < EARLIEST:
        return 1  # Undated events are at 0, and belong to no period.
    return int(datetime.combine(day, time.min).timestamp()) * SECOND
