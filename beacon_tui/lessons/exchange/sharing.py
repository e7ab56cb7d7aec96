"""Our side of `.beacon/lessons/`: which checkouts a project has, and writing lessons to them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from beacon_adapters.atomic import write_atomically
from beacon_adapters.importers import repository
from beacon_adapters.importers.fields import explained
from beacon_index.checkout.git import checkout_around
from beacon_index.lessons.stamps import Stamps
from beacon_index.model import Event, Evidence, Lesson, UserError, clip, digest
from beacon_index.model.lessons import Link, Offer
from beacon_tui.lessons.citations.citing import settle
from beacon_tui.workspace import Workspace

_MOST_SESSIONS, _MOST_EVENTS, _MOST_TEXT = 3, 12, 1200
_EVENT_TEXT = ("text", "command", "output", "path", "diff")


def checkout_of(directory: str) -> Path:
    """Unlike a project's path, this is the worktree itself."""
    return checkout_around(Path(directory)) or Path(directory)


def share(
    workspace: Workspace,
    lesson_id: str,
    *,
    here: str = "",
    evidence: bool = False,
    force: bool = False,
) -> Path:
    """Write the lesson's file, in the checkout around `here` if that is its project's."""
    from beacon_adapters.importers import lesson_file

    with workspace.lessons.db.transaction():
        lesson = workspace.lessons.get(lesson_id)
        title = lesson.content.title
        if not lesson.is_live:
            raise UserError(f"“{title}” is not live; only an approved lesson can be shared.")
        if lesson.unconfirmed:
            raise UserError(
                f"“{title}” is unconfirmed; the user can approve it in the inbox first."
            )
        if lesson.content.personal:
            raise UserError(f"“{title}” is personal; change its scope to the project to share it.")
        with _refusals(lesson):
            roots = _roots(workspace, lesson, here)
            if not roots:
                raise ValueError(f"no checkout of {lesson.project.id} is known; run this in one")
            link = lesson.link if lesson.link and lesson.link.in_repository else None
            key = link.key if link else repository.name_for(title, digest(lesson.id, length=8))
            path = repository.lesson_files(roots[:1]).get(key)
            before = _unchanged(path, lesson) if path and not force else b""
            path = path or repository.folder_in(roots[0]) / f"{key}.md"
            offer = lesson.offer
            if evidence:
                local = {str(root): "." for root in (*roots, lesson.project.path) if root}
                offer = _with_evidence(workspace, lesson, local)
            _write(workspace, lesson, key, path, lesson_file.render(offer, before))
            Stamps(workspace.lessons.db).add_checkout(str(roots[0]))
            return path


def unshare(
    workspace: Workspace, lesson_id: str, *, here: str = "", force: bool = False
) -> Path | None:
    """Delete the lesson's file. The lesson stays, as the user's own."""
    with workspace.lessons.db.transaction():
        lesson = workspace.lessons.get(lesson_id)
        if not (lesson.link and lesson.is_shared):
            raise UserError(f"“{lesson.content.title}” is not shared, so it has no file to delete.")
        with _refusals(lesson):
            roots = _roots(workspace, lesson, here)
            paths = (repository.lesson_files([root]).get(lesson.link.key) for root in roots)
            if path := next(filter(None, paths), None):
                if not force:
                    _unchanged(path, lesson)
                path.unlink()
        # The link stays, so that the same file on another branch is still known as this lesson.
        origin = "" if lesson.origin == "repository" else lesson.origin
        workspace.lessons.amend(lesson.id, origin=origin, unshared=True)
        return path


def publish(workspace: Workspace, lesson_ids: Iterable[str]) -> list[str]:
    """Bring shared lessons and their files up to date. Returns why any file was left as it is."""
    settle(workspace)
    problems = []
    for lesson_id in lesson_ids:
        try:
            with workspace.lessons.db.transaction():
                _publish(workspace, workspace.lessons.get(lesson_id))
        except UserError as error:
            problems.append(str(error))
    return problems


def file_of(workspace: Workspace, lesson: Lesson) -> Path | None:
    """None if no checkout has it now."""
    key = lesson.link.key if lesson.link else ""
    return repository.lesson_files(_roots(workspace, lesson)).get(key)


