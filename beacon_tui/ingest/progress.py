"""How far ingest has got. A module of its own, so that screens need not import the readers."""

from typing import Literal, NamedTuple


class Progress(NamedTuple):
    """Bytes read, of those that were waiting."""

    done: int
    total: int


class Status(NamedTuple):
    """`reading` means that another process is the one ingesting."""

    role: Literal["importing", "current", "reading"]
    progress: Progress | None = None
