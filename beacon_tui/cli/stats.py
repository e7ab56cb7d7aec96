from typing import TYPE_CHECKING, Annotated, Any

import typer

from beacon_tui.cli.common import AsJson, BeaconCommand, caught_up, print_block, print_json, warn

if TYPE_CHECKING:
    from beacon_index.model import Lesson
    from beacon_tui.lessons.impact.worth import Worth
    from beacon_tui.workspace import Workspace

app = typer.Typer()


@app.command("stats", cls=BeaconCommand)
def stats(
    context: typer.Context,
    lesson_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="One lesson, with its story.")
    ] = None,
    project: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The project; by default the current directory."),
    ] = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="Those of every project.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what later sessions did with each lesson."""

    workspace = caught_up(context)
    if lesson_id is not None:
        _of_lesson(workspace, lesson_id, as_json)
        return
    projects = None if all_projects else workspace.lessons.project_map.scope(project)
    lessons = workspace.lessons.select(["approved"], projects)
    _of_projects(workspace, lessons, as_json)
    if not lessons and not as_json:
        elsewhere = workspace.lessons.count("approved")
        advice = "--all-projects shows the others" if elsewhere else "approve one in the inbox"
        warn(f"No lesson is served here; {advice}.")


def _of_lesson(workspace: "Workspace", lesson_id: str, as_json: bool) -> None:
    from beacon_index.model import one_line, rfc3339
    from beacon_tui.lessons.impact import worth_report as report
    from beacon_tui.lessons.impact.story import tell
    from beacon_tui.lessons.impact.worth import ImpactLedger

    store, ledger, now = workspace.lessons, ImpactLedger(workspace), workspace.clock()
    lesson = store.get(lesson_id.strip())
    _, worth, moments, exports = tell(workspace, ledger, lesson)
    if as_json:
        document = report.lesson_document(
            lesson, worth, ledger.records.stale(), {lesson.id: exports}, now
        )
        told = [moment._asdict() | {"at": rfc3339(moment.at)} for moment in moments]
        print_json(document | {"story": told})
        return
    print_block(one_line(lesson.content.title), "")
    _print_summary(worth, now, lesson.approved_at)
    print_block(report.unseen(exports), "  ")
    print()
    for moment in moments:
        when = rfc3339(moment.at)[:16].replace("T", " ") + "Z" if moment.at else "undated"
        parts = [f"{when:17}", f"{moment.what:12}", one_line(moment.detail, 100), moment.trace_id]
        print_block("  ".join(parts).rstrip(), "  ")


def _of_projects(workspace: "Workspace", lessons: list["Lesson"], as_json: bool) -> None:
    from beacon_index.model.text import counted, one_line
    from beacon_tui.lessons.impact import worth_report as report
    from beacon_tui.lessons.impact.worth import ImpactLedger, Worth

    ledger, now = ImpactLedger(workspace), workspace.clock()
    stale, exports = ledger.records.stale(), ledger.records.exports()
    documents: list[dict[str, Any]] = []
    for name, group in report.by_project((x, ledger.worth(x)) for x in lessons).items():
        total = Worth.total(worth for _, worth in group)
        if as_json:
            each = [report.lesson_document(*one, stale, exports, now) for one in group]
            documents.append({"project": name, **report.document(total, now), "lessons": each})
            continue
        print_block(f"{one_line(name)}: {counted(len(group), 'lesson')}", "")
        _print_summary(total, now)
        for lesson, worth in group:
            notes = [report.in_brief(worth), *["stale"] * (lesson.id in stale)]
            notes += ["exported, where its use is not seen"] * (lesson.id in exports)
            print()
            print_block(f"{one_line(lesson.content.title)}\n  {lesson.memory_id}", "  ")
            print_block(" · ".join(notes))
        print()
    if as_json:
        print_json({"projects": documents})


def _print_summary(worth: "Worth", now: int, approved_at: int = 0) -> None:
    from beacon_tui.lessons.impact import worth_report as report

    print_block(report.in_brief(worth), "  ")
    for label, text in (*report.chart_rows(worth, now, approved_at), *report.recovery_rows(worth)):
        print_block(f"{label:12}{text}", "  ")
