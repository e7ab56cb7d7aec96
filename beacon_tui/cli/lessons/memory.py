import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    Page,
    Query,
    caught_up,
    gathered,
    group,
    open_workspace,
    paged,
    print_json,
    print_row,
    warn,
    warn_of,
)
from beacon_tui.cli.lessons.printing import example_rows, print_list, print_one, print_verdict
from beacon_tui.limits import bounded

if TYPE_CHECKING:
    from beacon_index.model import Lesson, State
    from beacon_tui.lessons.review.queue import Entry
    from beacon_tui.lessons.review.verdicts import Review
    from beacon_tui.workspace import Workspace

_LIMITS = 50, 500  # The default and the maximum.
app = group("Approved lessons, and the candidates for them.")
candidates = group("Create and review candidates.")
app.add_typer(candidates, name="candidates")

Id = Annotated[str, typer.Argument(metavar="ID")]
Project = Annotated[
    str | None, typer.Option(metavar="DIR", help="The project; by default the current directory.")
]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Those of every project.")]
Limit = Annotated[int, typer.Option(help="At most this many, up to 500; 0 means 50.")]
Kind = Annotated[
    Literal["workflow", "correction", "debugging_pattern", "gotcha", "convention"] | None,
    typer.Option(case_sensitive=False, help="The kind of lesson."),
]
Title = Annotated[str, typer.Option(help="An instruction, in a line.")]
Applicability = Annotated[str, typer.Option(help="When it applies.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Repeat it, or use commas.")]
Cited = Annotated[
    list[str] | None,
    typer.Option(
        "--cite",
        help="A path, “PATH: line” or target that it depends on; repeat it. Empty for none.",
    ),
]
Guard = Annotated[
    list[str] | None,
    typer.Option(
        "--guard", help="A shape of call to stop, such as “cat -A”; repeat it. Empty for none."
    ),
]
Harness = Annotated[str | None, typer.Option(help="Only for this harness. Empty for all.")]
Body = Annotated[str, typer.Option(help="What to do, and why.")]
BodyFile = Annotated[Path | None, typer.Option(metavar="FILE", help="The body; - is stdin.")]
Reason = Annotated[str, typer.Option(help="Kept with the decision.")]
Personal = Annotated[bool, typer.Option("--personal", help="For all your projects.")]
# Beacon's scripts pass --project to every command. An id is looked up in all projects.
Ignored = Annotated[str | None, typer.Option("--project", hidden=True)]
_MOST_CITED = 2000


@app.command("list", cls=BeaconCommand)
def list_memories(
    context: typer.Context,
    query: Query = "",
    kind: Kind = None,
    project: Project = None,
    all_projects: AllProjects = False,
    limit: Limit = 25,
    page: Page = 1,
    as_json: AsJson = False,
) -> None:
    """List the lessons that agents are served."""
    workspace = open_workspace(context)
    lessons = _select(workspace, ["approved"], query, kind, project, all_projects)
    print_list(
        _memories(workspace, paged(lessons, page, bounded(limit, *_LIMITS))), as_json, all_projects
    )


@app.command("show", cls=BeaconCommand)
def show_memory(
    context: typer.Context, memory_id: Id, project: Ignored = None, as_json: AsJson = False
) -> None:
    """Show one live lesson."""
    from beacon_index.model import UserError

    workspace = open_workspace(context)
    lesson = workspace.lessons.find(memory_id)
    if lesson is None or not lesson.is_live:
        raise UserError(f"memory not found: {memory_id}; `beacon-tui memory list` has the ids.")
    print_one(_memories(workspace, [lesson])[0], as_json)


@candidates.command("list", cls=BeaconCommand)
def list_candidates(
    context: typer.Context,
    query: Query = "",
    state: Annotated[
        Literal["candidate", "approved", "rejected", "superseded"] | None,
        typer.Option(case_sensitive=False, help="Only those in this state."),
    ] = None,
    kind: Kind = None,
    project: Project = None,
    all_projects: AllProjects = False,
    limit: Limit = 25,
    page: Page = 1,
    as_json: AsJson = False,
) -> None:
    """List candidates in any state. What nobody has acted on yet is in `inbox`."""
    from beacon_index.model.lessons import STATES
    from beacon_tui.lessons.retrieval.documents import beacon_state, candidate_document
    from beacon_tui.lessons.review.queue import entry_for

    workspace = open_workspace(context)
    lessons = _select(workspace, list(STATES), query, kind, project, all_projects)
    lessons = [lesson for lesson in lessons if state in (None, beacon_state(lesson))]
    listed = paged(lessons, page, bounded(limit, *_LIMITS))
    print_list(
        [candidate_document(x, entry_for(workspace, x).content) for x in listed],
        as_json,
        all_projects,
    )


