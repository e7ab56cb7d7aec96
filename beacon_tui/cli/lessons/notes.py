from typing import Annotated

import typer

from beacon_tui.cli.common import AsJson, caught_up, print_json, print_row, warn, warn_of

app = typer.Typer()


@app.command("import")
def import_(
    context: typer.Context,
    harnesses: Annotated[
        list[str] | None,
        typer.Argument(metavar="[HARNESS]...", help="claude, codex, openclaw or hermes; else all."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what is new.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put the notes that harnesses keep for themselves in the inbox."""
    from beacon_tui.ingest.exclusions import exclusions_of
    from beacon_tui.lessons.exchange.notes import import_notes
    from beacon_tui.lessons.retrieval.documents import content_document, present

    workspace = caught_up(context)
    is_excluded = exclusions_of(workspace).covers
    report = import_notes(workspace, harnesses or (), is_excluded=is_excluded, dry_run=dry_run)
    warn_of(report.problems)
    if as_json:
        notes = [
            {
                "id": note.id,
                "status": note.status,
                "harness": note.harness,
                "path": str(note.path),
                "project": present(**note.project.model_dump()),
                **content_document(note.content),
            }
            for note in report.notes
        ]
        count = len(report.news)
        print_json(
            {"dry_run": dry_run, "imported": count, "notes": notes, "skipped": report.problems}
        )
        return
    for note in report.news:
        scope = "personal" if note.content.personal else note.project.name
        print_row(note.id, note.status, note.harness, scope, note.content.title)
    warn(report.summary(dry_run=dry_run))
