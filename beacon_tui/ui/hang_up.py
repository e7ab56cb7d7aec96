"""Ends the workstation when its terminal is closed. POSIX only.

Textual writes on its way out, and its threads can then block or spin for ever on a terminal that
has gone. Everything stored is in transactions, so stopping short loses nothing.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable

_ASKED_SECONDS = 3
_UNWOUND_SECONDS = 6


def on_hang_up(leave: Callable[[], object]) -> None:
    """Ask the app to leave; then unwind, which removes temporary histories; then just stop."""

    def hung_up(*_: object) -> None:
        if not os.isatty(2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(1))
        signal.alarm(_ASKED_SECONDS)
        last_resort = threading.Timer(_UNWOUND_SECONDS, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        leave()

    # Not through the event loop, which may be the very thing that is blocked.
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, hung_up)
