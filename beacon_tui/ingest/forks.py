"""Shares out the records of sessions that began as copies of one another."""

from collections.abc import Mapping
from typing import NamedTuple

from beacon_index.model.events import RUNNING_COST


class Lineage(NamedTuple):
    parent: str
    inherited: set[str]


def lineages(
    family: Mapping[str, set[tuple[int, str, str]]], named: Mapping[str, str]
) -> dict[str, Lineage]:
    """Assign each shared record (a time, an id and a subject) to one session.

    `named` has the parent that each session names, if any. Such a session comes after its
    parent, and its copies may have new times.

    Of other sessions that begin alike, the one whose records first differ from the rest counts as
    the older. One with only shared records is older still, since the others continued from it.
    """
    common = set.intersection(*family.values())

    def generation(session: str) -> int:
        ancestors: set[str] = set()
        while (session := named.get(session, "")) and session not in ancestors:
            ancestors.add(session)
        return len(ancestors)

    def seniority(session: str) -> tuple[int, int, int, int, str]:
        records = family[session]
        began, parted = (min(some, default=(0,))[0] for some in (records, records - common))
        return generation(session), began, parted, len(records), session

    result: dict[str, Lineage] = {}
    seen: set[tuple[int, str, str]] = set()
    for session in sorted(family, key=seniority):
        records = family[session]
        if parent := named[session]:
            result[session] = Lineage(parent, _ids(records) & _ids(seen))
        elif min(records, default=None) in seen:
            parent = max(result, key=lambda older: len(records & family[older]))
            copied = _ids(records & seen)
            # A fork's running total includes its parent's, and does not say how much that was.
            costs = {event_id for _, event_id, _ in records if event_id.endswith(RUNNING_COST)}
            result[session] = Lineage(parent, copied | costs)
        else:
            result[session] = Lineage("", set())
        seen |= records
    return result


def _ids(records: set[tuple[int, str, str]]) -> set[str]:
    return {event_id for _, event_id, _ in records}
