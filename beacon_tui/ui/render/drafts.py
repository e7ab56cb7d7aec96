"""An inbox entry as a row of the list, and as the card that a reviewer judges."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from beacon_index.model import Failure, Lesson
from beacon_index.model.text import counted, duration
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.causes.remedy import how_it_worked
from beacon_tui.analysis.drafts.alternatives import advised_example
from beacon_tui.analysis.drafts.drafting import short_error
from beacon_tui.analysis.drafts.known import portable_for
from beacon_tui.analysis.drafts.titles import PLACEHOLDER, shortened
from beacon_tui.analysis.failures.errors import error_line
from beacon_tui.analysis.shell.portable import Portable
from beacon_tui.lessons.review.changes import VERBS
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.ui.render import events, lessons
from beacon_tui.ui.render import text as draw

_LONGEST_LINE = 130
_ROOM_FOR_PROJECT, _ROOM_FOR_DAYS, _WIDEST_ROW = 105, 135, 150
_WHAT_THE_USER_DID = {"correction": "You said", "instruction": "You said", "denial": "Refused"}
_Part = tuple[str, RenderableType]


class Warnings(NamedTuple):
    """What is found out about a draft in the background."""

    cautions: tuple[str, ...] = ()
    similar: Lesson | None = None
    has_other_wording: bool = False
    guard_record: str = ""
    doubt: str = ""
    """The backtest's warning."""
    other_machines: int = 0


def row(entry: Entry, width: int, *, is_marked: bool) -> Text:
    item = entry.item
    is_quiet = entry.later or (item is not None and not item.is_promising)
    title = Text.assemble(
        ("* " * is_marked, "heading"),
        (f"{VERBS[entry.upkeep.kind]} " if entry.upkeep else "", "accent"),
        draw.flat(entry.content.title or "(no title yet)", "muted" if is_quiet else ""),
    )
    signs = Text.assemble(
        ("! " * bool(item and item.cautions and not entry.edited), "warning"),
        ("✎ " * entry.edited, "accent"),
        ("no known fix  " * bool(item and item.is_unsolved and not entry.edited), "muted"),
    )
    if _awaits_confirmation(entry):
        signs.append("to confirm ", "warning")
    elif not (item or entry.upkeep):
        signs.append(draw.flat(shortened(entry.reason.partition(":")[0], 32), "muted"))
    often = counted(item.sessions, "session") if item else ""
    if width < _ROOM_FOR_PROJECT:
        if item and title.cell_len + signs.cell_len + len(often) >= width:
            often = f"×{item.sessions}"
        return draw.spread(title, Text.assemble(signs, (often, "muted")), width)
    if width < _ROOM_FOR_DAYS:
        seen = _column(often.rjust(12), 13)
    else:
        seen = _column(item.seen.partition(",")[0] if item else "", 29)
    where = _column("all projects" if entry.content.personal else entry.project.name, 20)
    # A very wide row keeps its columns near the title, where the eye can follow.
    return draw.spread(title, Text.assemble(signs, seen, " ", where), min(width, _WIDEST_ROW))


def _column(text: str, width: int) -> Text:
    column = draw.plain(text.replace("\n", " "), "muted")
    column.truncate(width, overflow="ellipsis", pad=True)
    return column


def card(
    entry: Entry, found: Warnings, key: Callable[[str], str], *, is_roomy: bool, is_paused: bool
) -> RenderableType:
    """What happened comes before the lesson's text, so that a long text cannot hide it."""
    content, item = entry.content, entry.item
    cautions = _cautions(found)
    happened = [*_happened(entry), *([("Seen", _seen(item, found.other_machines))] if item else [])]
    origin = entry.reason.removesuffix(item.reason).rstrip("; ") if item else entry.reason
    if _awaits_confirmation(entry):
        cautions.insert(0, ("Confirm", draw.flat(origin, "warning")))
    elif origin:
        happened.append(("Source", draw.flat(origin)))
    advice: RenderableType = draw.markdown(content.body)
    if content.body.startswith(PLACEHOLDER):
        ways = f"None yet: {key('edit')} writes it, {key('alternatives')} offers alternatives."
        rest = content.body.removeprefix(PLACEHOLDER)
        advice = Group(Text(ways, "warning"), *[draw.markdown(rest)] * bool(rest.strip()))
    notes = []
    if content.guard:
        notes = [draw.flat(found.guard_record or "…", "muted")]
        notes += [Text(f"Guards are paused; {key('pause-guards')} resumes.", "muted")] * is_paused
    parts = [("Advice", advice), *lessons.reach(content, entry.project.name, *notes)]
    if found.similar:
        said = f"“{found.similar.content.title}”; {key('supersede')} supersedes it."
        cautions.append(("Similar", draw.flat(said, "warning")))
    if found.has_other_wording:
        said = f"An agent proposes other wording; {key('agent-wording')} shows it."
        cautions.append(("Wording", Text(said, "accent")))
    if found.doubt:
        parts.append(
            ("Check", draw.flat(f"{found.doubt}; {key('edit')} has the details.", "muted"))
        )
    groups = (draw.labelled(group) for group in (cautions, happened, parts) if group)
    shown: list[RenderableType] = []
    for group in groups:
        shown += [draw.BLANK, group] if is_roomy else [group]
    if not is_roomy and happened:
        shown.insert(-1, draw.BLANK)
    return Group(lessons.title(content), *shown)


