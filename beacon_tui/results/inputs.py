"""Notes every file and folder that a command looks at, to tell later whether any has changed.

What a command reads is decided all over the program: by each source, by harnesses' own settings,
by checkouts. Listening where Python meets the file system misses none of them.
"""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from beacon_tui.results.files import FOLDER

Seen = tuple[str, str, str]
"""A path, how it was looked at, and its state then."""
_LOOKS: dict[str, Callable[[str], os.stat_result]] = {"stat": os.stat, "lstat": os.lstat}
_READS = ("open", "os.listdir", "os.scandir")
_UNSEEN = ("subprocess.Popen", "os.fork", "os.posix_spawn", "socket.connect")
"""What is learned in these ways can change without a trace in the files."""
_DATA_FOLDERS = ("", "search", "backups")
_SECOND = 1_000_000_000


class Inputs:
    def __init__(self, data: Path, busy_folders: Iterable[Path]) -> None:
        """`busy_folders` and their parents change all the time, so count only if they are read."""
        self._data = str(data)
        self._ours = {str(data / name) for name in (*_DATA_FOLDERS, FOLDER)}
        self._busy = {str(one) for folder in busy_folders for one in (folder, *folder.parents)}
        self._states: dict[tuple[str, str], str] = {(self._data, "data"): _state_of_data(data)}
        self._began = time.time_ns()
        self._is_listening, self._is_complete = False, True

    @contextmanager
    def noted(self) -> Iterator[None]:
        self._is_listening = True
        sys.addaudithook(self._hear)
        # Python has no audit event for these two.
        for name in _LOOKS:
            setattr(os, name, self._noting(name))
        try:
            yield
        finally:
            self._is_listening = False
            for name, look in _LOOKS.items():
                setattr(os, name, look)

    def settled(self) -> list[Seen] | None:
        """None unless they are all that the command depended on, and none changed meanwhile."""
        seen = [(path, how, state) for (path, how), state in self._states.items()]
        return seen if self._is_complete and are_unchanged(seen) else None

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_listening:
            return
        if event in _READS:
            self._note(arguments[0] or ".", "stat", is_read=True)
        elif event in _UNSEEN or (event == "sqlite3.connect" and not self._is_ours(arguments[0])):
            # Another program's database is opened only if it changed, and may prove to be busy.
            self._is_listening = self._is_complete = False

    def _is_ours(self, database: object) -> bool:
        return str(database).startswith((f"{self._data}/", f"{Path(self._data).as_uri()}/"))

    def _noting(self, how: str) -> Callable[..., os.stat_result]:
        def look(path: Any, **options: Any) -> os.stat_result:
            if self._is_listening:
                self._note(path, how if options.get("follow_symlinks", True) else "lstat")
            return _LOOKS[how](path, **options)

        return look

    def _note(self, named: object, how: str, *, is_read: bool = False) -> None:
        if not isinstance(named, str | bytes | os.PathLike):
            return
        path = os.fsdecode(named)
        folder, _, name = path.rpartition("/")
        is_data = folder in self._ours or path in self._ours
        is_python = "__pycache__" in (name, folder.rpartition("/")[2])
        if is_data or is_python or path.startswith("/proc/"):
            return
        if path in self._busy and not is_read:
            how = "kind"
        if (path, how) not in self._states:
            state = self._states[path, how] = _state(path, how)
            if how != "kind" and self._is_too_fresh(state):
                self._is_complete = False

    def _is_too_fresh(self, state: str) -> bool:
        """A second change within one tick of the file system's clock would leave no trace."""
        modified = int(state.partition(" ")[0])
        tick = _SECOND // 20 if modified % _SECOND else 2 * _SECOND
        return self._began - tick < modified < time.time_ns() + tick


def are_unchanged(seen: Iterable[Seen]) -> bool:
    return all(_state(path, how) == state for path, how, state in seen)


def _state(path: str, how: str) -> str:
    """Begins with the time of the last change."""
    if how == "data":
        return _state_of_data(Path(path))
    try:
        stat = _LOOKS.get(how, _LOOKS["lstat"])(path)
    except (OSError, ValueError) as error:
        return f"0 {type(error).__name__}"
    if how == "kind" and S_ISDIR(stat.st_mode):
        return f"0 {stat.st_ino} {stat.st_mode}"
    return f"{stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size} {stat.st_ino} {stat.st_mode}"


def _state_of_data(data: Path) -> str:
    """SQLite and Tantivy read their files unseen. Locks and empty logs come and go with readers."""
    states = [_state(str(data), "kind")]
    for folder in (data / name for name in _DATA_FOLDERS):
        for name in next(os.walk(folder), ("", [], []))[2]:
            state = _state(f"{folder}/{name}", "stat")
            is_empty_log = name.endswith("-wal") and state.split()[2:3] in ([], ["0"])
            if not (is_empty_log or name.endswith((".lock", "-shm"))):
                states.append(f"{name} {state}")
    return "\n".join(sorted(states))
