from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import AsJson, caught_up, print_json

if TYPE_CHECKING:
    from beacon_tui.sessions.digest.scope import Period
    from beacon_tui.workspace import Workspace

_WIDEST = 110
_MOST_ROWS = 12


def digest(
    context: typer.Context,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The first day: 2026-03-01, today or yesterday."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day, included; by default today.")
    ] = None,
    week: Annotated[bool, typer.Option("--week", help="Seven days, up to the last day.")] = False,
    project: Annotated[str, typer.Option(help="A project's directory, id or name.")] = "",
    harness: Annotated[str, typer.Option(help="Only this harness's sessions.")] = "",
    markdown: Annotated[bool, typer.Option("--markdown", help="Write Markdown.")] = False,
    as_json: AsJson = False,
) -> None:
    """Sum up today or other days: work done and unfinished, risks, time lost and lessons."""
    from shutil import get_terminal_size

    from beacon_index.model import UserError
    from beacon_index.model.times import day_of
    from beacon_tui.lessons.review.queue import queue
    from beacon_tui.sessions.digest import formats, report
    from beacon_tui.sessions.digest.mistakes import read_mistakes
    from beacon_tui.sessions.digest.paid_for import paid_for
    from beacon_tui.sessions.digest.scope import Scope
    from beacon_tui.sessions.digest.work import last_active_before, read_work

    if markdown and as_json:
        raise UserError("--markdown and --json are two formats; choose one.")
    if week and since is not None:
        raise UserError("--week and --since both set the first day; choose one.")
    workspace = caught_up(context)
    period = _period(workspace, since, until, week=week)
    scope = Scope(period, _projects(workspace, project), _harness(workspace, harness))
    work, mistakes = read_work(workspace, scope), read_mistakes(workspace, scope)
    is_new = not (project or harness or workspace.lessons.count("approved"))
    paid = paid_for(queue(workspace)) if is_new else None
    if as_json:
        print_json(formats.as_document(work, mistakes, paid))
        return
    title, notes = period.name(day_of(workspace.clock())), []
    sections = report.sections(work, mistakes, _MOST_ROWS)
    if not work.now.sessions:
        last = last_active_before(workspace.history, scope)
        notes.append("No sessions." + f" The last was on {day_of(last)}." * bool(last))
    if paid:
        advice = "`beacon-tui` opens the workstation, where you can approve them."
        sections.append(report.already_paid(paid)._replace(note=f"{paid} {advice}"))
    width = min(get_terminal_size((100, 24)).columns, _WIDEST)
    if markdown:
        print(formats.as_markdown(title, notes, sections))
    else:
        print(formats.as_text(title, notes, sections, width))


def _period(
    workspace: "Workspace", since: str | None, until: str | None, *, week: bool
) -> "Period":
    """With only a last day, it begins where the history does."""
    from beacon_index.model.times import day_of
    from beacon_tui.sessions.digest.scope import Period, read_day

    today = day_of(workspace.clock())
    last = today if until is None else read_day(until, today)
    if since is not None:
        return Period.between(read_day(since, today), last)
    if week or until is None:
        return Period.ending(last, 7 if week else 1)
    days = (day_of(began) for _, _, began, _ in workspace.history.activity() if began)
    return Period(min([last, *days]), last)


def _projects(workspace: "Workspace", named: str) -> frozenset[str]:
    from beacon_index.model import UserError

    if not named:
        return frozenset()
    known = {project for _, project in workspace.history.working_directories()}
    ids = workspace.lessons.project_map.scope(named, known)
    ids |= {project.id for project in known if project.name.lower() == named.lower()}
    if not any(project.id in ids for project in known):
        raise UserError(f"No session is from {named}; `beacon-tui projects list` has the names.")
    return frozenset(ids)


def _harness(workspace: "Workspace", named: str) -> str:
    from beacon_adapters.sources.beacon.names import harness_name
    from beacon_index.model import UserError

    if not named:
        return ""
    known = {trace_id.split(":")[1] for trace_id in workspace.history.sessions()}
    if (name := harness_name(named.lower())) not in known and known:
        raise UserError(f"No session is from {named}; choose from {', '.join(sorted(known))}.")
    return name
