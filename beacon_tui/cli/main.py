import io
import os
import signal
import sqlite3
import sys
import time
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli import backup, connect, doctor, forward, hook, projects, scrub, serve, stats
from beacon_tui.cli.common import (
    AsJson,
    Options,
    caught_up,
    offer_again,
    open_workspace,
    warn,
    warn_of,
)
from beacon_tui.cli.lessons import (
    drafting,
    evaluations,
    export,
    guards,
    inbox,
    memory,
    notes,
    recall,
    skills,
    team,
    verify,
)
from beacon_tui.cli.repair import mending
from beacon_tui.cli.sessions import blame, digest, history, lenses, share, traces
from beacon_tui.results.answers import totals_text

if TYPE_CHECKING:
    from beacon_tui.workspace import Workspace

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
traces.app.add_typer(history.app)
traces.app.add_typer(lenses.app)
memory.app.add_typer(recall.app)
memory.candidates.add_typer(drafting.under_candidates)
memory.app.add_typer(team.app)
memory.app.add_typer(skills.app, name="skills")
memory.app.add_typer(evaluations.app, name="evaluations")
memory.app.add_typer(verify.app)
memory.app.add_typer(stats.app)
memory.app.add_typer(notes.app)
app.add_typer(traces.app, name="traces")
app.add_typer(memory.app, name="memory")
app.add_typer(guards.app, name="guards")
app.add_typer(projects.app, name="projects")
app.add_typer(forward.app, name="forward")
app.add_typer(serve.app, name="mcp")
app.add_typer(backup.app)
app.add_typer(connect.app)
app.add_typer(export.app)
app.add_typer(hook.app)
app.command()(doctor.doctor)
app.command()(scrub.scrub)
app.command()(inbox.inbox)
app.command()(digest.digest)
app.command()(share.resume)
traces.app.command()(share.export)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"beacon-tui {version('beacon-tui')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def workstation(
    context: typer.Context,
    home: Annotated[
        Path | None,
        typer.Option(
            envvar="BEACON_TUI_SOURCE_HOME",
            metavar="DIR",
            help="Read this folder as the home directory, and nothing outside it.",
        ),
    ] = None,
    data_dir: Annotated[
        Path | None,
        typer.Option(
            envvar="BEACON_TUI_DATA_DIR", metavar="DIR", help="Keep history and lessons here."
        ),
    ] = None,
    log_path: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read this Beacon log.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(envvar="BEACON_TUI_CONFIG", metavar="FILE", help="Use this settings file."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn from coding agents' sessions. With no command, opens the workstation."""
    context.obj = Options(home, data_dir, log_path, config)
    if context.invoked_subcommand not in ("demo", "open"):
        context.with_resource(mending(context.obj))
    if context.invoked_subcommand is None:
        _need_terminal()
        from beacon_tui.ui.app import run_workstation

        if run_workstation(open_workspace(context)) == "demo":
            _run_demo()


@app.command()
def demo() -> None:
    """Open the workstation on a sample, in a temporary directory."""
    _need_terminal()
    _run_demo()


@app.command("open")
def open_paths(
    context: typer.Context, paths: Annotated[list[Path], typer.Argument(metavar="PATH...")]
) -> None:
    """Open the workstation on session files, logs or folders. Your history is left alone."""
    from beacon_tui.ingest.discovery import opened_workspace

    _clean_up_if_hung_up()
    with opened_workspace(context.obj.places(), paths) as workspace:
        _need_terminal()
        from beacon_tui.ui.app import run_workstation

        run_workstation(workspace)


@app.command("blame")
def blame_file(
    context: typer.Context,
    target: Annotated[
        str, typer.Argument(metavar="FILE[:LINE]", help="Or FILE:FIRST-LAST, or a commit's hash.")
    ],
    in_workstation: Annotated[
        bool, typer.Option("--open", help="Show it in the workstation.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the sessions whose edits produced a file or a line, and what led to them."""
    if as_json or not in_workstation:
        blame.report(caught_up(context).history, target, as_json=as_json)
        return
    _need_terminal()
    from beacon_tui.ui.app import run_workstation
    from beacon_tui.ui.screens.sessions.blame import BlameScreen

    if run_workstation(open_workspace(context), opening=lambda: BlameScreen(target)) == "demo":
        _run_demo()


@app.command()
def sync(
    context: typer.Context,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep tailing and delivering lessons until stopped.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Read what is new in every source, and print the totals."""
    from beacon_tui.ingest.ingestor import Ingestor
    from beacon_tui.lessons.exchange.gather import gather

    started = time.monotonic()
    workspace = open_workspace(context)
    ingestor = Ingestor(workspace)
    for log in (log for log in workspace.places.home.logs if not log.exists()):
        warn(f"{log} does not exist; it will be read if it appears.")
    if not ingestor.wait_until_current():
        warn("Another beacon-tui process is ingesting; these totals are as far as it has got.")
    warn_of(problems := gather(workspace))
    _print_totals(workspace, started, as_json=as_json)
    if watch:
        _watch(workspace, set(problems), started, as_json=as_json)


def _watch(workspace: "Workspace", told: set[str], started: float, *, as_json: bool) -> None:
    """Run the background jobs. Warn once of each problem, and print the totals as they change."""
    from beacon_tui.scheduler import IngestNews, News, Scheduler

    queue: SimpleQueue[News] = SimpleQueue()
    scheduler, revision = Scheduler(workspace, queue.put), workspace.history.revision
    try:
        scheduler.start()
        while True:
            try:
                # A Ctrl+C that lands just before a wait is only noticed when the wait ends.
                news = queue.get(timeout=0.5)
            except Empty:
                continue
            warn_of([problem for problem in dict.fromkeys(news.problems) if problem not in told])
            told.update(news.problems)
            is_settled = isinstance(news, IngestNews) and news.status.role != "importing"
            if is_settled and workspace.history.revision != revision:
                revision = workspace.history.revision
                _print_totals(workspace, started, as_json=as_json, explain=False)
    finally:
        scheduler.stop()


def _print_totals(
    workspace: "Workspace", started: float, *, as_json: bool, explain: bool = True
) -> None:
    from beacon_tui.ingest.inspect import problems

    found = problems(workspace.history)
    for problem in found.all if explain else ():
        warn(problem)
    trace_count, events = workspace.history.totals()
    totals = {"traces": trace_count, "events": events, "skipped": found.skipped, "seconds": 0}
    totals |= {"unknown": found.unknown, "unreadable": len(found.unreadable)}
    print(totals_text(totals, started, as_json=as_json), flush=True)
    offer_again(workspace, totals)


def _need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        warn("The workstation needs a terminal; in a script, use `beacon-tui inbox --json`.")
        raise typer.Exit(1)


def _clean_up_if_hung_up() -> None:
    """Delete the temporary history even if the terminal closes before the workstation starts."""
    if os.name == "posix":
        signal.signal(signal.SIGHUP, lambda *_: sys.exit(1))


def _run_demo() -> None:
    from beacon_tui.demo import demo_workspace
    from beacon_tui.ui.app import run_workstation

    _clean_up_if_hung_up()
    with demo_workspace() as workspace:
        run_workstation(workspace, demo=True)


def _usage_error(message: str) -> str:
    sentence = (
        " ".join(message.replace("Value error, ", "").split())
        .replace(". Did you", "; did you")
        .rstrip(".")
    )
    return sentence if sentence.endswith("?") else f"{sentence}; try --help."


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = app(prog_name="beacon-tui", standalone_mode=False)
        sys.stdout.flush()
        sys.exit(status)
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)
    except OSError as error:
        # Python flushes stdout again on its way out, and would report the same failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            warn(f"A file cannot be used ({error}); check its folder, space and permissions.")
    except typer.TyperException as error:
        message = error.format_message()
        warn(message if message.startswith("Usage:") else _usage_error(message))
    except sqlite3.Error as error:
        from beacon_index.sqlite.errors import StorageError

        unexplained = f"The data directory cannot be used ({error}); run `beacon-tui doctor`."
        warn(error if isinstance(error, StorageError) else unexplained)
    except Exception as error:
        from beacon_index.model import UserError

        if not isinstance(error, UserError):
            raise
        warn(error)
    sys.exit(1)
