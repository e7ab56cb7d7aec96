"""What there is to read, and which stores are best read together."""

from collections.abc import Sequence
from typing import NamedTuple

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
    """The tasks in their order, each file followed by those in a folder of the same name.

    That is where its sub-agents' files are. Each task comes with its size, and a bundle keeps to
    its first's budget. Bundling only saves work: any grouping gives the same history.
    """
    paths = [task.store.path for task, _ in backlog]
    leaders = {path.parent / path.stem: index for index, path in enumerate(paths)}
    sizes = [size for _, size in backlog]
    bundles: dict[int, list[int]] = {}
    for index, (task, size) in enumerate(backlog):
        above = task.store.path.parents[:_FOLDERS_UP]
        leader = next((leaders[folder] for folder in reversed(above) if folder in leaders), index)
        if leader == index or sizes[leader] + size > backlog[leader][0].budget:
            leader = index
        else:
            sizes[leader] += size
        bundles.setdefault(leader, []).append(index)
    return [
        [backlog[index][0] for index in sorted(members, key=lambda index: index != leader)]
        for leader, members in bundles.items()
    ]
