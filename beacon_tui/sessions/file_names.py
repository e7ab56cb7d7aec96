"""The files that a few typed letters may mean."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from beacon_index.checkout.git import run_git
from beacon_index.history import History
from beacon_index.history.edits import edited_paths
from beacon_tui.analysis.shell.writes import joined, relative

_GIT_SECONDS = 3
_WHOLE_NAME, _NAME_BEGINS, _IN_NAME, _IN_PATH, _SCATTERED = range(5)
_MOST_MATCHES = 50


def known_files(history: History) -> list[str]:
    """Those that sessions edited, the latest first, and then the rest of the repository here."""
    here = Path.cwd()
    folders = {trace.id: trace.cwd for trace in history.traces()}
    edited = (joined(folders.get(name, ""), path) for name, path in edited_paths(history))
    tracked = run_git(here, "ls-files", "-z", seconds=_GIT_SECONDS).output.split("\0")[:-1]
    # Windows would contact the host in a path such as //host/share.
    local = (relative(path, str(here)) for path in edited if not path.startswith("//"))
    return list(dict.fromkeys([*local, *tracked]))


def files_like(typed: str, files: Sequence[str]) -> list[str]:
    """The closest first. If the name, or the end of a path, is typed whole, only those files."""
    wanted = typed.strip().replace("\\", "/").lower()
    ranked = [(rank, path) for path in files if (rank := _rank(wanted, path.lower())) is not None]
    ranked.sort(key=lambda found: (found[0], os.path.isabs(found[1])))  # noqa: PTH117
    whole = [path for rank, path in ranked if rank == _WHOLE_NAME]
    return (whole or [path for _, path in ranked])[:_MOST_MATCHES]


def _rank(wanted: str, path: str) -> int | None:
    name = posixpath.basename(path)
    if f"/{path}".endswith(f"/{wanted}"):
        return _WHOLE_NAME
    if wanted in name:
        return _NAME_BEGINS if name.startswith(wanted) else _IN_NAME
    if wanted in path:
        return _IN_PATH
    # Any few letters occur in a long path, so only the name is tried unless a folder is typed.
    letters = iter(path if "/" in wanted else name)
    return _SCATTERED if all(letter in letters for letter in wanted) else None
