"""Answers a harness's hook. An agent waits for it, so it imports neither pydantic nor typer."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

_LARGEST_PAYLOAD = 16 * 2**20


def run(harness: str, home: "Path | str | None", data: "Path | str | None") -> None:
    """Never raises: a harness shows a hook's failure to the user, or blocks the action."""
    try:
        from beacon_tui.hook.answer import answer

        answer(harness, _read_payload(), home, data, _send)
    except (Exception, KeyboardInterrupt) as reason:
        if os.environ.get("BEACON_TUI_HOOK_DEBUG"):
            with suppress(OSError):
                os.write(2, f"No reply: {reason}.\n".encode(errors="replace"))


def _read_payload() -> str:
    if sys.stdin.isatty():
        raise ValueError("the payload has to be piped in")
    payload = sys.stdin.buffer.read(_LARGEST_PAYLOAD + 1)
    if len(payload) > _LARGEST_PAYLOAD:
        raise ValueError(f"the payload is over {_LARGEST_PAYLOAD >> 20} MB")
    return payload.decode("utf-8-sig", errors="replace")


def _send(reply: str) -> None:
    """Past `sys.stdout`, which would try a failed write again at exit and change the status."""
    with open(sys.stdout.fileno(), "w", encoding="ascii", closefd=False) as stdout:
        print(reply, file=stdout)