@candidates.command("show", cls=BeaconCommand)
def show_candidate(
    context: typer.Context, candidate_id: Id, project: Ignored = None, as_json: AsJson = False
) -> None:
    """Show a candidate, or the draft for an inbox item."""
    from beacon_index.sqlite.errors import Unwritable
    from beacon_tui.lessons.retrieval.documents import candidate_document
    from beacon_tui.lessons.review.changes import effect_document
    from beacon_tui.lessons.review.shown import Shown
    from beacon_tui.lessons.review.warnings import warnings_document

    review, entry = _find(context, candidate_id)
    store, lesson = review.workspace.lessons, entry.lesson or review.preview(entry)
    document = candidate_document(lesson, entry.content) | effect_document(store, lesson)
    if lesson.state == "candidate" or lesson.awaits_confirmation:
        with suppress(Unwritable):  # Then it cannot be approved either.
            Shown(store, entry).remember()
    print_one(document | warnings_document(review.workspace, entry), as_json, example_rows(entry))


@candidates.command(cls=BeaconCommand)
def create(
    context: typer.Context,
    title: Title = "",
    kind: Kind = None,
    body: Body = "",
    body_file: BodyFile = None,
    applicability: Applicability = "",
    tags: Tags = None,
    cited: Cited = None,
    guards: Guard = None,
    harness: Harness = None,
    trace_id: Annotated[str, typer.Option("--trace", help="The session to cite.")] = "",
    project: Project = None,
    personal: Personal = False,
    as_json: AsJson = False,
) -> None:
    """Propose a lesson. It waits in the inbox until a person approves it."""
    from beacon_index.checkout.projects import absolute
    from beacon_index.model import Content, UserError
    from beacon_tui.lessons.citations.citing import objections
    from beacon_tui.lessons.retrieval.documents import candidate_document
    from beacon_tui.lessons.review.queue import copy_evidence
    from beacon_tui.lessons.review.verdicts import Review

    edits = _edits(title, kind, body, body_file, applicability, tags, cited, personal)
    edits |= _when_given(guards, harness)
    if not {"title", "body"} <= edits.keys():
        raise UserError("A candidate needs a title and a body; give --title and --body.")
    workspace = caught_up(context) if trace_id else open_workspace(context)
    home, evidence = workspace.lessons.project_map.project_at(absolute(project)), []
    if trace_id:
        trace = workspace.history.trace(trace_id)
        lines = workspace.history.lines(trace.id)
        cited = [line.id for line in lines if line.type not in ("token_usage", "session", "other")]
        evidence = [copy_evidence(workspace.history, trace.id, cited[:_MOST_CITED])]
        home = home if project or not trace.cwd else trace.project
    review = Review(workspace)
    content = review.cleaned(Content(**edits))
    if content.citations and (wrong := objections(content.citations, home, evidence)):
        raise UserError(wrong[0])
    lesson = review.create(content, home, evidence)
    _warn_of_masks(review, edits)
    print_verdict(candidate_document(lesson), as_json)


@candidates.command(cls=BeaconCommand)
def approve(
    context: typer.Context,
    candidate_id: Id,
    title: Title = "",
    kind: Kind = None,
    body: Body = "",
    body_file: BodyFile = None,
    applicability: Applicability = "",
    tags: Tags = None,
    cited: Cited = None,
    guards: Guard = None,
    harness: Harness = None,
    personal: Personal = False,
    reason: Reason = "",
    project: Ignored = None,
    as_json: AsJson = False,
) -> None:
    """Approve a candidate or an inbox item, with any edits."""
    from beacon_tui.lessons.retrieval.documents import candidate_document, memory_document
    from beacon_tui.lessons.review.shown import Shown

    edits = _edits(title, kind, body, body_file, applicability, tags, cited, personal)
    edits |= _when_given(guards, harness)
    review, entry = _find(context, candidate_id)
    Shown(review.workspace.lessons, entry).check(edits)
    lesson = review.approve(entry, entry.content.model_copy(update=edits), reason)
    _warn_of_masks(review, edits, reason)
    warn_of(review.unwritten)
    _warn_if_unconfirmed(lesson)
    if as_json:
        print_json({"candidate": candidate_document(lesson), "memory": memory_document(lesson)})
    else:
        print_row(lesson.memory_id or lesson.id, lesson.state, lesson.content.title)


@candidates.command(cls=BeaconCommand)
def reject(
    context: typer.Context,
    candidate_id: Id,
    reason: Reason = "",
    project: Ignored = None,
    as_json: AsJson = False,
) -> None:
    """Reject a candidate or an inbox item."""
    from beacon_tui.lessons.retrieval.documents import candidate_document

    review, entry = _find(context, candidate_id)
    print_verdict(candidate_document(review.reject(entry, reason)), as_json)
    _warn_of_masks(review, reason)


