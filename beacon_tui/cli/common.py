"""What all commands share: the global options, the workspace, and output."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from beacon_index.text.visible import visible
from beacon_tui.results import answers

if TYPE_CHECKING:
    from beacon_tui.workspace import Places, Workspace

T = TypeVar("T")
_MOST_WARNINGS = 20
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

AsJson = Annotated[bool, typer.Option("--json", help="Write JSON, and nothing else, to stdout.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree without being asked.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and stop.")]
TraceId = Annotated[str, typer.Argument(metavar="TRACE")]
Page = Annotated[int, typer.Option(help="Which page, from 1.")]
Query = Annotated[str, typer.Option("--query", "-q", help="Only those with all these words.")]
Fleet = Annotated[bool, typer.Option("--fleet", help="Read everyone's, from the shared index.")]
Machine = Annotated[
    str, typer.Option(metavar="LABEL", help="With --fleet, the copy that this machine sent.")
]


@dataclass(frozen=True)
class Options:
    home: Path | None
    data_dir: Path | None
    log_path: Path | None
    config: Path | None

    def places(self) -> "Places":
        from beacon_tui.workspace import Places

        return Places.choose(self.home, self.data_dir, self.log_path, self.config)


def _use_log(context: typer.Context, path: Path | None) -> None:
    if path:
        context.obj = replace(context.obj, log_path=path)


_beacon_flags = typer.Typer(add_completion=False)


@_beacon_flags.command()
def _declare(
    log_path: Annotated[
        Path | None, typer.Option(callback=_use_log, hidden=True, expose_value=False)
    ] = None,
    user: Annotated[bool, typer.Option("--user", hidden=True, expose_value=False)] = False,
    system: Annotated[bool, typer.Option("--system", hidden=True, expose_value=False)] = False,
) -> None:
    """--user and --system are accepted and ignored, since both logs are read."""


@cache
def _beacon_parameters() -> list[Any]:
    return typer.main.get_command(_beacon_flags).params


class BeaconCommand(TyperCommand):
    """Also takes the flags that Beacon's users give after every command."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _beacon_parameters()


def group(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, no_args_is_help=True, rich_markup_mode=None)


def open_workspace(context: typer.Context) -> "Workspace":
    from beacon_tui.workspace import Workspace

    options: Options = context.obj
    workspace = context.with_resource(Workspace(options.places()))
    context.with_resource(_files_following(workspace))
    if workspace.settings.review.hold_unconfirmed:
        from beacon_tui.lessons.review.confirming import hold_back

        hold_back(workspace)
    return workspace


@contextmanager
def _files_following(workspace: "Workspace") -> Iterator[None]:
    """If the command changed any lesson, update files and skills (not servers) as it ends."""
    before = workspace.lessons.revision
    yield
    if workspace.lessons.revision != before:
        follow_skills(workspace)
        if workspace.settings.export.files:
            from beacon_tui.delivery.export import Exporter

            for plan in Exporter(workspace).write_files():
                if plan.trouble:
                    warn(f"{plan.destination.name}: {plan.trouble}")


def follow_skills(workspace: "Workspace") -> None:
    from beacon_tui.delivery.skills import Skills

    for skill in Skills(workspace).follow():
        warn(skill.error)


def caught_up(context: typer.Context) -> "Workspace":
    """Open the workspace and read new sessions, unless another process is ingesting."""
    from beacon_tui.ingest.ingestor import Ingestor
    from beacon_tui.ingest.inspect import problems

    workspace = open_workspace(context)
    before = problems(workspace.history).all
    Ingestor(workspace).catch_up()
    for problem in problems(workspace.history).all:
        if problem not in before:
            warn(problem)
    return workspace


def offer_again(workspace: "Workspace", answer: str | dict[str, Any], *changes: int) -> None:
    """Let the next run repeat this answer, up to the first moment at which the clock `changes` it.

    Only if every source was looked at and had nothing new. A plug-in's may be more than files.
    """
    from beacon_adapters import plugins
    from beacon_adapters.sources.kit.source import Source
    from beacon_index.model import SECOND
    from beacon_tui.ingest.retention import next_expiry

    has_plugins = any(plugins.load(plugins.SOURCES, Source))
    if workspace.was_current and not (workspace.notices or has_plugins):
        moments = (*changes, *next_expiry(workspace))
        answers.offer(answer, min(moments, default=math.inf) / SECOND)


def holding(context: typer.Context, trace_id: str, fleet: bool, machine: str) -> "Workspace":
    """The user's own workspace or, for --fleet, a temporary one with just that session."""
    if not fleet:
        return caught_up(context)
    from beacon_tui.sessions.fleet.index import shared_index
    from beacon_tui.sessions.fleet.opening import teammate_workspace

    own = open_workspace(context)
    session = shared_index(own).session(trace_id, machine)
    warn_of(session.remarks)
    return context.with_resource(teammate_workspace(own.places, session))


def gathered(workspace: "Workspace", directory: str | None = None) -> "Workspace":
    """Import new lessons from repositories and Beacon, and return the workspace."""
    from beacon_tui.lessons.exchange.gather import gather

    warn_of(gather(workspace, directory))
    return workspace


def confirm(question: str, *, yes: bool, as_json: bool = False) -> None:
    """Returns only if the user has agreed. With --json, there is no preview to agree to."""
    from beacon_index.model import UserError

    if yes:
        return
    if as_json or not sys.stdin.isatty():
        raise UserError("Nothing was changed; read it with --dry-run, then agree with --yes.")
    if not agrees(question):
        raise UserError("Nothing was changed.")


def agrees(question: str) -> bool:
    """Ask about an optional step. Without a terminal, the answer is no."""
    if not sys.stdin.isatty():
        return False
    sys.stdout.flush()
    print(f"{visible(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_row(*cells: object) -> None:
    print("\t".join(visible(" ".join(str(cell).split())) for cell in cells))


def print_block(text: str, indent: str = "    ") -> None:
    for line in visible(text).splitlines():
        print(f"{indent}{line}")


def print_diff(diff: str, *, names: bool = True) -> None:
    """In colour on a terminal. Without `names`, the two lines that name the file are left out."""
    for line in visible(diff.expandtabs(4)).splitlines()[0 if names else 2 :]:
        typer.secho(line, fg=_DIFF_COLOURS.get(line[:1]))


def warn(message: object) -> None:
    answers.note_warning(text := visible(str(message)))
    print(text, file=sys.stderr)


def warn_none_found(all_projects: bool) -> None:
    warn("None found." if all_projects else "None found; --all-projects looks beyond this project.")


def warn_of(problems: list[str]) -> None:
    for problem in problems[:_MOST_WARNINGS]:
        warn(problem)
    if rest := problems[_MOST_WARNINGS:]:
        warn(f"… and {len(rest):,} more.")


def paged(items: list[T], page: int, limit: int) -> list[T]:
    start = (max(page, 1) - 1) * limit
    return items[start : start + limit]
