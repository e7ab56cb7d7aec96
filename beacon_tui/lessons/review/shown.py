"""What `candidates show` last printed, so that `approve` never serves anything else."""

from collections.abc import Collection

from beacon_index.lessons import LessonStore
from beacon_index.model import Content, UserError, digest
from beacon_index.model.lessons import candidate_id
from beacon_tui.lessons.review.queue import Entry


class Shown:
    """Keeps a digest of each field, and none of the text."""

    def __init__(self, store: LessonStore, entry: Entry) -> None:
        self._marks, self._entry = store.marks, entry
        # An inbox item has one key before and after it is stored, by either of its ids.
        is_item = entry.lesson is None or entry.lesson.item_id
        self._key = candidate_id(entry.id) if is_item else entry.id

    def remember(self) -> None:
        self._marks.show(self._key, self._digests(self._entry.content))

    def remember_difference(self, content: Content) -> None:
        """The user was shown how `content` differs from the draft."""
        if seen := self._marks.shown(self._key):
            before, after = self._digests(self._entry.content), self._digests(content)
            changed = {name: after[name] for name in after if after[name] != before[name]}
            self._marks.show(self._key, seen | changed)

    def check(self, edited: Collection[str]) -> None:
        """Raises if it has changed, other than in the fields that the approval replaces."""
        seen, now = self._marks.shown(self._key), self._digests(self._entry.content)
        if changed := [x for x in now if x not in edited and seen.get(x, now[x]) != now[x]]:
            raise UserError(
                f"{self._entry.id} has changed since it was shown ({', '.join(changed)}); "
                f"look at it again with `beacon-tui memory candidates show {self._entry.id}`."
            )

    def forget(self) -> None:
        self._marks.forget_shown(self._key)

    def _digests(self, content: Content) -> dict[str, str]:
        lesson = self._entry.lesson
        effect = (lesson.replaces, lesson.withdraws) if lesson else ("", False)
        fields = content.model_dump() | {"effect": effect}
        return {name: digest(repr(value)) for name, value in fields.items()}
