"""How far ingest has got. Apart from the rest, so that a screen can show it before that loads."""

from typing import Literal, NamedTuple


class Progress(NamedTuple):
    """Bytes read, of those that were waiting."""

    done: int
    total: int


class Status(NamedTuple):
    """`reading` means that another process is the one ingesting."""

    role: Literal["importing", "current", "reading"]
    progress: Progress | None = None
