"""Lessons that were written elsewhere, and their later changes, on the way to the inbox.

Each source gives its current versions. A lesson's `Link` records the version last taken, so
taking the same offers twice changes nothing. Nothing done here is a step that `undo` takes back.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from beacon_adapters.importers.fields import explained
from beacon_index.model import Content, Lesson, UserError, clip, one_line
from beacon_index.model.lessons import (
    ORIGINS,
    Link,
    Offer,
    Provenance,
    candidate_id,
    memory_id,
    new_candidate,
)
from beacon_tui.lessons.citations.citing import settle
from beacon_tui.lessons.wording import admitted, cleaned, objection
from beacon_tui.workspace import Workspace

_GONE = "gone"


@dataclass(frozen=True)
class Incoming:
    """All the lessons of one source, by the source's own key. Each offer names its project."""

    origin: Provenance
    offers: Mapping[str, Offer]
    held: Mapping[str, Lesson]
    """Our lesson for each key that has one."""
    ids: Mapping[str, str]
    """The id that a new lesson gets, by key."""
    trusted: bool
    """Whether what is approved there is served here without a verdict."""
    gone: Collection[str] = ()
    """The keys in `held` that the place no longer has."""
    sets_scope: bool = False
    """Whether an offer may apply to all projects. Only the user's own notes may ask for that."""


def receive(workspace: Workspace, incoming: Incoming) -> dict[str, str]:
    """Call inside the transaction that read `held`. Returns why each refused key was refused."""
    receiver, refused = _Receiver(workspace, incoming), {}
    # A successor is known before the lesson that names it.
    for key, offer in sorted(incoming.offers.items(), key=lambda one: one[1].is_withdrawn):
        try:
            receiver.take(key, offer)
        except UserError as error:
            refused[key] = explained(error)
    for key in incoming.gone:
        receiver.miss(incoming.held[key])
    receiver.close_outdated_changes(refused)
    if receiver.has_served:
        settle(workspace)
    return refused


