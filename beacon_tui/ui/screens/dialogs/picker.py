from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.widgets import Input

from beacon_index.model import Lesson
from beacon_tui.lessons.retrieval import recall
from beacon_tui.lessons.review.changes import can_replace
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.lessons import difference
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.widgets.rows import Rows

Scored = tuple[Lesson, float]


class Pick(NamedTuple):
    other: Lesson
    keep_other: bool


def supersede(view: View, entry: Entry) -> None:
    """Ask which lesson `entry` replaces, or is replaced by, and record the answer."""
    state, as_now = view.state, view.state.workspace.lessons.project_map.as_now
    own = (entry.content, as_now(entry.project))
    others = [
        (other, score)
        for other, score in recall.similar(state.workspace.lessons, entry.content)
        if not (entry.lesson and entry.lesson.id == other.id)
        and (
            can_replace(*own, other.content, as_now(other.project))
            or can_replace(other.content, as_now(other.project), *own)
        )
    ]

    def chosen(choice: Pick | None) -> None:
        if choice is None:
            return
        with view.refusals():
            other, old = choice.other, choice.other.content
            if choice.keep_other:
                state.review.supersede(entry, other.id)
                old = entry.content
            elif entry.lesson and entry.lesson.is_live:
                state.review.supersede(state.review.find(other.id), entry.lesson.id)
            else:
                state.review.approve(entry, replacing=other.id)
            view.tell_done("Superseded", old.title)
            state.decided(entry)

    if others:
        view.app.push_screen(PickerScreen(entry, others), chosen)
    else:
        view.tell(f"{entry.project.id} has no other lesson to supersede.")


class PickerScreen(Finder[Pick]):
    PURPOSE = (
        "Two lessons should not say the same thing. Pick the other one, most similar first, "
        "and say which of the two agents should get from now on."
    )
    BINDINGS = [
        bind("replace", "enter", "replace the picked lesson", "choose", footer=True, priority=True),
        bind(
            "keep",
            "ctrl+k",
            "keep the picked one instead",
            "choose(True)",
            footer=True,
            priority=True,
        ),
    ]

    def __init__(self, entry: Entry, others: list[Scored]) -> None:
        rows: Rows[Scored] = Rows(lambda scored: scored[0].id, _draw_choice, id="choices")
        super().__init__(
            f"Supersede with “{draw.flat(entry.content.title)}”",
            rows,
            Input(placeholder="Filter the lessons"),
        )
        self._entry, self._others = entry, others

    def on_mount(self) -> None:
        self.rows.label("Similar lessons")
        self.rows.fill(self._others)
        self.preview.label("Difference", "- picked lesson  + this one")

    def action_choose(self, keep_other: bool = False) -> None:
        if self.rows.current:
            self.dismiss(Pick(self.rows.current[0], keep_other))

    @on(Input.Changed)
    def _filter(self, changed: Input.Changed) -> None:
        self.rows.fill([s for s in self._others if recall.contains(s[0], changed.value)])

    @on(Rows.Highlighted)
    def _compare(self) -> None:
        picked = self.rows.current
        self.preview.show(
            difference(picked[0].content, self._entry.content) if picked else "", picked
        )


def _draw_choice(scored: Scored, width: int, _: int) -> list[Text]:
    lesson, score = scored
    return [
        draw.spread(draw.flat(lesson.content.title), Text(f"{score:.0%} alike", "muted"), width)
    ]
