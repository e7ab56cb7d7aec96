from collections import Counter

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    open_workspace,
    print_block,
    print_json,
    print_row,
    warn_of,
)
from beacon_tui.cli.lessons.memory import Project

app = typer.Typer()


@app.command("verify", cls=BeaconCommand)
def verify_lessons(
    context: typer.Context, project: Project = None, as_json: AsJson = False
) -> None:
    """Check what a project's lessons cite. Exits 1 if one is stale or a shared file is broken."""
    from beacon_tui.lessons.citations.verifying import STATUSES, verify

    # In CI there are only the shared files, and no data directory is made for them.
    has_store = (context.obj.places().data / "lessons.db").exists()
    lessons, problems = verify(open_workspace(context) if has_store else None, project)
    counted = Counter(lesson["status"] for lesson in lessons)
    if as_json:
        counts = {status: counted[status] for status in STATUSES}
        print_json({"lessons": lessons, "counts": counts, "problems": problems})
    else:
        for lesson in lessons:
            notes = [f"`{citation}` is gone." for citation in lesson.get("gone", ())]
            notes += [*lesson.get("moved", ()), *lesson.get("unchecked", ())]
            if notes:
                print_row(lesson["status"], lesson.get("file") or lesson["id"], lesson["title"])
                print_block("\n".join(notes))
        words = {"holds": "whole", "uncited": "without citations"}
        tally = [f"{counted[one]:,} {words.get(one, one)}" for one in STATUSES if counted[one]]
        print(f"Lessons: {', '.join(tally) or 'none in this project'}.")
    warn_of(problems)
    if counted["stale"] or problems:
        raise typer.Exit(1)