class _Receiver:
    def __init__(self, workspace: Workspace, incoming: Incoming) -> None:
        self._workspace, self._store, self._from = workspace, workspace.lessons, incoming
        self._now = workspace.clock()
        self._reason = ORIGINS[incoming.origin]
        self._open_changes: set[str] = set()
        self.has_served = False

    def take(self, key: str, given: Offer) -> None:
        lesson, version = self._from.held.get(key), given.version
        is_known = lesson and lesson.link and lesson.link.theirs == version
        may_serve = self._from.trusted and given.standing == "approved"
        if lesson is None and given.is_withdrawn:
            return
        if lesson and is_known and not (may_serve and lesson.state == "candidate"):
            return
        offer = self._admitted(given)
        link = self._link(key, version, offer)
        serve = may_serve and not objection(offer.content)
        if lesson is None:
            assert offer.project is not None
            made_at = offer.created_at or self._now
            new = new_candidate(self._from.ids[key], offer.content, offer.project, made_at)
            new.origin = self._from.origin
            self._open(new, offer, link, serve=serve)
        elif offer.is_withdrawn:
            self._withdraw(lesson, link, offer)
        elif not lesson.is_live:
            if serve or not is_known:
                self._open(lesson, offer, link, serve=serve)
        elif offer.standing == "candidate" or lesson.version == link.ours:
            self._store.amend(lesson.id, link=link)
        elif serve and not lesson.has_own_changes:
            self._open(lesson, offer, link, serve=True)
        else:
            self._ask(lesson, link, offer)

    def miss(self, lesson: Lesson) -> None:
        """Handle a file that is gone. It may be on another branch, so past verdicts are kept."""
        is_open = lesson.state in ("candidate", "approved")
        if is_open and lesson.link and lesson.origin == self._from.origin:
            offer = Offer(content=lesson.content, standing="retired")
            self._withdraw(lesson, self._link(lesson.link.key, _GONE, offer), offer)

    def close_outdated_changes(self, refused: Collection[str]) -> None:
        looked_at = {*self._from.offers, *self._from.gone} - {*refused}
        ids = {lesson.id for key, lesson in self._from.held.items() if key in looked_at}
        for change in self._store.changes() if ids else ():
            is_outdated = change.replaces in ids and change.id not in self._open_changes
            if is_outdated and change.origin == self._from.origin:
                self._write("retire", change, state="retired", closed_at=self._now)

    def _open(self, lesson: Lesson, offer: Offer, link: Link, *, serve: bool) -> None:
        """Give the lesson the offer's text, served or waiting."""
        content = offer.content.model_copy(update={"personal": lesson.content.personal})
        changes: dict[str, object] = {"state": "candidate", "approved_at": 0, "proposed": content}
        if serve:
            self.has_served = True
            is_free = offer.memory_id and not self._store.find(offer.memory_id)
            new_id = offer.memory_id if is_free else memory_id(lesson.id)
            changes = {
                "state": "approved",
                "memory_id": lesson.memory_id or new_id,
                "approved_at": lesson.approved_at or self._now,
                "guard_hold": _guard_hold(lesson, content),
            }
        self._write(
            "edit" if lesson.is_live else "approve" if serve else "create",
            lesson,
            content=content,
            link=link,
            evidence=lesson.evidence or offer.evidence,
            errors=offer.errors or lesson.errors,
            superseded_by="",
            closed_at=0,
            **changes,
        )

    def _withdraw(self, lesson: Lesson, link: Link, offer: Offer) -> None:
        if lesson.is_live and (lesson.has_own_changes or not self._from.trusted):
            self._ask(lesson, link, offer)
            return
        if lesson.state in ("candidate", "approved"):
            successor = self._successor(lesson, offer)
            self._write(
                "supersede" if successor else "retire",
                lesson,
                state="superseded" if successor else "retired",
                superseded_by=successor.memory_id if successor else "",
                closed_at=self._now,
                link=link,
            )
        # Both sides have now ended it, so the link records that they agree.
        ours = self._store.get(lesson.id).version
        self._store.amend(lesson.id, link=link.model_copy(update={"ours": ours}))

    def _successor(self, lesson: Lesson, offer: Offer) -> Lesson | None:
        key = offer.superseded_by
        held = self._from.held.get(key)
        other = self._store.find(held.id if held else self._from.ids.get(key, key)) if key else None
        is_beside = other and other.project.id == lesson.project.id and other.id != lesson.id
        return other if other and is_beside and other.is_live else None

    def _ask(self, served: Lesson, link: Link, offer: Offer) -> None:
        """Put the change in the inbox, once for each version, so that a rejection is remembered."""
        change_id = candidate_id(served.id, link.theirs)
        self._open_changes.add(change_id)
        change = self._store.find(change_id)
        if change and change.state != "retired":
            return
        content = offer.content.model_copy(update={"personal": served.content.personal})
        if offer.is_withdrawn:
            content = _notice(served.content, offer, is_gone=link.theirs == _GONE)
        self._write(
            "create",
            change or new_candidate(change_id, content, served.project, self._now),
            origin=self._from.origin,
            state="candidate",
            closed_at=0,
            replaces=served.id,
            withdraws=offer.is_withdrawn,
            link=link,
            evidence=offer.evidence,
            errors=offer.errors,
        )

    def _link(self, key: str, version: str, offer: Offer) -> Link:
        ours = offer if offer.is_withdrawn else Offer(content=offer.content)
        in_repository = self._from.origin == "repository"
        return Link(key=key, theirs=version, ours=ours.version, in_repository=in_repository)

    def _admitted(self, offer: Offer) -> Offer:
        redactor = self._workspace.redactor
        scope = {"personal": self._from.sets_scope and offer.content.personal}
        safe = {
            "content": cleaned(offer.content, redactor).model_copy(update=scope),
            "evidence": admitted(offer.evidence, redactor),
            "errors": [redactor.text(error) for error in offer.errors],
        }
        return offer.model_copy(update=safe)

    def _write(self, action: str, lesson: Lesson, **changes: object) -> None:
        place = "" if changes["state"] == "candidate" else self._from.origin
        changes |= {"decided_in": place, "unconfirmed": False}
        changed = lesson.model_copy(update={"reason": self._reason, "later_until": 0, **changes})
        self._store.record(action, [changed], self._now, undoable=False)


def _guard_hold(lesson: Lesson, content: Content) -> str:
    """Trust covers a lesson's words. Only the guard that was approved here stops calls."""
    before = lesson.content
    is_same = (before.guard, before.harness) == (content.guard, content.harness)
    if is_same and lesson.is_live and not lesson.unconfirmed:
        return lesson.guard_hold
    return "waiting" if content.guard else ""


def _notice(served: Content, offer: Offer, *, is_gone: bool) -> Content:
    what = f"It was {offer.standing} where it came from."
    if is_gone:
        what = "Its file is gone: deleted, or not on this branch."
    body = f"{what} Approve to stop serving it; reject to keep it.\n\n{clip(served.body, 2000)}"
    return served.model_copy(update={"title": one_line(f"Retire: {served.title}"), "body": body})
