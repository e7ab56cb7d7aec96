from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.widgets import Input

from beacon_index.model.times import day_of
from beacon_tui.lessons.review.queue import Entry, Filter
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.widgets.rows import Rows


class Choice(NamedTuple):
    """One way to narrow the inbox. A choice replaces the earlier one of its `facet`."""

    facet: str
    label: str
    filter: Filter


EVERYTHING = Choice("", "No filter", Filter())


def choices(entries: Sequence[Entry], now: int) -> list[Choice]:
    today, day = day_of(now), timedelta(days=1)
    days = {day_of(moment): moment for entry in entries for _, moment in entry.sightings if moment}
    projects = {entry.project.id: entry.project for entry in entries}
    names = [project.name for project in projects.values()]
    harnesses = {harness for entry in entries for harness, _ in entry.sightings if harness}
    return [
        EVERYTHING,
        Choice("day", "Today", Filter(today, today)),
        Choice("day", "Last 7 days", Filter(today - 6 * day)),
        *(
            Choice(
                "project",
                p.name if names.count(p.name) == 1 else p.id,
                Filter(projects=frozenset([p.id])),
            )
            for p in sorted(projects.values(), key=lambda project: project.name)
        ),
        *(
            Choice("harness", draw.harness(name), Filter(harness=name))
            for name in sorted(harnesses)
        ),
        *(
            Choice("day", draw.day(days[d], now), Filter(d, d))
            for d in sorted(days, reverse=True)
            if d != today
        ),
    ]


def combined(chosen: Sequence[Choice]) -> Filter:
    by_facet = {choice.facet: choice.filter for choice in chosen}
    day, project, harness = (
        by_facet.get(facet, Filter()) for facet in ("day", "project", "harness")
    )
    return Filter(day.first_day, day.last_day, project.projects, harness.harness)


class FilterScreen(Finder[Choice]):
    PURPOSE = "Narrow the inbox by day, project and harness. One of each can apply at once."
    BINDINGS = [bind("open", "enter", "apply", "choose", footer=True, priority=True)]

    def __init__(self, entries: Sequence[Entry], chosen: Sequence[Choice], now: int) -> None:
        rows: Rows[Choice] = Rows(lambda c: f"{c.facet} {c.label}", self._draw_choice, id="choices")
        super().__init__("Filter the inbox", rows, Input(placeholder="A day, project or harness"))
        self._entries, self._chosen, self._choices = entries, chosen, choices(entries, now)

    def on_mount(self) -> None:
        self.rows.fill(self._choices)
        self.preview.label("Would show")

    def action_choose(self) -> None:
        if self.rows.current:
            self.dismiss(self.rows.current)

    @on(Input.Changed)
    def _narrow(self) -> None:
        self.narrow(self._choices, lambda choice: f"{choice.facet} {choice.label}")

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        admitted = self._admitted(self.rows.current) if self.rows.current else []
        self.preview.show(
            Text("\n").join(draw.flat(entry.content.title) for entry in admitted[:100])
        )

    def _admitted(self, choice: Choice) -> list[Entry]:
        narrowed = combined([*self._chosen, choice]) if choice.facet else Filter()
        return [entry for entry in self._entries if narrowed.admits(entry)]

    def _draw_choice(self, choice: Choice, width: int, _: int) -> list[Text]:
        left = Text.assemble((f"{choice.facet:<8}", "muted"), draw.flat(choice.label))
        return [draw.spread(left, Text(str(len(self._admitted(choice))), "muted"), width)]