def cautioned(change: RenderableType, found: Warnings) -> RenderableType:
    """A change to a served lesson, under its cautions."""
    return Group(draw.labelled(_cautions(found)), change) if found.cautions else change


def _cautions(found: Warnings) -> list[_Part]:
    return [("Caution", draw.flat(said, "warning")) for said in found.cautions]


def _awaits_confirmation(entry: Entry) -> bool:
    return bool(entry.lesson and entry.lesson.awaits_confirmation)


def _seen(item: Item, other_machines: int) -> Text:
    seconds = 0 if item.best.is_the_users else item.cost[0]
    lost = f" · {duration(seconds * 1000)} lost" * (seconds >= 10)
    elsewhere = f" · also on {counted(other_machines, 'other machine')}" * bool(other_machines)
    return Text.assemble(item.seen.removeprefix("seen "), (lost, "muted"), (elsewhere, "accent"))


def _happened(entry: Entry) -> Iterator[_Part]:
    item = entry.item
    if item is None:
        cited = entry.lesson.evidence[:1] if entry.lesson else []
        if both := events.pair_in([event for one in cited for event in one.events]):
            yield from _pair(both[0].command, error_line(both[0].output), both[1].command)
        return
    failure = advised_example(entry.content, item) if entry.edited else item.best
    portable = portable_for(failure, item)
    failed, worked = _calls(failure, portable)
    if failure.kind == "workflow":
        yield "Worked", _line(portable.text(" && ".join(failure.preparation)))
    elif failure.is_the_users:
        yield _WHAT_THE_USER_DID[failure.kind], _line(portable.text(failure.command))
        yield from [("Then", _line(worked))] * bool(worked)
    else:
        error = item.error if failure is item.best else failure.error
        yield from _pair(failed, short_error(portable.error(error)), worked, how_it_worked(failure))


def _calls(failure: Failure, portable: Portable) -> tuple[str, str]:
    """The step that failed and the one that worked, without the rest of their command lines."""
    if failure.tool:
        before, after = failure.arguments, failure.fix_arguments
        changed = {name for name in {*before, *after} if before.get(name) != after.get(name)}
        failed, worked = (
            " ".join([failure.goal, *_arguments(given, changed, portable)])
            for given in (before, after)
        )
        return failed, worked * bool(failure.fix_event_id)
    fix = failure.fix_command or ""
    failed, worked = failure.part or failure.command, failure.fix_part or fix
    if failed == worked and failure.verdict == "corrected":
        # The difference lies before the step, as a `cd` does.
        failed, worked = ("".join(line.partition(failed)[:2]) for line in (failure.command, fix))
        return (failure.command, fix) if failed == worked else (failed, worked)
    worked = " && ".join([*failure.preparation, worked]) * bool(worked)
    return portable.text(failed), portable.text(worked)


def _arguments(given: Mapping[str, str], changed: set[str], portable: Portable) -> Iterator[str]:
    for name in sorted(given, key=lambda name: name not in changed)[:3]:
        value = portable.text(given[name])
        yield value if name == "path" else f"{name}={shortened(value, 50)}"


def _pair(failed: str, error: str, worked: str, how: str = "") -> Iterator[_Part]:
    before, after = _line(failed), _line(worked)
    if worked:
        draw.mark_changes(before, after, "word.removed", "word.added")
    yield "Failed", draw.hanging(Text("✗", "muted"), before)
    if error:
        yield "Error", draw.hanging(Text(" "), _line(error, "failed"))
    if worked:
        after.append(f"  {how}" * bool(how), "muted")
        yield "Worked", draw.hanging(Text("✓", "ok"), after)
    else:
        yield "Worked", Text("no known fix", "muted")


def _line(text: str, style: str = "") -> Text:
    return draw.flat(shortened(text, _LONGEST_LINE), style)
