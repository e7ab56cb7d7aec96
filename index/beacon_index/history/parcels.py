"""Events that are ready to insert: packed, compressed, and cheap to send between processes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from beacon_index.history.blocks import Block, into_blocks
from beacon_index.history.rows import AGENT_COLUMN, Copy, Packed, checksum


class Parcel(NamedTuple):
    """The lists have an item for each event. Plain tuples pickle far faster than named ones."""

    copy_rows: list[tuple[Any, ...]]
    columns: list[tuple[object, ...]]
    checksums: list[int]
    blocks: list[Block]

    @classmethod
    def of(cls, events: Sequence[Packed]) -> "Parcel":
        bodies = [packed.body for packed in events]
        return cls(
            [tuple(packed.copy) for packed in events],
            [packed.columns for packed in events],
            list(map(checksum, bodies)),
            list(into_blocks(bodies)),
        )

    @property
    def agents(self) -> set[object]:
        """The main agent's name is empty."""
        return {columns[AGENT_COLUMN] for columns in self.columns}

    def copies(self) -> list[Copy]:
        return list(map(Copy._make, self.copy_rows))

    def opened(self) -> Iterator[Packed]:
        bodies = (body for block in self.blocks for body in block.bodies())
        return map(Packed, self.copies(), self.columns, bodies)
