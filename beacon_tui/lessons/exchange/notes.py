"""What harnesses have noted for themselves, taken in as candidates when the user asks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from beacon_adapters.importers import notes
from beacon_adapters.importers.fields import explained
from beacon_adapters.sources.beacon.names import harness_name
from beacon_index.checkout.projects import project_at
from beacon_index.model import Content, Lesson, Project, UserError, digest
from beacon_index.model.lessons import STATES, Offer, candidate_id
from beacon_index.model.text import counted
from beacon_index.text.words import words_as_spelled
from beacon_tui.lessons.exchange.arrivals import Incoming, receive
from beacon_tui.lessons.wording import cleaned
from beacon_tui.workspace import Workspace

_NO_PROJECT = Project(id="personal")
_LONGEST_SLUG = 200


class Imported(NamedTuple):
    harness: str
    path: Path
    id: str
    project: Project
    content: Content
    status: Literal["new", "changed", "known"]


class NotesReport(NamedTuple):
    notes: list[Imported]
    problems: list[str]

    @property
    def news(self) -> list[Imported]:
        return [note for note in self.notes if note.status != "known"]

    def summary(self, *, dry_run: bool = False) -> str:
        if not (self.notes or self.problems):
            return "Found no notes."
        count, verb = len(self.news), "Would import" if dry_run else "Imported"
        parts = [f"{verb} {counted(count, 'note')} for review"]
        parts += [f"{known:,} already known"] if (known := len(self.notes) - count) else []
        parts += [f"{len(self.problems):,} skipped"] if self.problems else []
        return "; ".join(parts) + "."


def import_notes(
    workspace: Workspace,
    harnesses: Sequence[str] = (),
    *,
    is_excluded: Callable[[Project, str], bool] = lambda project, directory: False,
    dry_run: bool = False,
) -> NotesReport:
    """Of these harnesses, or of all. A note that its harness later drops stays here."""
    names = [_named(harness) for harness in harnesses] or list(notes.NOTEBOOKS)
    importer = _Importer(workspace, is_excluded)
    with workspace.lessons.db.transaction():
        importer.remember(workspace.lessons.select(STATES))
        for harness in dict.fromkeys(names):
            importer.take(harness, dry_run=dry_run)
    return importer.report


def _named(harness: str) -> str:
    name = harness_name(harness.strip().lower())
    name = next((known for known in notes.NOTEBOOKS if name.startswith(known)), name)
    if name not in notes.NOTEBOOKS:
        raise UserError(f"No notes are known for “{harness}”; use {', '.join(notes.NOTEBOOKS)}.")
    return name


class _Importer:
    def __init__(self, workspace: Workspace, is_excluded: Callable[[Project, str], bool]) -> None:
        self._workspace, self._store = workspace, workspace.lessons
        self._projects, self._is_excluded = _Projects(workspace), is_excluded
        self._said: set[tuple[str, str]] = set()
        self.report = NotesReport([], [])

    def remember(self, lessons: Sequence[Lesson]) -> None:
        """A renamed note, or a harness's copy of a lesson that it was given, is nothing new."""
        for lesson in lessons:
            for text in (lesson.content, lesson.proposed):
                for said in (text.body, f"{text.title} {text.applicability} {text.body}"):
                    self._note(said, lesson.project, personal=text.personal)

    def take(self, harness: str, *, dry_run: bool) -> None:
        notebook = notes.NOTEBOOKS[harness]
        found, problems = notes.read(notebook, self._workspace.places.home)
        offers, held = dict[str, Offer](), dict[str, Lesson]()
        for path, note in found:
            try:
                project = self._projects.of(note)
                content = cleaned(note.content, self._workspace.redactor)
            except UserError as error:
                problems.append(f"{path} is skipped: {explained(error)}.")
                continue
            if self._is_excluded(project, note.directory):
                continue
            key = candidate_id(harness, project.id, note.name or _fingerprint(content.body))
            lesson, offer = self._store.find(key), Offer(content=content, project=project)
            status: Literal["new", "changed", "known"] = "known"
            is_said = (_scope(project, content.personal), _fingerprint(content.body)) in self._said
            if not (is_said or key in offers or (lesson and not _follows(lesson, offer))):
                status, offers[key] = "changed" if lesson else "new", offer
                held |= {key: lesson} if lesson else {}
                self._note(content.body, project, personal=content.personal)
            self.report.notes.append(Imported(harness, path, key, project, content, status))
        self.report.problems.extend(dict.fromkeys(problems))
        if not dry_run:
            ids = {key: key for key in offers}
            own = Incoming(notebook.origin, offers, held, ids, trusted=False, sets_scope=True)
            receive(self._workspace, own)

    def _note(self, text: str, project: Project, *, personal: bool) -> None:
        fingerprint = _fingerprint(text)
        self._said |= {("", fingerprint), (project.id, fingerprint)}
        if personal:
            self._said |= {(known.id, fingerprint) for known in self._projects.known}


def _follows(lesson: Lesson, offer: Offer) -> bool:
    """Whether the note has changed and needs review again. A rejected note never does."""
    is_open = lesson.state in ("candidate", "approved") and not lesson.is_shared
    return is_open and lesson.link is not None and lesson.link.theirs != offer.version


def _scope(project: Project, personal: bool) -> str:
    return "" if personal else project.id


def _fingerprint(text: str) -> str:
    return digest(*words_as_spelled(text))


class _Projects:
    def __init__(self, workspace: Workspace) -> None:
        self._home = workspace.places.home.path
        self._at = {project.path: project for project in workspace.lessons.projects()}
        for cwd, project in workspace.history.working_directories():
            self._at |= {cwd: project, project.path: project}
        self._at.pop("", None)
        self._by_slug = {notes.slug_of(directory): one for directory, one in self._at.items()}
        self._spelled = cache(self._find_spelled)
        self.known = set(self._at.values())

    def of(self, note: notes.Note) -> Project:
        if directory := note.directory:
            directory = f"{self._home}{directory[1:]}" if directory[0] == "~" else directory
            return self._at.get(directory) or project_at(directory)
        project = self._spelled(note.slug) if note.slug else None
        if project is None and not note.content.personal:
            raise UserError("no session or folder here tells its project; run Claude Code there")
        return project or _NO_PROJECT

    def _find_spelled(self, slug: str) -> Project | None:
        if project := self._by_slug.get(slug):
            return project
        if len(slug) > _LONGEST_SLUG:  # It is cut there, and ends in a hash.
            start = slug[:_LONGEST_SLUG]
            found = {one for name, one in self._by_slug.items() if name.startswith(start)}
        else:
            found = {project_at(str(path)) for path in _folders(Path(self._home.anchor), slug)}
        return found.pop() if len(found) == 1 else None


def _folders(under: Path, slug: str) -> list[Path]:
    """The folders that Claude Code would spell so."""
    found = []
    with suppress(OSError):
        for child in under.iterdir():
            spelled = notes.slug_of(str(child))
            if f"{slug}-".startswith(f"{spelled}-") and child.is_dir():
                found += [child] if spelled == slug else _folders(child, slug)
    return found
