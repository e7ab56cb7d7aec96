"""A digest as sections of lines, each with its evidence. The screen and the command show these."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from beacon_index.grouping import grouped
from beacon_index.history.periods import DatedAction
from beacon_index.model import Failure, Trace
from beacon_index.model.text import amount, counted, duration
from beacon_index.model.times import day_of, local
from beacon_tui.analysis import endings
from beacon_tui.analysis.lenses.layout import in_full
from beacon_tui.analysis.lenses.risks import LABELS, ROUTINE, Risk
from beacon_tui.analysis.shell.writes import relative
from beacon_tui.lessons.impact.outcomes import Chart
from beacon_tui.sessions.digest.mistakes import Cause, Effect, Mistakes
from beacon_tui.sessions.digest.paid_for import PaidFor
from beacon_tui.sessions.digest.scope import day_name
from beacon_tui.sessions.digest.work import Spend, Work, dollars_of, tokens_of, unpriced_tokens

_CHART_CELLS = 24
_ENDINGS = {
    endings.FAILING_CHECK: ("✗", "failed", "failing check"),
    endings.QUESTION: ("?", "warning", "asked you"),
    endings.INTERRUPTED: ("…", "muted", "interrupted"),
}
_STATES = {
    "approved": ("✓", "ok", "has a lesson"),
    "none": ("○", "warning", "no lesson"),
    "declined": ("·", "muted", "turned down"),
}


class Source(NamedTuple):
    """One piece of evidence. With no `event_id`, it is the session as a whole."""

    at: int
    trace: Trace | None
    event_id: str
    text: str
    figure: str = ""


class Row(NamedTuple):
    """`mark` is a glyph and its style. `about` explains it."""

    key: str
    text: str
    figure: str = ""
    aside: str = ""
    about: str = ""
    sources: Sequence[Source] = ()
    mark: tuple[str, str] = (" ", "")
    cause_keys: frozenset[str] = frozenset()
    """They tell which inbox item it is, since one failure can have two causes."""
    is_unfinished: bool = False
    is_part: bool = False
    """It belongs to the row above, and is indented."""
    is_quoted: bool = False
    """Its text is from a transcript or a lesson."""


class Section(NamedTuple):
    title: str
    rows: list[Row]
    note: str = ""


def sections(work: Work, mistakes: Mistakes | None, most: int = 5) -> list[Section]:
    """Without `mistakes` the last two are left out. Long lists are cut after `most` rows."""
    found = [_done(work), _unfinished(work, most), _risks(work)] if work.now.sessions else []
    if mistakes and work.now.sessions:
        found.append(_time(mistakes, most))
    if mistakes and (work.now.sessions or mistakes.stops or mistakes.deliveries):
        found.append(_lessons(mistakes))
    return found


def already_paid(paid: PaidFor) -> Section:
    rows = []
    for entry in paid.entries:
        assert entry.item is not None
        item, content = entry.item, entry.content
        sources = _failures(item.occurrences, item.known_traces)
        figures = _lost(item.cost[0]), counted(item.sessions, "session")
        row = Row(entry.id, content.title, *figures, "", sources, _STATES["none"][:2])
        rows.append(row._replace(cause_keys=item.keys, is_quoted=True))
    return Section("Your whole history has already paid for these lessons", rows)


def when(moment: int, *, with_day: bool = True) -> str:
    return f"{day_name(day_of(moment))} " * with_day + f"{local(moment):%H:%M}"


def _done(work: Work) -> Section:
    now, before, traces = work.now, work.before, work.traces
    left = len(work.unreviewed)

    def count(name: str, sources: list[Source], earlier: int, about: str) -> Row:
        return Row(name, name, f"{len(sources):,}", f"was {earlier:,}", about, sources)

    sessions = [
        Source(at, traces[name], "", traces[name].title, "reviewed" * (name in work.reviewed))
        for name, at in now.sessions.items()
    ]
    commits = [_source(one, traces, one.subject, one.name[:7]) for one in reversed(now.commits)]
    files = [
        _source(edits[-1], traces, path, counted(len(edits), "edit"))
        for (_, path), edits in sorted(now.files.items(), key=lambda one: -len(one[1]))
    ]
    places = Counter(traces[name].project.name for name in now.sessions).most_common()
    where = ", ".join(f"{count:,} in {name}" for name, count in places)
    rows = [
        count("Sessions", sessions, len(before.sessions), f"{where}. {left:,} not yet reviewed."),
        count("Commits", commits, len(before.commits), "An amended commit counts once."),
        count("Files changed", files, len(before.files), "The most often edited come first."),
    ]
    if now.spends:
        earlier = before.by_model()
        rows.append(_spent("Tokens", now.spends, before.spends, work))
        for model, spends in now.by_model().items():
            row = _spent(model or "model not recorded", spends, earlier.get(model, []), work)
            rows.append(row._replace(is_part=True, is_quoted=True))
    return Section(f"What the agents did, beside {work.scope.period.name_of_previous}", rows)


def _spent(name: str, spends: Sequence[Spend], earlier: Sequence[Spend], work: Work) -> Row:
    unpriced = unpriced_tokens(spends)
    cached = sum(spend.usage.cache_read_input_tokens or 0 for spend in spends)
    output = sum(spend.usage.output_tokens or 0 for spend in spends)
    about = f"{amount(cached)} were read from the cache, and {amount(output)} were output."
    if unpriced:
        about += f" {amount(unpriced)} have no cost: add [prices] to the settings."
    sessions = grouped((spend.trace_id, spend) for spend in spends)
    sources = [
        Source(work.now.sessions.get(key, 0), trace, "", trace.title, _spending(own))
        for key, own in sorted(sessions.items(), key=lambda one: -tokens_of(one[1]))
        for trace in [work.traces[key]]
    ]
    return Row(
        f"model {name}", name, _spending(spends), f"was {_spending(earlier)}", about, sources
    )


def _spending(spends: Sequence[Spend]) -> str:
    """A plus follows a cost that leaves some tokens out."""
    tokens, dollars = amount(tokens_of(spends)), dollars_of(spends)
    if dollars is None:
        return tokens
    return f"{tokens} {in_full('cost_usd', dollars)}{'+' * bool(unpriced_tokens(spends))}"


def _unfinished(work: Work, most: int) -> Section:
    rows = []
    for ending in sorted(work.unfinished, key=lambda one: one.trace_id in work.reviewed):
        trace, (glyph, style, why) = work.traces[ending.trace_id], _ENDINGS[ending.name]
        is_reviewed = trace.id in work.reviewed
        at = "reviewed" if is_reviewed else when(ending.at, with_day=work.scope.period.days > 1)
        source = _source(ending, work.traces, ending.subject)
        mark = glyph, "muted" if is_reviewed else style
        rows.append(
            Row(trace.id, trace.title, why, at, ending.subject, [source], mark, is_unfinished=True)
        )
    return _listed("Left unfinished", len(rows), rows, "session", most)


def _risks(work: Work) -> Section:
    found = grouped((risk.name, risk) for risk in reversed(work.now.risks))
    rows = [
        Row(
            f"risk {name}",
            label[0].upper() + label[1:],
            counted(len(risks), "time"),
            f"in {counted(len({risk.trace_id for risk in risks}), 'session')}",
            Risk(name, "").reason,
            [_source(risk, work.traces, risk.subject) for risk in risks],
            ("·", "muted") if name in ROUTINE else ("!", "warning"),
        )
        for name, label in LABELS.items()
        if (risks := found.get(name))
    ]
    title = f"Risky actions · {len(work.now.risks):,}" if rows else "Risky actions"
    return Section(title, rows or [Row("no risks", "None", mark=("✓", "ok"))])


def _time(mistakes: Mistakes, most: int) -> Section:
    rows = [_cause(cause, mistakes.traces) for cause in mistakes.causes]
    without = sum(cause.state == "none" for cause in mistakes.causes)
    total = f"{_lost(mistakes.seconds)} on {counted(len(rows), 'cause')}"
    return _listed(
        "Where the time went", f"{total}, {without:,} with no lesson", rows, "cause", most
    )


def _cause(cause: Cause, traces: Mapping[str, Trace]) -> Row:
    glyph, style, state = _STATES[cause.state]
    met = f"{counted(len(cause.failures), 'failure')} in {counted(cause.sessions, 'session')}"
    cost = f", costing {amount(cause.tokens)} tokens" * bool(cause.tokens)
    return Row(
        f"cause {cause.item.id}",
        cause.title,
        _lost(cause.seconds),
        state,
        f"{met}{cost}. Time runs from each failure to its fix, and overlaps count once in the "
        "total.",
        _failures(cause.failures, traces),
        (glyph, style),
        cause_keys=cause.item.keys,
    )


def _lessons(mistakes: Mistakes) -> Section:
    def effects(name: str, found: Sequence[Effect], about: str, aside: str = "") -> Row:
        sources = [
            Source(x.at, x.trace, x.event_id, x.lesson.content.title, "run anyway" * x.overridden)
            for x in reversed(found)
        ]
        lessons = counted(len({effect.lesson.id for effect in found}), "lesson")
        return Row(name, name, f"{len(found):,}", aside or lessons * bool(found), about, sources)

    overridden = sum(stop.overridden for stop in mistakes.stops)
    rows = [
        effects(
            "Calls stopped",
            mistakes.stops,
            "A guard stopped the call before it ran, and gave the agent its lesson.",
            f"{overridden:,} run anyway" * bool(overridden),
        ),
        effects(
            "Lessons given",
            mistakes.deliveries,
            "By a hook or over MCP. What agents read in instruction files is not seen.",
        ),
        effects(
            "Repeats that got through",
            mistakes.got_through,
            "A session made a mistake after its lesson was approved.",
        ),
        _weekly(mistakes),
    ]
    return Section("What lessons did", rows)


def _weekly(mistakes: Mistakes) -> Row:
    weeks = mistakes.weeks
    counts = [len(week.repeats) for week in weeks]
    most = max(*counts, 1)
    chart = [
        f"{day_name(week.monday):>6} {count:>4,} {'▇' * -(-count * _CHART_CELLS // most)}"
        + f" {week.stops:,} stopped" * bool(week.stops)
        for week, count in zip(weeks, counts, strict=True)
    ]
    about = "Mistakes that an earlier session had made already, by week."
    return Row(
        "weeks",
        f"Repeats in each of {len(weeks)} weeks",
        Chart(weeks[0].monday, 7, {"repeats": counts}).bars("repeats"),
        f"latest: {counts[-1]:,}",
        "\n".join([about, *chart]),
        _failures((one for week in weeks for one in week.repeats), mistakes.traces),
    )


def _listed(title: str, total: object, rows: list[Row], noun: str, most: int) -> Section:
    """Rows of quoted text. Beyond the first few, one row stands for the rest."""
    if not rows:
        return Section(title, [Row(f"no {noun}", "Nothing", mark=("✓", "ok"))])
    shown = [row._replace(is_quoted=True) for row in rows]
    if len(rest := rows[most:]) > 1:
        sources = [row.sources[0]._replace(text=row.text, figure=row.figure) for row in rest]
        more = Row(f"more {noun}", f"and {len(rest):,} more", sources=sources)
        shown = [*shown[:most], more]
    return Section(f"{title} · {total}", shown)


def _source(
    action: DatedAction, traces: Mapping[str, Trace], text: str, figure: str = ""
) -> Source:
    return Source(action.at, traces[action.trace_id], action.event_id, text, figure)


def _failures(failures: Iterable[Failure], traces: Mapping[str, Trace]) -> list[Source]:
    sources = []
    for failure in sorted(failures, key=lambda failure: -failure.timestamp):
        trace, path = traces[failure.trace_id], failure.arguments.get("path")
        call = f"{failure.tool} {relative(path, trace.cwd)}" if path else failure.part
        lost = _lost(failure.seconds) if failure.seconds else ""
        sources.append(
            Source(failure.timestamp, trace, failure.event_id, call or failure.command, lost)
        )
    return sources


def _lost(seconds: int) -> str:
    return duration(seconds * 1000) if seconds >= 10 else f"{seconds}s"
