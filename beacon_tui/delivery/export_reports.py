"""How a destination, and each lesson at it, stands."""

from typing import NamedTuple

from beacon_adapters.destinations.base import (
    Recipient,
)
from beacon_index.lessons.outbox import Delivery
from beacon_tui.delivery.export_plans import (
    NO_ROOM,
    REFUSED,
    ExportPlan,
)


class DestinationState(NamedTuple):
    name: str
    delivered: int
    owed: list[Delivery]

    @property
    def failing(self) -> list[Delivery]:
        return [delivery for delivery in self.owed if delivery.error]


class LessonStatus(NamedTuple):
    """One lesson at one destination."""

    delivery: Delivery
    state: str
    """delivered, waiting, withdrawing, failed, left out or elsewhere."""
    reason: str = ""
    stale: str = ""
    """Why it is stale. It stays in the files, or they would change with each branch checked out."""


class ExportReport(NamedTuple):
    destination: Recipient
    lessons: list[LessonStatus]
    plan: ExportPlan | None = None

    @property
    def trouble(self) -> str:
        failures = (one.reason for one in self.lessons if one.state == "failed")
        return (self.plan.trouble if self.plan else "") or next(failures, "")

    @property
    def scope(self) -> str:
        named = [self.destination.project, "personal" * self.destination.personal]
        return " and ".join(filter(None, named)) or "every lesson"

    @property
    def summary(self) -> str:
        states = [one.state for one in self.lessons]
        counts = (f"{states.count(state)} {state}" for state in sorted(set(states)))
        stale = sum(bool(one.stale) for one in self.lessons)
        return (", ".join(counts) or "no lessons yet") + f" ({stale} stale)" * bool(stale)


def status_of(delivery: Delivery, plan: ExportPlan | None) -> LessonStatus:
    error = (plan.trouble if plan else "") or delivery.error
    if delivery.is_owed and error:
        return LessonStatus(delivery, "failed", error)
    note = plan.notes.get(delivery.lesson.id, "") if plan and not plan.trouble else delivery.note
    if note:
        is_left_out = note.startswith((NO_ROOM, REFUSED))
        return LessonStatus(delivery, "left out" if is_left_out else "elsewhere", note)
    if not delivery.lesson.is_live:
        return LessonStatus(delivery, "withdrawing")
    is_missing = plan and plan.is_due and not all(change.found for change in plan.changes)
    is_waiting = delivery.is_owed or delivery.note or is_missing
    return LessonStatus(delivery, "waiting" if is_waiting else "delivered")
