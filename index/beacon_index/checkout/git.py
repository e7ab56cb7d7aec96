"""Finding a checkout, and asking git about it. A hook imports this: standard library only."""

import os
from pathlib import Path
from typing import NamedTuple

# A repository's configuration can name programs for git to run, and servers to fetch from.
_GIT = "git -c core.fsmonitor=false -c protocol.allow=never --literal-pathspecs --no-pager".split()
# Inside one of git's own hooks, these would point at another repository or index.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class GitOutput(NamedTuple):
    output: str = ""
    """As far as git got."""
    succeeded: bool = False
    timed_out: bool = False


def checkout_around(path: Path) -> Path | None:
    """The nearest worktree or clone that holds `path`, or is it."""
    return next((one for one in (path, *path.parents) if os.path.lexists(one / ".git")), None)


def run_git(directory: Path, *arguments: str, seconds: float) -> GitOutput:
    """Where git is not installed, the answer is an empty failure."""
    import subprocess

    try:
        done = subprocess.run(
            [*_GIT, "-C", str(directory), *arguments],
            env={name: value for name, value in os.environ.items() if name not in _ELSEWHERE},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired as slow:
        return GitOutput((slow.stdout or b"").decode(errors="replace"), timed_out=True)
    except OSError:
        return GitOutput()
    return GitOutput(done.stdout.decode(errors="replace"), succeeded=not done.returncode)
