"""Dumps lessons as JSON Lines with their history, and loads lines that need only two keys."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel

from beacon_adapters.importers.fields import ID, content_from, explained, lowered, whole, words
from beacon_adapters.importers.lesson_file import citations_from
from beacon_adapters.sources.kit.fields import mapping, parse_json, text
from beacon_index.checkout.projects import project_at
from beacon_index.model import Draft, Lesson, Project, UserError, parse_time, rfc3339
from beacon_index.model.lessons import STATES, candidate_id, memory_id
from beacon_tui.lessons.citations.citing import settle
from beacon_tui.lessons.retrieval.documents import Document
from beacon_tui.lessons.review.confirming import Judge, hold_back
from beacon_tui.lessons.wording import admitted, cleaned, mask_notice, objection, redacted
from beacon_tui.workspace import Workspace

_TIMES = ("created_at", "updated_at", "approved_at", "closed_at", "later_until")
_BATCH = 1000


@dataclass
class Tally:
    approved: int = 0
    waiting: int = 0
    closed: int = 0
    unchanged: int = 0
    skipped: list[str] = field(default_factory=list)


class _LoggedAction(BaseModel):
    action: Literal["create", "approve", "edit", "reject", "later", "retire", "supersede", "undo"]


class _Step(NamedTuple):
    action: str
    lesson: Lesson


def dump(workspace: Workspace, projects: Collection[str] | None = None) -> Iterator[Document]:
    """Each lesson in every state, least recently changed first."""
    store = workspace.lessons
    with store.db.snapshot():
        drafts = store.drafts()
        for lesson in reversed(store.select(STATES, projects, spent=True)):
            *earlier, latest = store.revisions(lesson.id)
            document = _flat(lesson) | {"action": latest.decision.action}
            document["revisions"] = [
                _flat(one.lesson, "evidence", "project", "id") | {"action": one.decision.action}
                for one in earlier
            ]
            if draft := drafts.get(lesson.item_id or lesson.id):
                document["draft"] = draft.model_dump()
            yield document


def load(
    workspace: Workspace,
    lines: Iterable[bytes],
    project: Project,
    *,
    move: bool,
    approve: bool,
    judge: Judge | None = None,
) -> Tally:
    """Lines that name no project go to `project`; with `move`, all do.

    A lesson that is held already is never overwritten.
    """
    judge = judge or Judge("shell")
    approve &= not (judge.is_agent and workspace.settings.review.hold_unconfirmed)
    loader, tally = _Loader(workspace, project, move, approve, judge), Tally()
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    # In batches, so that agents and other processes get their turn at the store.
    for start in range(0, len(numbered), _BATCH):
        with workspace.lessons.db.transaction():
            for number, line in numbered[start : start + _BATCH]:
                try:
                    lesson = loader.take(_fields(line))
                except (ValueError, UserError) as error:
                    tally.skipped.append(f"Line {number} is skipped: {explained(error)}.")
                    continue
                state = lesson.state if lesson else None
                tally.unchanged += state is None
                tally.approved += state == "approved"
                tally.waiting += state == "candidate"
                tally.closed += state not in (None, "approved", "candidate")
    settle(workspace)
    hold_back(workspace)
    return tally


def _flat(lesson: Lesson, *without: str) -> Document:
    rest = lesson.model_dump(mode="json", exclude_defaults=True, exclude={"content", *without})
    times = {name: rfc3339(rest[name]) for name in _TIMES if name in rest}
    return {**lesson.content.model_dump(exclude_none=True), "state": lesson.state, **rest, **times}


def _fields(line: bytes) -> Document:
    try:
        document = parse_json(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8; save the file again as UTF-8") from None
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object; write each lesson as one, on one line")
    return lowered(document)


class _Loader(NamedTuple):
    workspace: Workspace
    project: Project
    move: bool
    approve: bool
    judge: Judge

    def take(self, fields: Document) -> Lesson | None:
        """Everything is checked before anything is written. None means that nothing changed."""
        store, now = self.workspace.lessons, self.workspace.clock()
        lesson = self._lesson(fields)
        if lesson.is_live and self.approve and (why := objection(lesson.content)):
            raise UserError(why)
        if held := store.find(lesson.id):
            is_waiting = (held.state, held.origin) == ("candidate", "file")
            if self.approve and lesson.is_live and is_waiting and held.content == lesson.content:
                held.decided_in, held.unconfirmed = self.judge.place, False
                return self._write("approve", _approved(held, now), held.revision, now)
            return None
        steps = self._steps(fields, lesson, now)
        draft = Draft.model_validate(fields["draft"]) if "draft" in fields else None
        for revision, (action, step) in enumerate(steps):
            lesson = self._write(action, step, revision, step.updated_at or now)
        if draft:
            content = redacted(draft.content, self.workspace.redactor)
            saved = Draft(content=content, revision=min(draft.revision, lesson.revision))
            store.save_draft(lesson.item_id or lesson.id, saved)
        return lesson

    def _steps(self, fields: Document, lesson: Lesson, now: int) -> list[_Step]:
        store, earlier = self.workspace.lessons, fields.get("revisions") or []
        if not isinstance(earlier, list) or not all(isinstance(one, dict) for one in earlier):
            raise ValueError("`revisions` is not a list of objects; remove it")
        # These ids are unique in the store, so reusing one would delete the lesson that has it.
        for name in ("memory_id", "item_id"):
            if getattr(lesson, name) and store.find(getattr(lesson, name)):
                setattr(lesson, name, "")
        lesson.created_at = lesson.created_at or now
        steps = []
        for one in earlier:
            past = self._read(one, lesson.id, lesson.project)
            past.item_id, past.memory_id = lesson.item_id, past.memory_id and lesson.memory_id
            steps.append(_Step(_LoggedAction.model_validate(one).action, past))
        if "action" in fields:
            steps.append(_Step(_LoggedAction.model_validate(fields).action, lesson))
        else:
            lesson.origin = "file"
            if not lesson.is_live or self.approve:
                steps.append(_Step("approve" if lesson.is_live else "create", lesson))
        if lesson.is_live and self.approve:
            if "action" not in fields:
                lesson.decided_in = self.judge.place
            steps[-1] = _Step(steps[-1].action, _approved(lesson, now))
        elif lesson.is_live:
            waiting = {"state": "candidate", "origin": "file", "approved_at": 0, "updated_at": now}
            waiting |= {"decided_in": "", "unconfirmed": False, "guard_hold": ""}
            steps.append(_Step("create", lesson.model_copy(update=waiting)))
        return steps

    def _lesson(self, fields: Document) -> Lesson:
        project, named = self.project, mapping(fields, "project")
        if named and not self.move:
            project = Project.model_validate(named)
            if project.id.startswith("sha256:"):  # Beacon's own id for it.
                project = project_at(project.path, project.remote_url)
        given = text(fields, "id") if ID.fullmatch(text(fields, "id")) else ""
        own = text(fields, "candidate_id") or given
        lesson = self._read(fields, own, project)
        if lesson.state == "approved" or "action" not in fields:
            whole(lesson.content)
        if not (own.startswith("candidate_") and ID.fullmatch(own)):
            content = lesson.content
            lesson.id = candidate_id(project.id, content.kind, content.title, content.body, "")
        if given != lesson.id and not given.startswith(("candidate_", "item_")):
            lesson.memory_id = lesson.memory_id or given
        return lesson

    def _read(self, fields: Document, lesson_id: str, project: Project) -> Lesson:
        """A line without a `state` is read as an approved lesson."""
        redactor = self.workspace.redactor
        content = content_from(fields)
        content.personal = fields.get("personal") is True
        content.citations = citations_from(fields)
        if notice := mask_notice(redactor, content.model_dump()):
            self.workspace.tell(notice)
        content = cleaned(content, redactor)
        lesson = Lesson.model_validate(
            {
                "proposed": content,
                **fields,
                **{name: parse_time(fields.get(name)) for name in _TIMES},
                "id": lesson_id,
                "state": words(fields, "state").lower() or "approved",
                "project": project,
                "content": content,
            }
        )
        if not all(ID.fullmatch(one) for one in (lesson.memory_id, lesson.item_id) if one):
            raise ValueError("an id holds more than letters, digits, - and _; remove it")
        if lesson.is_live and lesson.replaces:
            raise ValueError(
                "a change to another lesson cannot be approved here; remove `replaces`"
            )
        if lesson.proposed != content:
            lesson.proposed = redacted(lesson.proposed, redactor)
        lesson.evidence = admitted(lesson.evidence, redactor)
        lesson.errors = [redactor.text(error) for error in lesson.errors]
        lesson.reason = redactor.text(lesson.reason)
        return lesson

    def _write(self, action: str, lesson: Lesson, revision: int, at: int) -> Lesson:
        lesson = lesson.model_copy(update={"revision": revision})
        # Whatever the file says of earlier revisions, nobody has confirmed them here.
        if self.judge.is_agent and lesson.is_live:
            lesson.decided_in, lesson.unconfirmed = self.judge.place, True
        if not self.approve:
            lesson.confirmed_revision = 0
        return self.workspace.lessons.record(action, [lesson], at, undoable=False)[0]


def _approved(lesson: Lesson, now: int) -> Lesson:
    changes = {
        "state": "approved",
        "memory_id": lesson.memory_id or memory_id(lesson.id),
        "approved_at": lesson.approved_at or now,
    }
    return lesson.model_copy(update=changes)
