"""Checking a lesson's citations in one tree, and the record of what was found."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from beacon_index.checkout.citations.forms import Citation, parse
from beacon_index.checkout.citations.tree import LESSONS, Tree, UnsureError, root_of

_PLAIN = re.compile(r"[\w./@+-]{1,200}")
"""A file's new name is unreviewed text, so an agent is told it only if it is a plain path."""


class Finding(NamedTuple):
    checkout: str = ""
    gone: tuple[str, ...] = ()
    moved: tuple[str, ...] = ()
    """A sentence for each citation that holds in another place."""
    unchecked: tuple[str, ...] = ()
    """Why, for each that could not be checked."""

    @property
    def why(self) -> str:
        cited = ", ".join(f"`{citation}`" for citation in self.gone)
        return f"{cited} {'is' if len(self.gone) == 1 else 'are'} gone from {self.checkout}"


class Checker:
    """Checks citations in the checkout around `directory`, within `seconds` in all."""

    def __init__(self, directory: str, seconds: float) -> None:
        self._directory, self._seconds = directory, seconds
        self._trees: dict[Path, Tree] = {}

    def check(self, citations: Sequence[str], project_path: str) -> Finding:
        root = root_of(self._directory, project_path)
        if root is None:
            return Finding(unchecked=("there is no checkout here",) if citations else ())
        return examine(self._trees.setdefault(root, Tree(root, self._seconds)), citations)


def examine(tree: Tree, citations: Iterable[str]) -> Finding:
    gone, moved, unchecked = [], [], []
    for typed in citations:
        try:
            citation = parse(typed)
            place = _place(tree, citation)
        except (UnsureError, OSError, ValueError) as reason:
            unchecked.append(f"`{typed}`: {reason}")
            continue
        if place is None:
            gone.append(typed)
        elif place != citation.name and _PLAIN.fullmatch(place):
            moved.append(f"`{typed}` is now {'in' if citation.quote else 'at'} `{place}`.")
    return Finding(str(tree.root), tuple(gone), tuple(moved), tuple(unchecked))


def record(connection: sqlite3.Connection, lesson_id: str, finding: Finding, at: int) -> None:
    """Adds a row if the lesson has turned stale there, or whole again. Writes nothing otherwise."""
    if not finding.checkout or (finding.unchecked and not finding.gone):
        return
    last = """SELECT coalesce((SELECT gone FROM checks WHERE lesson_id = ?1 AND checkout = ?2
        ORDER BY id DESC LIMIT 1), '')"""
    gone = "\n".join(finding.gone)
    if connection.execute(last, [lesson_id, finding.checkout]).fetchone() != (gone,):
        connection.execute(
            f"""INSERT INTO checks (lesson_id, checkout, gone, at)
            SELECT ?1, ?2, ?3, ?4 WHERE ?3 != ({last})""",
            [lesson_id, finding.checkout, gone, at],
        )


def holds_quote(text: str, quote: str) -> bool:
    """However it has been indented, wrapped or requoted."""
    return _bare(quote) in _bare(text)


def _bare(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def _place(tree: Tree, citation: Citation) -> str | None:
    if citation.kind not in ("path", "line"):
        from beacon_index.checkout.citations.targets import is_defined

        return citation.name if is_defined(tree, citation) else None
    path: str | None = citation.name
    if not tree.has(citation.name):
        from beacon_index.checkout.citations.renames import whereabouts

        path = whereabouts(tree, citation.name)
    if not citation.quote or (path and holds_quote(tree.text(path), citation.quote)):
        return path
    return _file_with(tree, citation)


def _file_with(tree: Tree, line: Citation) -> str | None:
    """Another file of the same type, since a changelog or a manual may only remember the line."""
    suffix = line.name.rpartition("/")[2].rpartition(".")[2]
    if (tree.root / ".git").exists():
        found = tree.git("grep", "-lzIF", "--untracked", "--no-color", "-e", line.quote) or ""
        paths = [path for path in found.split("\0") if not path.startswith(LESSONS)]
    else:
        paths = list(tree.files)
    alike = (path for path in paths if path.endswith(suffix))
    return next((path for path in alike if holds_quote(tree.text(path), line.quote)), None)
