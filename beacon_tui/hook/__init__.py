"""Answers a harness's hook. An agent waits for it, so it imports neither pydantic nor typer."""

import _thread
import json
import os
import sys
from contextlib import suppress

TYPE_CHECKING = False  # Importing `typing` for it would delay every call that an agent makes.
if TYPE_CHECKING:
    from pathlib import Path

DEADLINE_SECONDS = 3.0
"""Less than the time that `connect` tells each harness to wait."""
_SECONDS_TO_RECORD = 1.0
_LARGEST_PAYLOAD = 16 * 2**20


def run(harness: str, home: "Path | str | None", data: "Path | str | None") -> None:
    """Never raises or hangs: a harness shows a hook's failure to the user, or blocks the action.

    The work is done in a thread, which the process does not wait for once the deadline is past.
    """
    working, may_reply = _thread.allocate_lock(), _thread.allocate_lock()

    def send(reply: str) -> None:
        if not may_reply.acquire(blocking=False):
            raise TimeoutError("the reply came too late")
        _send(reply)

    def work() -> None:
        try:
            from beacon_adapters.harnesses.injected import DRAFTING_VARIABLE
            from beacon_tui.hook.answer import answer

            payload = _read_payload()
            if os.environ.get(DRAFTING_VARIABLE):
                raise ValueError("we started this session ourselves, to word a draft")
            answer(harness, payload, home, data, send)
        except Exception as reason:
            _explain(reason)
        finally:
            working.release()

    with suppress(Exception, KeyboardInterrupt):
        working.acquire()
        _thread.start_new_thread(work, ())
        if working.acquire(timeout=DEADLINE_SECONDS):
            return
        if may_reply.acquire(blocking=False):
            _explain(f"there was none after {DEADLINE_SECONDS:g} s")
        else:
            # A stop that was sent but not recorded would stop the repeated call too.
            working.acquire(timeout=_SECONDS_TO_RECORD)


def _explain(reason: object) -> None:
    if os.environ.get("BEACON_TUI_HOOK_DEBUG"):
        with suppress(OSError):
            os.write(2, f"No reply: {reason}.\n".encode(errors="replace"))


def _read_payload() -> str:
    """Reads to the end of the JSON object, since a harness may leave stdin open."""
    if sys.stdin.isatty():
        raise ValueError("the payload has to be piped in")
    # Python aborts at exit if a thread is still waiting in a buffered read.
    stdin = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    payload = bytearray()
    while chunk := stdin.read(_LARGEST_PAYLOAD + 1):
        payload += chunk
        if len(payload) > _LARGEST_PAYLOAD:
            raise ValueError(f"the payload is over {_LARGEST_PAYLOAD >> 20} MB")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                json.loads(text := _decoded(payload))
                return text
    return _decoded(payload)


def _decoded(payload: bytearray) -> str:
    return payload.decode(errors="replace").removeprefix("\ufeff")


def _send(reply: str) -> None:
    """Past `sys.stdout`, which would try a failed write again at exit and change the status."""
    unsent = f"{reply}\n".encode()
    while unsent:
        unsent = unsent[os.write(sys.stdout.fileno(), unsent) :]
