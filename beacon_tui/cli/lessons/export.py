import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from beacon_tui.cli.common import (
    AsJson,
    DryRun,
    Yes,
    agrees,
    confirm,
    follow_skills,
    open_workspace,
    print_block,
    print_diff,
    print_json,
    warn,
)

if TYPE_CHECKING:
    from beacon_adapters.destinations.files import LessonFile
    from beacon_tui.delivery.export import Exporter
    from beacon_tui.delivery.export_reports import ExportReport

app = typer.Typer()
commands = typer.Typer(rich_markup_mode=None)
app.add_typer(commands, name="export")


@commands.callback(invoke_without_command=True)
def export(
    context: typer.Context,
    dry_run: DryRun = False,
    overwrite: Annotated[
        str,
        typer.Option(metavar="NAME", help="Discard edits made in our part of this destination."),
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Bring every destination up to date with the approved lessons."""
    if context.invoked_subcommand:
        if dry_run or overwrite or as_json:
            raise typer.BadParameter(f"give options after `{context.invoked_subcommand}`")
        return
    import asyncio

    from beacon_tui.delivery.export import Exporter

    workspace = open_workspace(context)
    exporter = Exporter(workspace)
    if overwrite:
        exporter.named(overwrite)
    if not dry_run:
        workspace.lessons.outbox.retry_now()
        for plan in exporter.write_files(overwrite=overwrite):
            if plan.edited and sys.stdin.isatty() and not as_json:
                print_diff(plan.diff)
                if agrees(
                    f"Our part of {plan.edited.name} was edited, or written from another data "
                    "directory. Overwrite it?"
                ):
                    exporter.write_files(overwrite=plan.destination.name)
        asyncio.run(exporter.check_hosted(overwrite=overwrite))
        asyncio.run(exporter.drain(wait=True))
        follow_skills(workspace)
    reports = exporter.reports()
    if as_json:
        print_json({"dry_run": dry_run, "destinations": [_document(one) for one in reports]})
    elif not reports:
        print("No destination is turned on; `beacon-tui export kinds` lists those to add.")
    else:
        for report in reports:
            _print(report, with_diff=dry_run)
    troubled = [report for report in reports if report.trouble]
    for report in troubled:
        warn(f"{report.destination.name}: {report.trouble}")
    if troubled and not dry_run:
        raise typer.Exit(1)


@commands.command()
def kinds(as_json: AsJson = False) -> None:
    """List the kinds of file and server that `export add` takes."""
    from beacon_adapters.destinations.files import KINDS
    from beacon_tui.delivery.servers import server_kinds

    rows: list[dict[str, Any]] = [
        {"kind": name, "label": k.label, "project": bool(k.project), "personal": bool(k.personal)}
        for name, k in KINDS.items()
    ]
    rows += [
        {"kind": name, "label": k.label, "project": True, "personal": True, "settings": [*k.asked]}
        for name, k in server_kinds().items()
    ]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        scopes = " or ".join(f"--{scope}" for scope in ("project", "personal") if row[scope])
        options = f"--set {', '.join(row['settings'])}" if row.get("settings") else scopes
        print(f"{row['kind']:22}{row['label']:25}{options}")


@commands.command()
def add(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="See `export kinds`.")],
    project: Annotated[
        str,
        typer.Option(metavar="DIR", help="The project; for a file, by default the current one."),
    ] = "",
    personal: Annotated[
        bool, typer.Option("--personal", help="Your personal lessons; a file is at home.")
    ] = False,
    name: Annotated[str, typer.Option(help="What to call the destination.")] = "",
    given: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting of a server; repeatable."),
    ] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Keep lessons in a file or on a server, after a preview."""
    import asyncio

    from beacon_index.checkout.projects import absolute
    from beacon_tui.delivery.servers import NewServer, server_kinds

    exporter = _exporter(context)
    new: LessonFile | NewServer
    if (kind := kind.strip().lower()) in server_kinds():
        typed = [_setting(one) for one in given or ()]
        folder = project and absolute(project)
        scope = folder if Path(folder).is_dir() else project
        new = exporter.server_proposal(kind, typed, name, project=scope, personal=personal)
        report, noun = exporter.report_on(new.destination), "server"
        for key, value in () if as_json else new.facts[1:]:
            print_block(f"{key}: {value}", "")
    else:
        if project and personal:
            raise typer.BadParameter("give --project or --personal, not both")
        if given:
            raise typer.BadParameter("--set is for a server; `export kinds` lists them")
        report = exporter.proposal(kind, None if personal else absolute(project), name)
        assert report.plan is not None
        new, noun = report.plan.destination, "file"
    name = report.destination.name
    if not as_json:
        _print(report, with_diff=True)
        if isinstance(new, NewServer):
            for text in new.texts(one.delivery.lesson for one in report.lessons):
                print_block(f"\n{text}", "    ")
    if not dry_run:
        confirm(f"Keep this {noun} up to date from now on?", yes=yes, as_json=as_json)
        exporter.add(new)
        if isinstance(new, NewServer):
            if exporter.account(name) and sys.stdin.isatty():
                asyncio.run(exporter.sign_in(name))
            asyncio.run(exporter.drain(wait=True))
        report = next(one for one in exporter.reports() if one.destination.name == name)
    if as_json:
        print_json(_document(report))
    elif not dry_run:
        print_block(f"Added {name}: {report.summary}.", "")
    if report.trouble:
        warn(report.trouble)
        raise typer.Exit(0 if dry_run else 1)


@commands.command()
def login(context: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Sign in to a server through a browser, and send what it is owed."""
    import asyncio

    exporter = _exporter(context)
    asyncio.run(exporter.sign_in(name))
    asyncio.run(exporter.drain(wait=True))
    report = exporter.report_on(exporter.named(name))
    print_block(f"Signed in to {name}: {report.summary}.", "")
    if report.trouble:
        warn(report.trouble)
        raise typer.Exit(1)


@commands.command()
def remove(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    keep: Annotated[bool, typer.Option("--keep", help="Leave its lessons where they are.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Take our part out even if it was edited.")
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Turn a destination off, and take our lessons out of it."""
    import asyncio

    exporter = _exporter(context)
    plan = exporter.removal(name)
    if plan and not keep:
        print_diff(plan.diff)
    if dry_run:
        return
    confirm(f"Turn it off{'' if keep else ', and take its lessons out'}?", yes=yes)
    asyncio.run(exporter.remove(name, overwrite=overwrite, keep=keep))
    print_block(f"Removed {name}.", "")


def _setting(written: str) -> tuple[str, str]:
    key, sign, value = written.partition("=")
    if not sign:
        raise typer.BadParameter("write --set KEY=VALUE")
    return key, value


def _exporter(context: typer.Context) -> "Exporter":
    from beacon_tui.delivery.export import Exporter

    return Exporter(open_workspace(context))


def _print(report: "ExportReport", *, with_diff: bool) -> None:
    plan = report.plan
    place = plan.changes[0].path if plan and plan.changes else report.scope
    print_block(f"{report.destination.name} ({place}): {report.summary}", "")
    for one in report.lessons:
        if one.state != "delivered":
            reason = f" ({one.reason})" if one.reason not in ("", report.trouble) else ""
            print_block(f"{one.state}: {one.delivery.lesson.content.title}{reason}", "  ")
        if one.stale:
            print_block(f"“{one.delivery.lesson.content.title}” is stale: {one.stale}", "  ! ")
    if plan:
        print_block(plan.warning, "  ! ")
        print_diff(plan.diff if with_diff else "")


def _document(report: "ExportReport") -> dict[str, Any]:
    destination, plan = report.destination, report.plan
    return {
        "name": destination.name,
        "project": destination.project or None,
        "personal": destination.personal,
        "files": [str(change.path) for change in plan.changes] if plan else [],
        "diff": plan.diff if plan else "",
        "edited": bool(plan and plan.edited),
        "error": report.trouble or None,
        "warning": (plan and plan.warning) or None,
        "lessons": [
            {
                "id": one.delivery.lesson.memory_id,
                "title": one.delivery.lesson.content.title,
                "state": one.state,
                "reason": one.reason or None,
                **({"stale": one.stale} if one.stale else {}),
            }
            for one in report.lessons
        ],
    }
