"""A committed file holds the lessons of everyone who exports to it. Each changes only their own."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from beacon_adapters.destinations.changes import Change, fingerprint
from beacon_adapters.destinations.hermes_filter import without_joiners
from beacon_adapters.destinations.layouts import Block
from beacon_index.lessons.outbox import Delivery


class Merge(NamedTuple):
    """Our part of a file that is not as we left it."""

    entries: Sequence[str] = ()
    """As the file has them."""
    theirs: Sequence[str] = ()
    is_edited: bool = False
    """Whether someone changed or removed what we wrote, or wrote something that is no lesson."""

    def with_ours(self, ours: Sequence[str]) -> list[str]:
        """What is there keeps its place, or teammates would each put it in their own order."""
        if not self.theirs:
            return list(ours)
        wanted = {fingerprint(entry): entry for entry in (*ours, *self.theirs)}
        kept = [wanted.pop(mark) for mark in map(fingerprint, self.entries) if mark in wanted]
        return [*kept, *wanted.values()]


def merge_of(change: Change, written: Collection[str], deliveries: Sequence[Delivery]) -> Merge:
    """`written` has the `marks_of` every entry that we have put in the file."""
    assert isinstance(change.file.layout, Block)
    entries, has_other_text = change.file.layout.entries(change.before or "")
    present = {fingerprint(entry): entry for entry in entries}
    own = [(one, change.file.entry(one.lesson.exported)) for one in deliveries]
    own = [(one, _as_written(entry, present)) for one, entry in own]
    known = {*written, *(fingerprint(entry) for _, entry in own)}
    unknown = [entry for mark, entry in present.items() if mark not in known]
    intact = {_title(entry) for mark, entry in present.items() if mark in known}
    missing = {
        title: one
        for one, entry in own
        if (title := _title(entry)) not in intact and not one.note
        if title in written or not one.is_owed
    }
    # A shared lesson is a teammate's to change as well.
    rewritten = {title for title, one in missing.items() if not one.lesson.is_shared}
    theirs = [entry for entry in unknown if _title(entry) not in rewritten]
    # Beside a teammate's lessons, ours may be missing because their commit came first.
    was_cut = not theirs and any(not one.is_owed for one in missing.values())
    return Merge(entries, theirs, has_other_text or theirs != unknown or was_cut)


def marks_of(entries: Sequence[str]) -> list[str]:
    """What to keep of the entries that we write, to know them again even if they are edited."""
    return [*map(fingerprint, entries), *map(_title, entries)]


def _as_written(entry: str, present: Collection[str]) -> str:
    plain = without_joiners(entry)
    return plain if fingerprint(plain) in present else entry


def _title(entry: str) -> str:
    return fingerprint(entry.split("**")[1])
