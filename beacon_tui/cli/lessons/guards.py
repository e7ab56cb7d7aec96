import typer

from beacon_tui.cli.common import AsJson, group, open_workspace, print_json, print_row, warn

app = group("List the calls that lessons stop, or pause all guards.")


@app.command("list")
def list_guards(context: typer.Context, as_json: AsJson = False) -> None:
    """List each guard, with how often it stopped a call and how often the agent insisted."""
    from beacon_tui.lessons.impact.stops import are_paused, stop_counts

    workspace = open_workspace(context)
    guarded = [lesson for lesson in workspace.lessons.select(["approved"]) if lesson.content.guard]
    rows = [
        {"id": x.memory_id, "title": x.content.title, "guard": x.content.guard}
        | ({} if x.active_guard else {"off": True})
        | stop_counts(workspace.lessons.records.stops(x.id))
        for x in guarded
    ]
    if as_json:
        print_json({"paused": are_paused(workspace), "guards": rows})
        return
    for row in rows:
        shapes = "; ".join(str(row["guard"]).splitlines())
        record = f"stopped {row['stops']}, ran anyway {row['overridden']}"
        print_row(row["id"], shapes, "off: you have not approved it" if "off" in row else record)
    if are_paused(workspace):
        warn("Guards are paused; `beacon-tui guards resume` turns them on.")
    elif not rows:
        warn("No lesson has a guard yet; approve a draft that has one.")


@app.command()
def pause(context: typer.Context) -> None:
    """Let every call run. Lessons are still given."""
    from beacon_tui.lessons.impact.stops import set_paused

    warn(set_paused(open_workspace(context), True))


@app.command()
def resume(context: typer.Context) -> None:
    """Turn guards on again."""
    from beacon_tui.lessons.impact.stops import set_paused

    warn(set_paused(open_workspace(context), False))
