import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from textual import on
from textual.suggester import Suggester
from textual.widgets import Input

from beacon_index.history import History
from beacon_index.model import Event, Trace, UserError
from beacon_index.model.text import counted
from beacon_tui.sessions import blame as blaming
from beacon_tui.sessions.checkout import completed, name_and_lines, parse_target
from beacon_tui.sessions.file_names import files_like, known_files
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.events import event_in_full
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.widgets.rows import Rows

_INVITATION = "Type part of a file's name, FILE:LINE or a commit's hash."
_CONFIDENCE = {"high": ("●", "ok"), "medium": ("◐", "warning"), "low": ("○", "muted")}
_GUTTER = 18


class Row(NamedTuple):
    """A line of the file. With no `number`, a commit or another session that edited the file."""

    key: str
    heading: str
    text: str
    number: int = 0
    source: tuple[Trace, Event] | None = None
    claim: blaming.Claim | None = None
    continues: bool = False
    completion: str = ""
    """Set if the row is a file that the user may mean."""


class Answer(NamedTuple):
    target: str
    rows: list[Row] = []
    summary: str = ""
    found: blaming.Blame | None = None


class _Paths(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        return completed(value)


class BlameScreen(Finder[None]):
    PURPOSE = (
        "The session that wrote each line of a file, matched by content: "
        f"● high, ◐ medium or ○ low confidence. {_INVITATION}"
    )
    BINDINGS = [
        bind(
            "open", "enter", "open the file, or the event", "choose", footer="open", priority=True
        ),
        bind("blame-next", "tab", "next edit", "edit(1)", footer=True, priority=True),
        bind("blame-previous", "shift+tab", "previous edit", "edit(-1)", priority=True),
        bind("blame-read-on", "shift+down", "scroll the story", "read(3)", footer=True),
        bind("blame-read-back", "shift+up", "scroll the story back", "read(-3)"),
    ]

    def __init__(self, target: str = "") -> None:
        field = Input(
            target,
            placeholder="FILE[:LINE]",
            select_on_focus=False,
            suggester=_Paths(use_cache=False, case_sensitive=True),
        )
        rows = Rows(lambda row: row.key, self._draw_row, id="lines", heading=lambda r: r.heading)
        super().__init__("Blame", rows, field)
        self._answer = Answer("")
        rows.placeholder = ""
        self._revision = 0
        self._files = self._files_when_asked()

    def on_mount(self) -> None:
        self.state.changed.subscribe(self, self._history_changed)
        self._look_up()

    def action_choose(self) -> None:
        row: Row | None = self.rows.current
        if self.field.value != self._answer.target or row is None:
            return
        if row.completion:
            self.field.value = row.completion
            self.field.action_end()
            return
        if row.source is None:
            self.tell("No recorded edit wrote this line.")
            return
        trace, event = row.source
        self.dismiss()
        self.app.call_later(self.workstation.open_event, trace.id, event.id)

    def action_edit(self, step: int) -> None:
        rows = self.rows
        starts = [at for at, row in enumerate(rows.items) if row.source and not row.continues]
        ahead = [at for at in starts if (at - rows.index) * step > 0] or starts
        if ahead:
            rows.select(rows.items[ahead[0 if step > 0 else -1]].key, centre=True)

    def action_read(self, lines: int) -> None:
        self.preview.scroll_relative(y=lines, animate=False)

    def _history_changed(self, _: None) -> None:
        if self.state.workspace.history.revision != self._revision:
            self._files = self._files_when_asked()
            self._look_up()

    def _files_when_asked(self) -> Callable[[], list[str]]:
        return cache(partial(known_files, self.state.workspace.history))

    @on(Input.Changed)
    def _look_up(self) -> None:
        history, target = self.state.workspace.history, self.field.value
        self._revision = history.revision
        self.load("blame", partial(_answer, history, target, self._files), self._show)

    def _show(self, answer: Answer) -> None:
        is_same = answer.target == self._answer.target and bool(self.rows.moved)
        self._answer, rows = answer, self.rows
        rows.placeholder = draw.flat(answer.summary).plain
        name = answer.found.checkout.names[0] if answer.found else "Files"
        rows.label(
            name, "still indexing" if self.state.importing else answer.summary * bool(answer.rows)
        )
        rows.fill(answer.rows, keep=is_same)
        if answer.found and not is_same:
            asked = parse_target(answer.target).lines
            first = next((row.key for row in answer.rows if row.claim), "")
            rows.select(str(asked[0]) if asked else first, centre=True)
            rows.moved = False

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        row: Row | None = self.rows.current
        found, workspace = self._answer.found, self.state.workspace

        def read() -> RenderableType:
            if row is None or row.source is None:
                is_line = row is not None and not row.completion
                return Text("No recorded edit wrote this line." * is_line, "muted")
            stories = blaming.Stories(workspace.history, found.checkout if found else None)
            rivals = found.rivals(row.claim, [row.number]) if found and row.claim else []
            trace, event = row.source
            part = blaming.own_part(found.checkout, trace, event, row.claim) if found else event
            story = stories.of(trace, event)
            return Group(*_story(row, trace, part, story, rivals, workspace.clock()))

        def show(story: RenderableType) -> None:
            self.preview.label(row.source[0].title if row and row.source else "Session")
            self.preview.show(story, row and row.source and row.source[1].id)

        self.load("blame story", read, show, exclusive=True)

    def _draw_row(self, row: Row, width: int, _: int) -> list[Text]:
        if row.completion:
            # The end of a path says the most.
            folder, slash, name = row.text.rpartition("/")
            return [Text.assemble(draw.flat(name), "  ", draw.flat(folder or slash, "muted"))]
        gutter = Text()
        if row.source:
            trace, event = row.source
            mark, ink = _CONFIDENCE[row.claim.confidence] if row.claim else ("·", "muted")
            day = f"{draw.local(event.timestamp):%d %b}" if event.timestamp else ""
            who = draw.plain(f"{draw.harness(trace.harness)[:8]:8} {day}", "muted")
            gutter = Text("│", ink) if row.continues else Text.assemble((f"{mark} ", ink), who)
        gutter.truncate(_GUTTER - 1, pad=True)
        found = self._answer.found
        if not (row.number and found):
            return [Text.assemble(gutter, " ", draw.flat(row.text))]
        code = draw.code(row.text[:width], f"file{found.checkout.path.suffix or '.txt'}")
        return [Text.assemble(gutter, (f"{row.number:>5} ", "muted"), code)]


def _answer(history: History, target: str, files: Callable[[], list[str]]) -> Answer:
    if not target.strip():
        return Answer(target, summary=_INVITATION)
    try:
        if blaming.names_a_commit(target):
            return Answer(target, list(_commit_rows(history, target)))
        name, lines = name_and_lines(target)
        meant = [] if os.path.isfile(parse_target(target).path) else files_like(name, files())  # noqa: PTH113
        if meant[1:] and name not in meant:
            rows = [Row(path, "", path, completion=path + lines) for path in meant]
            return Answer(target, rows, counted(len(rows), "file"))
        # The whole file is shown, with the cursor on the line that was asked for.
        found = blaming.blame(history, meant[0] + lines if len(meant) == 1 else target)
    except UserError as error:
        return Answer(target, summary=str(error))
    found.asked = None
    return Answer(target, list(_file_rows(found)), found.summary, found)


def _commit_rows(history: History, sha: str) -> Iterator[Row]:
    for trace, commit in blaming.sessions_that_committed(history, sha):
        if event := history.event(trace.id, commit.event_id):
            yield Row(f"{trace.id} {event.id}", "", commit.subject, source=(trace, event))


def _file_rows(found: blaming.Blame) -> Iterator[Row]:
    above = None
    for number, line in enumerate(found.checkout.lines or (), 1):
        claim = found.best(number)
        this = claim and (claim.ref, claim.confidence)
        source = claim and (claim.trace, claim.event)
        yield Row(str(number), "", line, number, source, claim, continues=this == above)
        above = this
    for trace, event in found.others():
        yield Row(trace.id, "Other sessions that edited the file", trace.title, 0, (trace, event))


def _story(
    row: Row, trace: Trace, event: Event, story: blaming.Story, rivals: list[Trace], now: int
) -> Iterator[RenderableType]:
    if row.claim:
        mark, ink = _CONFIDENCE[row.claim.confidence]
        yield Text.assemble(
            (f"{mark} {row.claim.confidence} confidence", ink), f": {row.claim.reason}"
        )
    when = f"{draw.day(event.timestamp, now)} {draw.clock(event.timestamp)}"
    also = f" · also written by {counted(len(rivals), 'other session')}" if rivals else ""
    yield draw.flat(f"{draw.harness(trace.harness)} · {trace.project.name} · {when}{also}", "muted")
    if commit := story.commit:
        label = "commit" if story.commit_is_confirmed else "next commit"
        yield draw.flat(f"{label} {commit.sha} {commit.subject}", "tool")
    told = {
        "Earlier prompt": story.earlier_prompt,
        "Prompt": story.prompt or "not recorded",
        "Reasoning": story.reasoning,
        "The agent said": story.said,
    }
    for title, text in told.items():
        if text:
            yield from (draw.section(title), draw.markdown(draw.abridged(text, 16)))
    yield from (draw.section("Event"), event_in_full(event, 200, trace.cwd))
