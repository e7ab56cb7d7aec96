"""What the search syntax needs from an engine. `query.py` and `filters.py` do the rest."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol, TypeVar

from beacon_index.model import Project

Q = TypeVar("Q")


class Engine(Protocol[Q]):
    """Builds queries of type `Q` over events. Tokens are as `searchable.words` cuts them."""

    def phrase(self, tokens: Sequence[str]) -> Q: ...

    def phrase_prefix(self, tokens: Sequence[str]) -> Q:
        """The last token may be the start of a word."""

    def prefix(self, field: str, token: str, boost: float = 1) -> Q:
        """`field` is `words` or `parts`."""

    def part(self, token: str) -> Q: ...

    def every(self, queries: Iterable[Q], but: Iterable[Q] = ()) -> Q: ...

    def any_of(self, queries: Iterable[Q], at_least: int | None = None) -> Q: ...

    def unscored(self, query: Q) -> Q: ...

    def all_events(self) -> Q: ...

    def of_kinds(self, kinds: Sequence[str]) -> Q: ...

    def of_harnesses(self, harnesses: Collection[str]) -> Q: ...

    def of_projects(self, projects: Collection[Project]) -> Q: ...

    def of_files(self, part: str) -> Q | None:
        """Events whose path has this folded text, or ends as this glob. None if there are none."""

    def between(self, first: int, end: int) -> Q:
        """In milliseconds. `end` is left out."""

    def finds(self, query: Q) -> bool: ...

    def harnesses(self) -> Iterable[str]:
        """The likeliest first, as are the projects and the files. They may repeat."""

    def projects(self) -> Iterable[Project]: ...

    def files(self, part: str) -> Iterable[str]:
        """The paths that have this folded text."""
