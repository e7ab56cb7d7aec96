"""The verdicts that a person can give, and the rules that each must pass."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from beacon_index.lessons import Decision
from beacon_index.model import SECOND, Content, Draft, Evidence, Lesson, Project, UserError
from beacon_index.model.lessons import Provenance, candidate_id, memory_id, new_candidate
from beacon_index.text.hidden import without_hidden
from beacon_index.text.symptoms import symptom
from beacon_tui.analysis.failures.errors import error_line, is_telling
from beacon_tui.lessons import wording
from beacon_tui.lessons.citations.citing import with_citations
from beacon_tui.lessons.exchange import sharing
from beacon_tui.lessons.review import changes
from beacon_tui.lessons.review.changes import can_replace
from beacon_tui.lessons.review.confirming import Judge, last_confirmed
from beacon_tui.lessons.review.queue import Entry, entry_for, evidence_for, queue
from beacon_tui.lessons.review.shown import Shown
from beacon_tui.workspace import Workspace

_MOST_ERRORS = 8
LATER = 20 * 3600 * SECOND


class Review:
    """Each verdict is one transaction, and one step that `undo` takes back."""

    def __init__(self, workspace: Workspace, judge: Judge | None = None) -> None:
        self.workspace, self._judge = workspace, judge or Judge()
        self._store = workspace.lessons
        self._gathered: list[tuple[str, Lesson]] | None = None
        self._shared: list[str] = []
        self.typed: dict[str, Content] = {}
        """The drafts last saved through this review, by entry."""
        self.unwritten: list[str] = []
        """Why the last verdict did not reach a shared lesson's file."""

    @contextmanager
    def together(self) -> Iterator[None]:
        """Verdicts of one kind given inside all succeed or all fail, and one undo reverts them."""
        gathered = self._gathered = []
        try:
            with self._verdict():
                yield
                if gathered:
                    lessons = [lesson for _, lesson in gathered]
                    self._store.record(gathered[0][0], lessons, self.workspace.clock())
        finally:
            self._gathered = None

    def find(self, any_id: str) -> Entry:
        """By the id of a candidate, a memory or an inbox item."""
        if lesson := self._store.find(any_id):
            return entry_for(self.workspace, lesson)
        for entry in queue(self.workspace, everything=True, only=any_id):
            if any_id in (entry.id, candidate_id(entry.id)):
                return entry
        raise UserError(f"candidate not found: {any_id}; `beacon-tui inbox` lists what is waiting.")

    def create(
        self,
        content: Content,
        project: Project,
        evidence: Sequence[Evidence],
        origin: Provenance = "",
    ) -> Lesson:
        with self._store.db.transaction():
            lesson = self.sketch(content, project, evidence)
            if lesson.revision:
                return lesson
            return self._record("create", lesson.model_copy(update={"origin": origin}))

    def sketch(
        self,
        content: Content,
        project: Project,
        evidence: Sequence[Evidence],
        covers: Sequence[str] = (),
    ) -> Lesson:
        """A candidate that is stored only once it is edited or judged.

        The same text and evidence a second time gives the same candidate, unchanged.
        """
        content = self.cleaned(content)
        cited = (f"{e.trace_id}|{','.join(event.id for event in e.events)}" for e in evidence)
        parts = (project.id, content.kind, content.title, content.body, "|".join(cited))
        now = self.workspace.clock()
        lesson = new_candidate(candidate_id(*parts), content, project, now, evidence)
        # The evidence for a failure opens with that failure.
        openings = [cited.events[0] for cited in evidence if covers and cited.events]
        errors = (error_line(event.output) for event in openings if event.outcome != "denied")
        return self._store.find(lesson.id) or _covering(lesson, covers, errors)

    def preview(self, entry: Entry) -> Lesson:
        """The candidate that an inbox item becomes when someone acts on it."""
        evidence = evidence_for(self.workspace.history, entry)
        now = self.workspace.clock()
        lesson = new_candidate(candidate_id(entry.id), entry.content, entry.project, now, evidence)
        lesson.item_id = entry.id
        if entry.item is None:
            return lesson
        lesson.sessions = entry.item.sessions
        return _covering(lesson, sorted(entry.item.keys), entry.item.errors)

    def save_draft(self, entry: Entry, content: Content) -> None:
        redacted = wording.redacted(content, self.workspace.redactor)
        with self._store.db.transaction():
            if entry.lesson and self._store.find(entry.id) is None:
                self._record("create", entry.lesson)
            self._store.save_draft(entry.id, Draft(content=redacted, revision=entry.draft.revision))
        self.typed[entry.id] = redacted

    def approve(
        self,
        entry: Entry,
        content: Content | None = None,
        reason: str = "",
        replacing: str | None = None,
    ) -> Lesson:
        """`replacing` names a lesson that this one supersedes in the same step."""
        is_notice = entry.lesson and entry.lesson.replaces and entry.lesson.withdraws
        content = entry.content if is_notice else self._approvable(content or entry.content)
        with self._verdict():
            lesson = self._current(entry, "approved", "candidate")
            content = content if is_notice else with_citations(content, lesson)
            self._store.discard_draft(entry.id)
            Shown(self._store, entry).forget()
            if self._judge.is_agent and self.workspace.settings.review.hold_unconfirmed:
                return self._record("edit", self._with(lesson, reason, content=content))
            approved = self._with(
                lesson,
                state="approved",
                content=content,
                memory_id=lesson.memory_id or memory_id(lesson.id),
                approved_at=lesson.approved_at if lesson.is_live else self.workspace.clock(),
                reason=reason or (lesson.reason if lesson.is_live else ""),
                guard_hold="",
                superseded_by="",
                closed_at=0,
            )
            changed = self._accept(lesson, content, reason) if lesson.replaces else [approved]
            if replacing and (old := self._live(replacing)).id not in [x.id for x in changed]:
                if not changed[0].is_live:
                    raise UserError("A retirement replaces nothing; approve or reject it.")
                changed.append(self._superseded(old, changed[0], reason))
            return self._record(changes.action_of(lesson), *changed)

    def revise(self, entry: Entry, content: Content, replacing: str | None = None) -> Lesson:
        content = self._approvable(content)
        with self._verdict():
            lesson = self._current(entry, "edited", "approved")
            content = with_citations(content, lesson)
            self._store.discard_draft(entry.id)
            stays_off = lesson.guard_hold == "declined" and content.guard == lesson.content.guard
            hold = "declined" if stays_off else ""
            changed = [self._with(lesson, lesson.reason, content=content, guard_hold=hold)]
            if replacing:
                changed.append(self._superseded(self._live(replacing), changed[0], ""))
            elif content == lesson.content and not lesson.awaits_confirmation:
                return lesson
            return self._record("edit", *changed)

    def reject(self, entry: Entry, reason: str = "") -> Lesson:
        with self._verdict():
            lesson = self._current(entry, "rejected", "candidate")
            return self._record("reject", self._rejected(lesson, reason))

    def postpone(self, entry: Entry) -> Lesson:
        with self._verdict():
            lesson = self._current(entry, "put off", "candidate")
            until = self.workspace.clock() + LATER
            return self._record("later", lesson.model_copy(update={"later_until": until}))

    def retire(self, entry: Entry, reason: str = "") -> Lesson:
        with self._verdict():
            lesson = self._current(entry, "retired", "approved")
            return self._record("retire", self._closed(lesson, "retired", reason))

    def supersede(self, entry: Entry, replacement: str, reason: str = "") -> Lesson:
        """File a candidate or a lesson as replaced by a live lesson."""
        with self._verdict():
            lesson = self._current(entry, "superseded", "candidate", "approved", "rejected")
            return self._record(
                "supersede", self._superseded(lesson, self._live(replacement), reason)
            )

    def undo(self) -> Decision:
        with self._verdict():
            last = self._store.last_undoable()
            if last is None:
                raise UserError("There is nothing to undo.")
            decision, earlier = last
            was_a_change = any(lesson.replaces for lesson in earlier)
            restored = [self._restored(lesson, was_a_change) for lesson in earlier]
            for lesson in restored:
                if lesson.is_shared and decision.action == "approve" and not lesson.is_live:
                    self._take_back_file(lesson)
            self._shared += [lesson.id for lesson in restored if lesson.is_shared]
            self._store.record("undo", restored, self.workspace.clock(), undoes=decision.id)
            return decision

    def cleaned(self, content: Content) -> Content:
        return wording.cleaned(content, self.workspace.redactor)

    def mask_notice(self, *written: object) -> str:
        return wording.mask_notice(self.workspace.redactor, *written)

    def _approvable(self, content: Content) -> Content:
        content = self.cleaned(content)
        if objection := wording.objection(content):
            raise UserError(objection)
        return content

    @contextmanager
    def _verdict(self) -> Iterator[None]:
        """A transaction. After the outermost commits, the files of shared lessons are rewritten."""
        if self._store.db.connection.in_transaction:
            yield
            return
        self._shared = []
        with self._store.db.transaction():
            yield
        self.unwritten = sharing.publish(self.workspace, self._shared) if self._shared else []

    def _accept(self, change: Lesson, content: Content, reason: str) -> list[Lesson]:
        """The served lesson as a change leaves it, those that it supersedes, and the change."""
        subjects = [self._live(lesson.id) for lesson in changes.subjects(self._store, change)]
        changes.check(change, subjects, content)
        served, *others = subjects
        reason = reason or (change.upkeep.why if change.upkeep else "")
        if change.withdraws:
            served = self._closed(served, "retired", reason or change.reason)
            link = change.link and change.link.model_copy(update={"ours": served.version})
            served.link = link or served.link
            return [served, self._spent(change, "")]
        served = self._with(served, reason, **changes.inherited(change, subjects, content))
        if not change.upkeep or content.guard != subjects[0].content.guard:
            served.guard_hold = ""
        superseded = [self._superseded(other, served, reason) for other in others]
        return [served, *superseded, self._spent(change, "accepted")]

    def _spent(self, change: Lesson, reason: str) -> Lesson:
        """What waits for confirmation is the lesson that was changed."""
        return self._closed(change, "retired", reason).model_copy(update={"unconfirmed": False})

    def _rejected(self, lesson: Lesson, reason: str) -> Lesson:
        """Of a lesson that awaits confirmation, only what is unconfirmed is rejected."""
        if lesson.state not in ("candidate", "approved"):
            return self._with(lesson, reason or lesson.reason)
        if lesson.is_live and not lesson.unconfirmed:
            return self._with(lesson, reason, guard_hold="declined")
        overrules = lesson.unconfirmed and not self._judge.is_agent
        if overrules and (before := last_confirmed(self._store, lesson)):
            names = ("state", "content", "errors", "approved_at", "guard_hold", "link")
            return self._with(lesson, reason, **{x: getattr(before, x) for x in names})
        return self._closed(lesson, "rejected", reason)

    def _current(self, entry: Entry, becoming: str, *allowed: str) -> Lesson:
        """The stored lesson, if it is still what the reviewer saw and may take this verdict."""
        lesson = self._store.find(entry.id) or self._record(
            "create", entry.lesson or self.preview(entry)
        )
        title = lesson.content.title
        may_confirm = lesson.awaits_confirmation and not self._judge.is_agent
        if lesson.state not in allowed and not (may_confirm and "candidate" in allowed):
            state = "only a candidate" if lesson.state == "candidate" else f"already {lesson.state}"
            raise UserError(f"“{title}” is {state}, so it cannot be {becoming}.")
        seen = self._store.revisions(lesson.id)[max(entry.draft.revision, 1) - 1].lesson
        if becoming in ("approved", "edited") and seen.content != lesson.content:
            raise ChangedElsewhere(lesson)
        return lesson

    def _live(self, any_id: str) -> Lesson:
        lesson = self._store.get(any_id)
        if not lesson.is_live:
            raise UserError(f"“{lesson.content.title}” is not live; choose an approved lesson.")
        return lesson

    def _superseded(self, old: Lesson, new: Lesson, reason: str) -> Lesson:
        """`new` is live and is not `old`, so no chain can loop or be left without a live end."""
        if old.id == new.id:
            raise UserError("A lesson cannot supersede itself; choose another.")
        as_now = self._store.project_map.as_now
        if not can_replace(new.content, as_now(new.project), old.content, as_now(old.project)):
            raise UserError(
                f"“{new.content.title}” is for {new.scope} and would not reach the agents "
                f"that get “{old.content.title}”; choose a lesson of the same project."
            )
        return self._closed(old, "superseded", reason).model_copy(
            update={"superseded_by": new.memory_id}
        )

    def _restored(self, earlier: Lesson, was_a_change: bool) -> Lesson:
        now = self._store.get(earlier.id)
        # The memory id stays, so that destinations can withdraw it; so do the reviewer's words.
        kept = ["revision", "memory_id", "evidence", "origin", "unshared"]
        decided = self._store.revisions(now.id)[earlier.revision].lesson
        # If the text has changed since the verdict, someone else wrote it, so undo keeps it.
        has_moved_on = decided.content != now.content
        if has_moved_on or not earlier.is_live:
            kept.append("content")
        if has_moved_on:
            kept += ["guard_hold", "unconfirmed"]
        if has_moved_on or not was_a_change:
            kept.append("link")
        return earlier.model_copy(update={name: getattr(now, name) for name in kept})

    def _take_back_file(self, lesson: Lesson) -> None:
        """The user's own lesson is no longer approved. A file that others changed stays."""
        if lesson.origin not in ("repository", "file"):
            with suppress(UserError):
                sharing.unshare(self.workspace, lesson.id)
                lesson.link = None

    def _closed(self, lesson: Lesson, state: str, reason: str) -> Lesson:
        return self._with(lesson, state=state, closed_at=self.workspace.clock(), reason=reason)

    def _with(self, lesson: Lesson, reason: str = "", **fields: Any) -> Lesson:
        reason = self.workspace.redactor.text(without_hidden(reason).strip())
        judged = self._judge.marks(lesson)
        return lesson.model_copy(update={"later_until": 0, "reason": reason, **judged, **fields})

    def _record(self, action: str, *lessons: Lesson) -> Lesson:
        self._shared += [lesson.id for lesson in lessons if lesson.is_shared]
        if self._gathered is not None and action != "create":
            self._gathered += [(action, lesson) for lesson in lessons]
            return lessons[0]
        return self._store.record(action, lessons, self.workspace.clock())[0]


class ChangedElsewhere(UserError):
    """Another editor saved first. `lesson` is their version."""

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(f"“{lesson.content.title}” was edited elsewhere; look at it again.")
        self.lesson = lesson


def _covering(lesson: Lesson, keys: Sequence[str], errors: Iterable[str]) -> Lesson:
    distinct = dict.fromkeys(errors)
    telling = [x for x in distinct if is_telling(x) or symptom(x).is_particular][:_MOST_ERRORS]
    return lesson.model_copy(update={"covers": list(keys), "errors": telling})
