from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    Fleet,
    Machine,
    Page,
    TraceId,
    caught_up,
    group,
    holding,
    open_workspace,
    print_block,
    print_json,
    print_row,
    warn,
    warn_of,
)
from beacon_tui.limits import bounded

if TYPE_CHECKING:
    from beacon_index.model import Line, Trace
    from beacon_index.search.interface import Search, SessionPage
    from beacon_tui.workspace import Workspace

_LIMITS = 500, 2000  # The default and the maximum.
app = group("List, search and show sessions.")

Limit = Annotated[int, typer.Option(help="At most this many, up to 2000; 0 means 500.")]
EventTypes = Annotated[
    str,
    typer.Option("--event-type", metavar="A,B", help="Only these types; error is all that failed."),
]
_QUERY_HELP = (
    'Words, "phrases", -exclusions, and the filters harness: project: file: type: is: since: until:'
)
_LISTS = {
    "command": "failures",
    "hidden": "likely_failures",
    "call": "failed_calls",
    "correction": "corrections",
    "denial": "denials",
    "instruction": "instructions",
}
_ALIASES = {"agent_text": "agent_message", "agent_thinking": "agent_reasoning"}


@app.command("list", cls=BeaconCommand)
def list_traces(
    context: typer.Context,
    query: Annotated[str, typer.Option("--query", "-q", help=_QUERY_HELP)] = "",
    limit: Limit = 100,
    page: Page = 1,
    state: Annotated[str, typer.Option(hidden=True)] = "",
    event_type: Annotated[str, typer.Option(hidden=True)] = "",
    visibility: Annotated[str, typer.Option(hidden=True)] = "",
    machine: Annotated[
        str, typer.Option(metavar="LABEL", help="Only this machine's; this one is local.")
    ] = "",
    fleet: Fleet = False,
    as_json: AsJson = False,
) -> None:
    """List sessions, the most recently active first."""
    from beacon_tui.cli.sessions import shapes
    from beacon_tui.lessons.retrieval.documents import present

    limit, page = bounded(limit, *_LIMITS), max(page, 1)
    filters = present(state=state, visibility=visibility)
    workspace = open_workspace(context) if fleet else caught_up(context)
    labels = ["local", *(one.label for one in workspace.settings.machines)]
    if machine and not fleet and machine.lower() not in map(str.lower, labels):
        warn(f"The settings have no machine {machine}; they have {', '.join(labels)}.")
    matched = _sessions(_index(workspace, fleet), query, limit, (page - 1) * limit, machine)
    _note_metadata(matched.traces, fleet)
    if not filters.items() <= shapes.SHARING.items():
        matched = matched._replace(traces=[], total=0)
    shown = [shapes.summary(trace) for trace in matched.traces]
    if as_json:
        counts = {"total_matched": matched.total, "returned": len(shown), "limit": limit}
        more = page * limit < matched.total
        paging = {"page": page, "truncated": more}
        print_json({"traces": shown, **counts, **paging, **present(filters=filters)})
        return
    for trace in shown:
        updated, title = trace.get("updated_at", ""), trace.get("title", "")
        print_row(
            trace["id"],
            trace["harness"]["name"],
            updated,
            title,
            *filter(None, [trace.get("machine")]),
        )
    if not shown:
        warn("No sessions found.")


@app.command(context_settings={"ignore_unknown_options": True}, cls=BeaconCommand)
def search(
    context: typer.Context,
    pattern: Annotated[str, typer.Argument(metavar="QUERY", help=_QUERY_HELP)],
    result_level: Annotated[
        Literal["trace", "event"],
        typer.Option(case_sensitive=False, help="List sessions, or the events themselves."),
    ] = "trace",
    event_type: EventTypes = "",
    limit: Limit = 100,
    fleet: Fleet = False,
    as_json: AsJson = False,
) -> None:
    """Search prompts, replies, commands, output, diffs and paths."""
    from beacon_tui.cli.sessions import shapes

    limit, types = bounded(limit, *_LIMITS), _types(event_type)
    index = _index(open_workspace(context) if fleet else caught_up(context), fleet)
    rows: list[tuple[str, ...]]
    if result_level == "trace":
        matched = _sessions(index, pattern, limit)
        total, found = matched.total, [shapes.summary(trace) for trace in matched.traces]
        traces = matched.traces
        rows = [(t["id"], t["harness"]["name"], t.get("title", "")) for t in found]
    else:
        hits, total, remarks, matcher, _ = index.page(pattern, limit=limit, types=types)
        for remark in remarks:
            warn(remark)
        owners = index.traces_of(hits)
        traces = list(filter(None, owners))
        found = [
            {
                "trace": shapes.summary(trace),
                "event": shapes.event(hit.event, number),
                "snippet": shapes.cut(matcher.snippet(hit.event), 240),
                "score": round(hit.score, 3),
            }
            for hit, trace, number in zip(hits, owners, index.numbers_of(hits), strict=True)
            if trace
        ]
        rows = [
            (m["trace"]["id"], f"#{m['event']['number']}", m["event"]["type"], m["snippet"])
            for m in found
        ]
    _note_metadata(traces, fleet)
    if as_json:
        counts = {"total_matched": total, "returned": len(found), "limit": limit}
        filters = {"result_level": result_level} | (
            {"event_type": ",".join(types)} if types else {}
        )
        results = {f"{result_level}s": found, "result_level": result_level}
        print_json({**results, **counts, "filters": filters})
        return
    for row, trace in zip(rows, traces, strict=True):
        print_row(*row, *[trace.machine] * fleet)
    if not rows:
        warn("Nothing matches.")


