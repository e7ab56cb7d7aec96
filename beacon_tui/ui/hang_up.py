"""Ends the workstation when its terminal is closed. POSIX only.

Textual writes on its way out, and its threads can then block or spin for ever on a terminal that
has gone. Everything stored is in transactions, so stopping short loses nothing.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable

_RAISE_AFTER_SECONDS = 3
_FORCE_AFTER_SECONDS = 6


def on_hang_up(leave: Callable[[], object]) -> None:
    """Ask the app to exit. If it hangs, raise SystemExit so that cleanup runs; then force it."""

    def hung_up(*_: object) -> None:
        if not os.isatty(2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(1))
        signal.alarm(_RAISE_AFTER_SECONDS)
        last_resort = threading.Timer(_FORCE_AFTER_SECONDS, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        leave()

    # Not through the event loop, which may be the very thing that is blocked.
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, hung_up)
