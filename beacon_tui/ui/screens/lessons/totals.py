from collections.abc import Sequence
from itertools import takewhile

from rich.console import Group, RenderableType
from rich.text import Text
from textual.binding import Binding

from beacon_index.model import Lesson
from beacon_index.model.text import counted
from beacon_tui.lessons.impact.worth import ImpactLedger
from beacon_tui.lessons.impact.worth_report import by_project
from beacon_tui.ui.render import impact
from beacon_tui.ui.screens.base import TextDialog


class TotalsScreen(TextDialog[None]):
    PURPOSE = (
        "What later sessions did with the listed lessons, added up for each project. A session "
        "counts once for each lesson."
    )
    BINDINGS = [Binding("enter,q", "dismiss", "close", show=False)]

    def __init__(self, ledger: ImpactLedger, lessons: Sequence[Lesson]) -> None:
        super().__init__()
        self._ledger, self._lessons = ledger, [lesson for lesson in lessons if lesson.is_live]
        self._workspace = self.state.workspace

    def on_mount(self) -> None:
        self.label("Since approval, by project")
        self.pane.show(Text(f"Counting for {counted(len(self._lessons), 'lesson')}…", "muted"))
        self.load("totals", self._count, self.pane.show)

    def _count(self) -> RenderableType:
        wanted = takewhile(lambda _: self.is_running, self._lessons)
        lessons = filter(None, (self._workspace.lessons.find(lesson.id) for lesson in wanted))
        groups = by_project((lesson, self._ledger.worth(lesson)) for lesson in lessons)
        now = self._workspace.clock()
        drawn = [impact.project(name, group, now) for name, group in groups.items()]
        return Group(*drawn) if drawn else Text("No lesson is served.", "muted")
