from datetime import date
from functools import partial

from rich.console import Group, RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.timer import Timer
from textual.widgets import Static

from beacon_index.grouping import grouped
from beacon_index.model.text import counted
from beacon_index.model.times import day_of
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.review.warnings import cautions
from beacon_tui.sessions.digest import report
from beacon_tui.sessions.digest.mistakes import Mistakes, read_mistakes
from beacon_tui.sessions.digest.paid_for import PaidFor, paid_for
from beacon_tui.sessions.digest.report import Row, Source
from beacon_tui.sessions.digest.scope import EARLIEST, LENGTHS, Period, Scope
from beacon_tui.sessions.digest.work import Work, last_active_before, read_work
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import WIDE, View
from beacon_tui.ui.screens.digest import drawing
from beacon_tui.ui.screens.digest.choosing import Chosen, RangeScreen
from beacon_tui.ui.screens.digest.walk import WalkScreen
from beacon_tui.ui.screens.sessions.share import ResumeScreen
from beacon_tui.ui.state import Overview
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

# Agents at work change the history many times a second, and a digest can lag a little.
_REFRESH_SECONDS = 3
Listed = tuple[str, Row]
"""A row beneath its section's title."""


class DigestScreen(View):
    NAME = "digest"
    PURPOSE = (
        "What the agents did in a day, a week or any range: what they left unfinished, what was "
        "risky, where the time went and what lessons did. Every line opens its evidence."
    )
    AUTO_FOCUS = "#digest"
    BINDINGS = [
        bind("open", "enter", "open the line's evidence", footer="open"),
        bind("digest-approve", "a", "approve the draft as it is", "approve", footer="approve"),
        bind("digest-inbox", "i", "go to the cause in the inbox", "to_inbox", footer="inbox"),
        bind("digest-resume", "R", "resume the session in a harness", "resume", footer="resume"),
        bind("digest-walk", "v", "review the sessions one by one", "walk", footer="review"),
        bind("digest-length", "w", "a day, 7 days or 30 days", "length", footer="period"),
        bind("digest-earlier", "[", "the period before", "earlier", footer="earlier"),
        bind("digest-later", "]", "the period after", "later"),
        bind("digest-filter", "f", "other days, a project or a harness", "choose", footer="filter"),
        bind("back", "escape", "leave the evidence; back to today, unfiltered"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._lines: Rows[Listed] = Rows(
            lambda line: line[1].key, self._draw_line, id="digest", heading=lambda line: line[0]
        )
        self._sources: Rows[Source] = Rows(drawing.key_of, self._draw_source, id="sources")
        self._about, self._headline = Detail(id="about"), Static(id="paid")
        self._chosen = Chosen()
        self._work: Work | None = None
        self._mistakes: tuple[Scope, Mistakes] | None = None
        self._paid: PaidFor | None = None
        self._overview: Overview | None = None
        self._entries: dict[tuple[str, str], list[Entry]] = {}
        """The inbox's items, by the trace and event of each of their failures."""
        self._last_active = 0
        self._aside_width = 0
        self._described = ""
        self._cautioned: set[str] = set()
        self._refresh_due: Timer | None = None

    def panes(self) -> ComposeResult:
        yield self._headline
        yield Container(self._lines, Vertical(self._about, self._sources), classes="split")

    def on_resize(self) -> None:
        self._lines.set_heading_height(2 if self.size.height >= 30 else 1)
        self._sources.set_row_height(self.row_height)

    def on_screen_resume(self) -> None:
        self._read()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("approve", "to_inbox"):
            return bool(self._entry()) and self._is_on_draft == (action == "approve")
        if action == "resume":
            return bool((source := self._source()) and source.trace)
        return super().check_action(action, parameters)

    def reload(self) -> None:
        if (overview := self.state.overview) is not self._overview:
            self._overview = overview
            self._entries = grouped(
                ((failure.trace_id, failure.event_id), entry)
                for entry in overview.queue
                for failure, _ in (entry.item.found if entry.item else ())
            )
            # Once a lesson is approved, these stay as they are until the workstation closes.
            if not (overview.is_partial or self.state.workspace.lessons.count("approved")):
                self._paid = paid_for(overview.queue)
            self._list()
            self._read()
        elif self._refresh_due is None:
            self._refresh_due = self.set_timer(_REFRESH_SECONDS, self._refresh)

    @on(Rows.DoubleClicked)
    async def action_open(self) -> None:
        source = self._source()
        if source is None and self._sources.items:
            self._sources.focus()
        elif source is None:
            self.tell("There is nothing behind this line.")
        elif source.trace and self.state.workspace.history.find_trace(source.trace.id):
            await self.workstation.open_event(source.trace.id, source.event_id)
        else:
            self.tell("The session is not in the history.")

    def action_resume(self) -> None:
        if (source := self._source()) and source.trace:
            self.app.push_screen(ResumeScreen(source.trace))

    def action_approve(self) -> None:
        if (entry := self._entry()) is None:
            return
        if entry.id not in self._cautioned and (said := cautions(self.state.workspace, entry)):
            self._cautioned.add(entry.id)
            again = f"{self.key('digest-approve')} again approves it."
            self.tell(" ".join([*said, again]), title="Caution", trouble=True)
            return
        with self.refusals():
            self.state.review.approve(entry)
            # The line and the headline say it all, and a notice would cover the next draft.
            self.workstation.connect_offer.withdraw()
            self.state.decided(entry)
            waiting = (row.key for _, row in self._lines.items if row.key in self._waiting_drafts)
            self._lines.select(next(waiting, entry.id))

    async def action_to_inbox(self) -> None:
        if entry := self._entry():
            await self.workstation.open_entry(entry.id)

    def action_walk(self) -> None:
        if self._work and self._work.unreviewed:
            self.app.push_screen(WalkScreen(self._work.unreviewed[::-1]))
        else:
            self.tell("No session of these days is left to review.")

    def action_length(self) -> None:
        period = self._scope.period
        days = next((days for days in LENGTHS if days > period.days), LENGTHS[0])
        self._show_days(period.last, days)

    def action_earlier(self) -> None:
        """From a period with no sessions, it skips to the last one that has some."""
        period, work = self._scope.period, self._work
        if not (work and work.scope == self._scope) or work.now.sessions:
            self._show_days(max(period.shifted(-1).last, EARLIEST), period.days)
        elif self._last_active:
            self._show_days(day_of(self._last_active), period.days)
        else:
            self.tell("There are no earlier sessions.")

    def action_later(self) -> None:
        period = self._scope.period
        if period.last < self._today:
            self._show_days(min(period.shifted(1).last, self._today), period.days)
        else:
            self.tell("This period reaches today already.")

    def action_choose(self) -> None:
        self.app.push_screen(RangeScreen(self._chosen, self._today), self._choose)

    def action_back(self) -> None:
        if self._lines.has_focus:
            self._choose(Chosen())
        self._lines.focus()

    @property
    def _today(self) -> date:
        return day_of(self.state.workspace.clock())

    @property
    def _scope(self) -> Scope:
        return self._chosen.scope(self._today)

    @property
    def _waiting_drafts(self) -> set[str]:
        offered = {entry.id for entry in self._paid.entries} if self._paid else set()
        return offered & {entry.id for entry in self.state.overview.queue}

    @property
    def _is_on_draft(self) -> bool:
        return bool(self._lines.current and self._lines.current[1].key in self._waiting_drafts)

    def _entry(self) -> Entry | None:
        """The inbox's item for the line under the cursor."""
        row = self._lines.current[1] if self._lines.current else None
        if row is None or not row.cause_keys:
            return None
        if self._is_on_draft:
            return next(entry for entry in self.state.overview.queue if entry.id == row.key)
        places = ((one.trace.id, one.event_id) for one in row.sources if one.trace)
        entries = (entry for place in places for entry in self._entries.get(place, ()))
        return next((x for x in entries if x.item and x.item.keys & row.cause_keys), None)

    def _source(self) -> Source | None:
        """A line with several pieces of evidence has none until the user goes in and picks one."""
        is_picked = self._sources.has_focus or len(self._sources.items) == 1
        return self._sources.current if is_picked else None

    def _show_days(self, last: date, days: int) -> None:
        self._choose(self._chosen.with_period(Period.ending(last, days), self._today))

    def _choose(self, chosen: Chosen | None) -> None:
        if chosen is not None and chosen != self._chosen:
            self._chosen = chosen
            self._lines.focus()
            self._read()

    def _refresh(self) -> None:
        self._refresh_due = None
        if self.is_current:
            self._read()

    def _read(self) -> None:
        workspace, scope = self.state.workspace, self._scope

        def read() -> tuple[Work, int]:
            work = read_work(workspace, scope)
            return work, 0 if work.now.sessions else last_active_before(workspace.history, scope)

        self.load("work", read, self._show_work)

    def _show_work(self, found: tuple[Work, int]) -> None:
        """The rest may have to group every failure of the history, so this is painted first."""
        scope = found[0].scope
        if scope == self._scope:
            self._work, self._last_active = found
            self._list()
            read = partial(read_mistakes, self.state.workspace, scope)
            self.load("mistakes", read, partial(self._show_mistakes, scope))

    def _show_mistakes(self, scope: Scope, mistakes: Mistakes) -> None:
        self._mistakes = scope, mistakes
        self._list()

    def _list(self) -> None:
        if (work := self._work) is None:
            return
        mistakes = self._mistakes[1] if self._mistakes and self._mistakes[0] == work.scope else None
        sections = report.sections(work, mistakes)
        paid = self._paid if self._chosen == Chosen() else None
        if paid:
            drafts, waiting = report.already_paid(paid), self._waiting_drafts
            rows = [row if row.key in waiting else self._decided(row) for row in drafts.rows]
            sections.insert(0, drafts._replace(rows=rows))
        if sections and not work.now.sessions:
            sections.append(report.Section(self._nothing(), [Row("empty", self._next_step())]))
        lines = [(section.title, row) for section in sections for row in section.rows]
        self.set_class(bool(paid), "-first-minute")
        if paid:
            self._headline.update(self._summary(paid))
        self._aside_width = max((len(row.aside) for _, row in lines), default=0)
        self._lines.placeholder = f"\n  {self._nothing()}. {self._next_step()}"
        name = [work.scope.period.name(self._today), *self._chosen.filter_names]
        left, key = len(work.unreviewed), self.key("digest-walk")
        hint = f"{key} reviews {counted(left, 'session')}" if left else "all reviewed"
        self._lines.label(" · ".join(name), hint * bool(work.now.sessions))
        self.set_class(not lines, "-empty")
        self._lines.fill(lines, keep=self._lines.moved)

    def _decided(self, row: Row) -> Row:
        approved = {title for action, title in self.state.verdicts() if action == "approve"}
        if row.text in approved:
            return row._replace(mark=("✓", "ok"), aside="approved")
        return row._replace(mark=("·", "muted"), aside="dealt with")

    def _summary(self, paid: PaidFor) -> Content:
        steps = [f"{self.key('digest-approve')} approves"] * bool(self._waiting_drafts)
        if len(self._waiting_drafts) < len(paid.entries):
            steps.append(f"{self.key('undo')} undoes")
        if self.workstation.can_connect:
            steps.append(f"{self.key('connect')} connects agents")
        return Content.assemble((str(paid), "bold"), (f" {' · '.join(steps)}", "$muted"))

    def _nothing(self) -> str:
        if self.state.importing:
            return "Still reading your sessions"
        return "No sessions today" if self._chosen == Chosen() else "No sessions here"

    def _next_step(self) -> str:
        if self._last_active:
            day = draw.day(self._last_active, self.state.workspace.clock())
            return f"{self.key('digest-earlier')} goes to the last one: {day}."
        if self._chosen != Chosen():
            return f"{self.key('back')} goes back to today."
        return "Work with an agent, and its day is summed up here."

    @on(Rows.Highlighted, "#digest")
    def _describe(self) -> None:
        row = self._lines.current[1] if self._lines.current else Row("", "")
        self._about.label("Draft" if self._is_on_draft else "About")
        self._about.show(self._explanation(row), row.key)
        self._sources.label(f"Evidence {len(row.sources):,}" if row.sources else "Evidence")
        self._sources.fill(row.sources, keep=row.key == self._described)
        self._described = row.key
        self.set_class(self._is_on_draft, "-on-draft")
        self.set_class("\n" in row.about, "-on-chart")
        self.refresh_bindings()

    def _explanation(self, row: Row) -> RenderableType:
        entry = self._entry()
        if entry and self._is_on_draft:
            return drawing.draft(entry.content, cautions(self.state.workspace, entry))
        parts = [draw.flat(row.text, "bold"), drawing.about(row)]
        if entry:
            advice = f"{self.key('digest-inbox')} opens its draft: "
            parts = [*parts, Text.assemble((advice, "accent"), draw.flat(entry.content.title))]
        # In a narrow terminal there is no room to say the line again.
        return Group(
            *filter(None, parts if self.size.width >= WIDE or not row.about else parts[1:])
        )

    @on(Rows.Highlighted, "#sources")
    def _offer_keys(self) -> None:
        self.refresh_bindings()

    def on_descendant_focus(self) -> None:  # type: ignore[override]
        self.set_class(self._sources.has_focus, "-in-evidence")

    def _draw_line(self, line: Listed, width: int, _: int) -> list[Text]:
        return [drawing.row(line[1], self._aside_width, width - 1)]

    def _draw_source(self, source: Source, width: int, height: int) -> list[Text]:
        return drawing.source(source, width - 1, height)
