"""The files that Claude Code keeps beside a session's own."""

from pathlib import Path, PureWindowsPath

_LARGEST_OUTPUT = 4_000_000


def stem(path: Path) -> str:
    return path.name.partition(".jsonl")[0]


def session_folder(path: Path) -> Path:
    """The folder named after the session that a file belongs to. It need not exist."""
    above = (folder.parent for folder in path.parents if folder.name == "subagents")
    return next(above, path.parent / stem(path))


def has_own_file(path: Path, agent: str) -> bool:
    folders = (session_folder(path) / "subagents", path.parent)
    return any((folder / f"agent-{agent}.jsonl").exists() for folder in folders)


def persisted_output(path: Path, named: str) -> str:
    """Only the session's own folder is looked in: a record may name any path, on any machine."""
    file = session_folder(path) / "tool-results" / PureWindowsPath(named).name
    try:
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_OUTPUT:
            return file.read_bytes().decode(errors="replace")
    except OSError:
        pass
    return ""