@candidates.command(cls=BeaconCommand)
def supersede(
    context: typer.Context,
    candidate_id: Id,
    replacement: Annotated[
        str, typer.Option(metavar="MEMORY", help="The lesson to serve instead.")
    ],
    reason: Reason = "",
    project: Ignored = None,
    as_json: AsJson = False,
) -> None:
    """File a candidate, and its lesson if it has one, as replaced by a live lesson."""
    from beacon_tui.lessons.retrieval.documents import candidate_document

    review, entry = _find(context, candidate_id)
    print_verdict(candidate_document(review.supersede(entry, replacement, reason)), as_json)
    _warn_of_masks(review, reason)
    warn_of(review.unwritten)


@candidates.command(cls=BeaconCommand)
def merge(
    context: typer.Context, items: Annotated[list[str], typer.Argument(metavar="ITEM...")]
) -> None:
    """Make one inbox item of several that have the same cause."""
    from beacon_tui.lessons.review import causes

    review, _ = _find(context, items[0])
    causes.merge(review.workspace, [review.find(item).item for item in items])
    warn("Merged; `beacon-tui inbox` lists the item.")


@candidates.command(cls=BeaconCommand)
def split(context: typer.Context, item: Annotated[str, typer.Argument(metavar="ITEM")]) -> None:
    """Take back a merge, or split an inbox item by error, or else by command."""
    from beacon_tui.lessons.review import causes

    review, entry = _find(context, item)
    causes.split(review.workspace, entry.item)
    warn("Split; `beacon-tui inbox --all` lists the parts.")


def _find(context: typer.Context, any_id: str) -> "tuple[Review, Entry]":
    from beacon_tui.lessons.review.confirming import Judge
    from beacon_tui.lessons.review.verdicts import Review

    workspace = caught_up(context) if any_id.startswith("item_") else open_workspace(context)
    review = Review(workspace, Judge.at_this_shell())
    return review, review.find(any_id)


def _warn_if_unconfirmed(lesson: "Lesson") -> None:
    if lesson.unconfirmed:
        meanwhile = "served as unconfirmed" if lesson.is_live else "not served"
        warn(f"This is an agent's shell, so it is {meanwhile} until the user confirms it.")


def _warn_of_masks(review: "Review", *written: object) -> None:
    if notice := review.mask_notice(*written):
        warn(notice)


def _select(
    workspace: "Workspace",
    states: "list[State]",
    query: str,
    kind: str | None,
    project: str | None,
    all_projects: bool,
) -> "list[Lesson]":
    from beacon_tui.lessons.retrieval.recall import contains

    store = gathered(workspace, project).lessons
    lessons = store.select(states, None if all_projects else store.project_map.scope(project))
    return [x for x in lessons if kind in (None, x.content.kind) and contains(x, query)]


def _memories(workspace: "Workspace", lessons: "Sequence[Lesson]") -> list[dict[str, Any]]:
    from beacon_tui.lessons.citations.staleness import stale_notes
    from beacon_tui.lessons.retrieval.documents import memory_document, present

    stale = stale_notes(workspace)
    return [memory_document(x) | present(stale=stale.get(x.id)) for x in lessons]


def _edits(
    title: str,
    kind: str | None,
    body: str,
    body_file: Path | None,
    applicability: str,
    tags: list[str] | None,
    cited: list[str] | None,
    personal: bool,
) -> dict[str, Any]:
    """The fields that were given. A blank one is not an edit."""
    from beacon_index.model import UserError
    from beacon_tui.lessons.retrieval.documents import present

    if body and body_file:
        raise UserError("Give --body or --body-file, not both.")
    return ({} if cited is None else {"citations": cited}) | present(
        title=title.strip(),
        kind=kind,
        body=(_read_body(body_file) if body_file else body).strip(),
        applicability=applicability.strip(),
        tags=[tag for tag in tags or () if tag.strip(", ")],
        personal=personal,
    )


def _when_given(guards: list[str] | None, harness: str | None) -> dict[str, Any]:
    from beacon_adapters.sources.beacon.names import harness_name

    edits = {} if guards is None else {"guard": "\n".join(guards)}
    return (
        edits if harness is None else edits | {"harness": harness and harness_name(harness.lower())}
    )


def _read_body(path: Path) -> str:
    from beacon_index.model import UserError
    from beacon_tui.lessons.wording import BODY_LIMIT

    try:
        file = sys.stdin.buffer if str(path) == "-" else path.open("rb")
        with io.TextIOWrapper(file, "utf-8-sig") as text:
            return text.read(BODY_LIMIT * 2)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}; check --body-file.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8; save it again as UTF-8.") from error
