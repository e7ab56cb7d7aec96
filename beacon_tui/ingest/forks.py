"""Finds the parent of a session that began as an unmarked copy of another's records."""

from collections.abc import Mapping
from typing import NamedTuple

from beacon_index.model.events import RUNNING_COST


class Lineage(NamedTuple):
    parent: str
    inherited: set[str]


def lineages(family: Mapping[str, set[tuple[int, str, str]]]) -> dict[str, Lineage]:
    """Assign each shared record (a time, an id and a subject) to one session.

    Of sessions that begin alike, the one whose records first differ from the rest counts as the
    older. One with only shared records is older still, since the others continued from it.
    """
    common = set.intersection(*family.values())

    def seniority(session: str) -> tuple[int, int, int, str]:
        records = family[session]
        began, parted = (min(some, default=(0,))[0] for some in (records, records - common))
        return began, parted, len(records), session

    result: dict[str, Lineage] = {}
    seen: set[tuple[int, str, str]] = set()
    for session in sorted(family, key=seniority):
        records = family[session]
        if min(records, default=None) in seen:
            parent = max(result, key=lambda older: len(records & family[older]))
            copied = {event_id for _, event_id, _ in records & seen}
            # A fork's running total includes its parent's, and does not say how much that was.
            costs = {event_id for _, event_id, _ in records if event_id.endswith(RUNNING_COST)}
            result[session] = Lineage(parent, copied | costs)
        else:
            result[session] = Lineage("", set())
        seen |= records
    return result