@app.command(cls=BeaconCommand)
def show(
    context: typer.Context,
    trace_id: TraceId,
    offset: Annotated[int, typer.Option(help="Start at this one of the selected events.")] = 1,
    limit: Limit = 100,
    event_type: EventTypes = "",
    around_event: Annotated[int, typer.Option(help="Centre on the event with this number.")] = 0,
    before: Annotated[int, typer.Option(help="Events before --around-event.")] = 3,
    after: Annotated[int, typer.Option(help="Events after --around-event.")] = 3,
    fleet: Fleet = False,
    machine: Machine = "",
    as_json: AsJson = False,
) -> None:
    """Show a session's events."""
    from beacon_index.history.edits import git_commands
    from beacon_tui.analysis.shell.commits import commits_made
    from beacon_tui.cli.sessions import shapes
    from beacon_tui.lessons.retrieval.documents import present

    types, history = _types(event_type), holding(context, trace_id, fleet, machine).history
    trace = history.trace(trace_id)
    lines = history.lines(trace.id)
    numbers = [n for n, line in enumerate(lines, start=1) if not types or _is_of(line, types)]
    start = min(max(offset, 1) - 1, len(numbers))
    end = start + bounded(limit, *_LIMITS)
    if around_event > 0:
        before, after = (count if count > 0 else 3 for count in (before, after))
        start = max(bisect_left(numbers, around_event) - before, 0)
        end = bisect_right(numbers, around_event) + after if types else start + before + 1 + after
    chosen = {lines[number - 1].id: number for number in numbers[start:end]}
    events = [(chosen[e.id], e) for e in history.events(trace.id, chosen) if e.id in chosen]
    findings = {found.event_id: found.kind for found in history.failures(trace.id, kinds=None)}
    commands = [event_id for _, event_id in git_commands(history, [trace.id])]
    commits = commits_made(history.events(trace.id, commands))
    if as_json:
        span = {"total_events": len(numbers), "returned_events": len(events), "offset": start + 1}
        print_json(
            {
                "trace": shapes.summary(trace),
                "events": [shapes.event(e, number, findings.get(e.id, "")) for number, e in events],
                "range": span | present(limit=len(events), around_event=max(around_event, 0)),
                "commits": [
                    present(sha=made.sha, subject=made.subject, event_id=made.event_id)
                    for made in commits
                ],
            }
        )
        return
    print_row(trace.id, trace.title, *[trace.machine] * fleet)
    for made in commits:
        print_row("commit", made.sha, made.subject)
    for number, event in events:
        unusual: list[str] = [] if event.outcome in ("ok", "unknown") else [event.outcome]
        unusual += ["likely failed"] * (findings.get(event.id) == "hidden")
        title = event.action if event.title == event.text else event.line().title
        print_row(f"#{number}", event.type, title, *unusual)
        print_block(event.command or event.text)


@app.command(cls=BeaconCommand)
def failures(
    context: typer.Context,
    trace_id: Annotated[str | None, typer.Argument(metavar="[TRACE]")] = None,
    as_json: AsJson = False,
) -> None:
    """List failed commands, each with its verdict and fix."""
    from beacon_index.model import one_line
    from beacon_tui.cli.sessions import shapes

    history = caught_up(context).history
    found = history.failures(history.trace(trace_id).id if trace_id else None, kinds=None)
    if as_json:
        lists: dict[str, list[object]] = {name: [] for name in _LISTS.values()}
        for failure in found:
            lists[_LISTS[failure.kind]].append(shapes.failure(failure))
        print_json(lists)
        return
    found = [failure for failure in found if failure.kind == "command"]
    for failure in found:
        commands = (one_line(failure.command), one_line(failure.fix_command or ""))
        print_row(failure.trace_id, failure.verdict, *commands)
    if not found:
        warn("No failed commands found.")


def _types(given: str) -> list[str]:
    from beacon_index.model import EVENT_TYPES, UserError

    names = [name.strip().lower() for name in given.split(",") if name.strip()]
    types = [_ALIASES.get(name, name) for name in names]
    if unknown := [name for name in types if name not in EVENT_TYPES]:
        raise UserError(f"{unknown[0]} is not an event type; use {', '.join(EVENT_TYPES)}.")
    # A call and its result are one event here.
    return [*types, "tool_call"] if "tool_result" in types else types


def _is_of(line: "Line", types: list[str]) -> bool:
    return line.type in types or (line.outcome == "failed" and "error" in types)


def _index(workspace: "Workspace", fleet: bool) -> "Search":
    if not fleet:
        return workspace.search
    from beacon_tui.sessions.fleet.index import shared_index

    return shared_index(workspace)


def _note_metadata(traces: "list[Trace]", fleet: bool) -> None:
    if fleet:
        from beacon_tui.sessions.fleet.index import metadata_only

        warn_of(metadata_only(traces))


def _sessions(
    index: "Search", query: str, limit: int, offset: int = 0, machine: str = ""
) -> "SessionPage":
    found = index.sessions(query, limit=limit, offset=offset, machine=machine)
    for remark in found.remarks:
        warn(remark)
    return found
