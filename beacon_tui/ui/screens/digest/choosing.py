"""Choosing the digest's days, project and harness."""

from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.widgets import Input

from beacon_index.model import Project, Trace, UserError
from beacon_tui.sessions.digest.scope import Period, Scope, read_period
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.widgets.rows import Rows


class Chosen(NamedTuple):
    """With no `last` day, the period ends today, and moves on at midnight."""

    days: int = 1
    last: date | None = None
    project: Project | None = None
    harness: str = ""

    def scope(self, today: date) -> Scope:
        projects = frozenset([self.project.id] if self.project else [])
        return Scope(Period.ending(self.last or today, self.days), projects, self.harness)

    def with_period(self, period: Period, today: date) -> "Chosen":
        return self._replace(days=period.days, last=None if period.last == today else period.last)

    @property
    def filter_names(self) -> list[str]:
        names = [self.project.name if self.project else "", draw.harness(self.harness)]
        return list(filter(None, names))


class _Choice(NamedTuple):
    facet: str
    label: str
    chosen: Chosen


class RangeScreen(Finder[Chosen]):
    PURPOSE = (
        "Choose the digest's days, project or harness; one of each can apply at once. "
        "For any other days, type one date, or two with a space between them."
    )
    BINDINGS = [bind("open", "enter", "apply", "choose", footer=True, priority=True)]

    def __init__(self, chosen: Chosen, today: date) -> None:
        rows: Rows[_Choice] = Rows(lambda one: f"{one.facet} {one.label}", _draw, id="choices")
        example = f"A project, a harness, or days such as {today - timedelta(9)} {today}"
        super().__init__("Show the digest of", rows, Input(placeholder=example))
        rows.placeholder = f"No matches. Write a day as {today}."
        self._chosen, self._today = chosen, today
        self._choices = self._periods()

    def on_mount(self) -> None:
        self.preview.label("Would show")
        self._narrow()
        self.load("projects", self.state.workspace.history.traces, self._offer)

    def action_choose(self) -> None:
        if self.rows.current:
            self.dismiss(self.rows.current.chosen)

    def _periods(self) -> list[_Choice]:
        today = self._today
        last_month = today.replace(day=1) - timedelta(1)
        named = {
            "Today": Period(today, today),
            "Yesterday": Period(today, today).shifted(-1),
            "Last 7 days": Period.ending(today, 7),
            "Last 30 days": Period.ending(today, 30),
            "This month": Period(today.replace(day=1), today),
            "Last month": Period(last_month.replace(day=1), last_month),
        }
        return [self._days(label, period) for label, period in named.items()]

    def _days(self, label: str, period: Period) -> _Choice:
        return _Choice("days", label, self._chosen.with_period(period, self._today))

    def _offer(self, traces: list[Trace]) -> None:
        chosen, projects = self._chosen, {trace.project.id: trace.project for trace in traces}
        names = [project.name for project in projects.values()]
        self._choices += [_Choice("project", "All projects", chosen._replace(project=None))]
        for project in projects.values():
            label = project.name if names.count(project.name) == 1 else project.id
            self._choices += [_Choice("project", label, chosen._replace(project=project))]
        for name in ["", *sorted({trace.harness for trace in traces})]:
            label = draw.harness(name) or "All harnesses"
            self._choices += [_Choice("harness", label, chosen._replace(harness=name))]
        self._narrow()

    @on(Input.Changed)
    def _narrow(self) -> None:
        typed = self.field.value.lower().strip()
        found = [one for one in self._choices if typed in f"{one.facet} {one.label}".lower()]
        with suppress(UserError):
            period = read_period(typed, self._today)
            found = found or [self._days(period.name(self._today), period)]
        self.rows.fill(found, keep=False)

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        lines = []
        if choice := self.rows.current:
            chosen = choice.chosen
            lines = [
                chosen.scope(self._today).period.name(self._today),
                chosen.project.id if chosen.project else "All projects",
                draw.harness(chosen.harness) or "All harnesses",
            ]
        self.preview.show(Text("\n").join(map(draw.flat, lines)))


def _draw(choice: _Choice, _width: int, _height: int) -> list[Text]:
    return [Text.assemble((f"{choice.facet:<8}", "muted"), draw.flat(choice.label))]
