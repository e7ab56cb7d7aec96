"""Checking all of a project's lessons in one checkout."""

from typing import NamedTuple

from beacon_adapters.importers import lesson_file, repository
from beacon_adapters.importers.fields import explained
from beacon_index.checkout.citations import Checker, Finding, parse
from beacon_index.model import Content, UserError
from beacon_tui.lessons.exchange.sharing import checkout_of
from beacon_tui.lessons.retrieval.documents import Document, present
from beacon_tui.lessons.retrieval.serving import Asker, checked
from beacon_tui.workspace import Workspace

STATUSES = ("stale", "unchecked", "holds", "uncited")
_SECONDS = 300


class CitationReport(NamedTuple):
    lessons: list[Document]
    """Stale ones first."""
    problems: list[str]
    """Shared files that cannot be read, or whose citations cannot."""


def verify(workspace: Workspace | None, named: str | None) -> CitationReport:
    """The store's live lessons, if there is a store, and the checkout's shared files."""
    asker = Asker.of(named, workspace.lessons if workspace else None)
    stored = workspace.lessons.select(["approved"], asker.scope) if workspace else []
    stored = [lesson for lesson in stored if not lesson.content.personal]
    directory = asker.worktree or asker.project.path
    if not (stored or (directory and checkout_of(directory).is_dir())):
        raise UserError(f"project not found: {named}; give --project its directory.")
    checker, report = Checker(directory, _SECONDS), CitationReport([], [])
    told: dict[tuple[str, str], Document] = {}
    for lesson in stored:
        assert workspace is not None
        row = _row(lesson.content, checked(workspace, lesson, checker))
        report.lessons.append({"id": lesson.memory_id, **row})
        if lesson.link and lesson.link.in_repository and not lesson.has_own_changes:
            told[lesson.link.key, lesson.link.theirs] = report.lessons[-1]
    if directory:
        _add_files(report, directory, checker, told)
    report.lessons.sort(key=lambda row: (STATUSES.index(row["status"]), row["title"]))
    return report


def _add_files(
    report: CitationReport, directory: str, checker: Checker, told: dict[tuple[str, str], Document]
) -> None:
    """`told` has the rows already reported for stored lessons, by file name and version."""
    root = checkout_of(directory)
    try:
        files = repository.lesson_files([root])
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the lessons of {root}: {explained(error)}.") from error
    for key, path in files.items():
        name = path.relative_to(root).as_posix()
        try:
            offer = lesson_file.parse(repository.read(path))
        except (OSError, ValueError) as error:
            report.problems.append(f"{name} is skipped: {explained(error)}.")
            continue
        if offer.is_withdrawn:
            continue
        for citation in offer.content.citations or ():
            try:
                parse(citation)
            except ValueError as error:
                report.problems.append(f"{name}: the citation “{citation[:80]}” {error}.")
        if row := told.get((key, offer.version)):
            row["file"] = name
        else:
            finding = checker.check(offer.content.citations or (), str(root))
            report.lessons.append({"file": name, **_row(offer.content, finding)})


def _row(content: Content, finding: Finding) -> Document:
    applies = (finding.gone, finding.unchecked, content.citations, True)
    return {
        "status": next(status for status, is_so in zip(STATUSES, applies, strict=True) if is_so),
        "title": content.title,
        "citations": content.citations or [],
        **present(gone=finding.gone, moved=finding.moved, unchecked=finding.unchecked),
    }
