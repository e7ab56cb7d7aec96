"""What there is to read, and which stores are best read together."""

from collections.abc import Sequence
from typing import NamedTuple

from beacon_adapters.sources.kit.fields import UUID
from beacon_adapters.sources.kit.source import Source, Store
from beacon_index.model import Cursor

_FOLDERS_UP = 4


class Task(NamedTuple):
    source: Source
    store: Store
    row: int
    cursor: Cursor
    budget: int

    @property
    def is_first(self) -> bool:
        return not (self.cursor.version or self.cursor.offset)


def bundled(backlog: Sequence[tuple[Task, int]]) -> list[list[Task]]:
    """The tasks in their order, each session's file followed by its sub-agents'.

    Those are in a folder of the same name, or name their parent. Each task comes with its size, and
    a bundle keeps to its first's budget. Bundling only saves work: any grouping gives the same
    history.
    """
    paths = [task.store.path for task, _ in backlog]
    leaders: dict[object, int] = {path.parent / path.stem: at for at, path in enumerate(paths)}
    # What has no size may be a pipe, which cannot be opened without waiting.
    hints = [x.source.parent_hint(x.store.path) if x.is_first and n else "" for x, n in backlog]
    for at, (task, _) in enumerate(backlog):
        if not hints[at] and (named := UUID.search(task.store.path.name)):
            leaders[task.source.name, named[0]] = at
    sizes = [size for _, size in backlog]
    bundles: dict[int, list[int]] = {}
    for index, (task, size) in enumerate(backlog):
        signs = (*reversed(task.store.path.parents[:_FOLDERS_UP]), (task.source.name, hints[index]))
        leader = next((leaders[sign] for sign in signs if sign in leaders), index)
        if leader == index or sizes[leader] + size > backlog[leader][0].budget:
            leader = index
        else:
            sizes[leader] += size
        bundles.setdefault(leader, []).append(index)
    return [
        [backlog[index][0] for index in sorted(members, key=lambda index: index != leader)]
        for leader, members in bundles.items()
    ]
