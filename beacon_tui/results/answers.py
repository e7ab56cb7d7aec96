"""`sync` and `inbox --json` repeat their last answer if nothing that it came from has changed.

Importing typer and pydantic takes longer than either needs, so this is decided before that.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from beacon_tui.results import files
from beacon_tui.results.inputs import Inputs, are_unchanged

_KEPT_SECONDS = 900
"""Chores that go by the clock, such as the hourly backup, wait no longer than this."""
_SET_BY_SHELLS = ("_", "OLDPWD", "SHLVL")
_warnings: list[str] | None = None
_offered: tuple[object, float] | None = None


def name_for(command: str, arguments: list[str]) -> str:
    """Of the file for this command line's answer. Empty if it is not one that is kept."""
    flags = [flag for flag in ("--all", "--json") if flag in arguments]
    is_kept = "--watch" not in arguments if command == "sync" else "--json" in flags
    # On Windows, Python asks whether files exist in ways that cannot be followed.
    is_followed = os.name == "posix" and command in ("sync", "inbox")
    return "".join([command, *flags]) if is_kept and is_followed else ""


def repeat(data: Path, name: str) -> bool:
    """Print the stored answer, if it still holds."""
    started, kept = time.monotonic(), files.load(data, name)
    if not (kept and kept["from"] <= time.time() < kept["until"]):
        return False
    # The command itself reports a deleted working directory or a closed pipe.
    with suppress(OSError):
        if kept["asked"] == _asked() and are_unchanged(kept["inputs"]):
            for warning in kept["warnings"]:
                print(warning, file=sys.stderr)
            answer = kept["answer"]
            if isinstance(answer, dict):
                answer = totals_text(answer, started, as_json="--json" in name)
            print(answer, flush=True)
            return True
    return False


@contextmanager
def recorded(data: Path, name: str, home: str | None) -> Iterator[None]:
    """Around the command. Its answer is stored if it offers one, succeeds and changes nothing."""
    global _warnings, _offered
    try:
        asked, folders = _asked(), [data, Path.cwd(), Path(home or Path.home()).absolute()]
    except OSError:
        asked, folders = "", []
    began, inputs, _warnings, _offered = time.time(), Inputs(data, folders), [], None
    try:
        with inputs.noted():
            yield
    except SystemExit as ending:
        if asked and not ending.code and _offered and (seen := inputs.settled()):
            answer, until = _offered
            when = {"from": began, "until": min(until, began + _KEPT_SECONDS)}
            said = {"warnings": _warnings, "answer": answer}
            files.save(data, name, {"asked": asked, "inputs": seen, **when, **said}, inputs.settled)
        raise
    finally:
        _warnings = None


def note_warning(warning: str) -> None:
    if _warnings is not None:
        _warnings.append(warning)


def offer(answer: str | dict[str, Any], until: float) -> None:
    """The text that was printed, or the totals of `sync`, and when time alone may change it."""
    global _offered
    _offered = answer, until


def totals_text(totals: dict[str, Any], started: float, *, as_json: bool) -> str:
    totals = totals | {"seconds": round(time.monotonic() - started, 3)}
    told = "{traces:,} traces, {events:,} events, {skipped:,} skipped in {seconds:.1f} s"
    return json.dumps(totals) if as_json else told.format_map(totals)


def _asked() -> str:
    """A digest, since the environment may hold secrets."""
    variables = sorted(pair for pair in os.environ.items() if pair[0] not in _SET_BY_SHELLS)
    asked = sys.argv[1:], str(Path.cwd()), variables, sys.executable, os.getuid(), time.tzname
    return hashlib.sha256(ascii(asked).encode()).hexdigest()