def is_unpublished(lesson: Lesson) -> bool:
    """Whether its file lacks our edits. We never rewrite a lesson that we have not approved."""
    is_ours_to_tell = lesson.is_shared and lesson.approved_at and not lesson.content.personal
    return bool(is_ours_to_tell) and not lesson.unconfirmed and lesson.has_own_changes


def _publish(workspace: Workspace, lesson: Lesson) -> None:
    from beacon_adapters.importers import lesson_file

    if not (lesson.link and is_unpublished(lesson)):
        return
    with _refusals(lesson):
        path = repository.lesson_files(_roots(workspace, lesson)).get(lesson.link.key)
        if path is None:
            return  # It may be on another branch, and is written when it is back.
        before, offer = _unchanged(path, lesson), lesson.offer
        successor = workspace.lessons.find(lesson.superseded_by) if lesson.superseded_by else None
        if successor and successor.is_live and not successor.content.personal:
            if successor.link and successor.is_shared:
                offer.superseded_by = successor.link.key
            elif not (successor.unshared or successor.unconfirmed):
                offer.superseded_by = share(workspace, successor.id, here=str(path.parent)).stem
        _write(workspace, lesson, lesson.link.key, path, lesson_file.render(offer, before))


def _write(workspace: Workspace, lesson: Lesson, key: str, path: Path, data: bytes) -> None:
    from beacon_adapters.importers import lesson_file

    version = lesson_file.parse(data).version
    if not os.path.lexists(path) or repository.read(path) != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    link = Link(key=key, theirs=version, ours=lesson.version, in_repository=True)
    workspace.lessons.amend(lesson.id, link=link, unshared=False)


def _unchanged(path: Path, lesson: Lesson) -> bytes:
    """The file's bytes, unless it says something that the user has not accepted."""
    from beacon_adapters.importers import lesson_file

    data = repository.read(path)
    if lesson_file.parse(data).version not in (lesson.link and lesson.link.theirs, lesson.version):
        raise ValueError(
            f"{path} has another change; accept that in the inbox, or overrule it with "
            f"`beacon-tui memory share --force {lesson.memory_id}`"
        )
    return data


def _roots(workspace: Workspace, lesson: Lesson, here: str = "") -> list[Path]:
    project, seen = lesson.project, sorted(Stamps(workspace.lessons.db).checkouts())
    scope_at = workspace.lessons.project_map.scope_at
    known = filter(None, (here and str(checkout_of(here)), project.path, *seen))
    return [
        Path(root)
        for root in dict.fromkeys(known)
        if Path(root).is_absolute()
        and Path(root).is_dir()
        and project.id in scope_at(root, inherit=False)
    ]


def _with_evidence(workspace: Workspace, lesson: Lesson, local: dict[str, str]) -> Offer:
    """Without times, working directories, or the paths of the checkout and the home directory."""
    local = {**local, str(workspace.places.home.path): "~"}

    def portable(text: str) -> str:
        for path in sorted(local, key=len, reverse=True):
            text = text.replace(path, local[path]) if len(path) > 1 else text
        return clip(workspace.redactor.text(text), _MOST_TEXT)

    def brief(event: Event) -> Event:
        kept = event.model_dump(include={"id", "type", "outcome", "exit_code", "operation", "tool"})
        texts = {name: portable(getattr(event, name)) for name in _EVENT_TEXT}
        return Event.model_validate(kept | texts)

    offer = lesson.offer
    offer.errors = [portable(error) for error in lesson.errors]
    offer.evidence = [
        Evidence(
            trace_id=cited.trace_id,
            summary=portable(cited.summary),
            events=[brief(event) for event in cited.events[:_MOST_EVENTS]],
        )
        for cited in lesson.evidence[:_MOST_SESSIONS]
    ]
    return offer


@contextmanager
def _refusals(lesson: Lesson) -> Iterator[None]:
    lead = f"The file of “{lesson.content.title}” was not changed"
    try:
        yield
    except OSError as error:
        raise UserError(f"{lead}: {error}; check its folder and permissions.") from error
    except ValueError as error:
        raise UserError(f"{lead}: {explained(error)}.") from error
