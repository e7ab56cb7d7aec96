"""Hands transcript text to the clipboard or a pager, with control characters made visible."""

import os
import shlex
import subprocess
import tempfile
import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from textual.app import App

from beacon_index.model import UserError
from beacon_tui.visible import visible


def copy(app: App[Any], text: str) -> None:
    """By OSC 52, which crosses SSH but which some terminals ignore, and by the system's own way."""
    text = visible(text)
    app.copy_to_clipboard(text)
    if not app.is_headless:
        threading.Thread(target=_copy_locally, args=(text,), daemon=True).start()


def page(app: App[Any], text: str) -> None:
    command = os.environ.get("PAGER", "").strip() or ("less" if os.name == "posix" else "more.com")
    trouble = ""
    with tempfile.TemporaryDirectory(prefix="beacon-tui-") as folder:
        path = Path(folder, "event.txt")
        path.write_text(f"{visible(text)}\n", "utf-8", "replace")
        # With -F in $LESS, a short text would flash past.
        environment = {**os.environ, "LESS": f"{os.environ.get('LESS', '')} -+F"}
        with nullcontext() if app.is_headless else app.suspend():
            # An exception that left this block would leave the app suspended.
            try:
                words = shlex.split(command, posix=os.name == "posix")
                subprocess.run([*words, path], check=True, env=environment)
            except FileNotFoundError:
                trouble = "was not found"
            except (OSError, ValueError, subprocess.CalledProcessError):
                trouble = "failed"
    if trouble:
        raise UserError(f"`{command}` {trouble}; set $PAGER, or press enter to read it here.")


def _copy_locally(text: str) -> None:
    import pyperclip

    # Over SSH or with no display there is no system clipboard, and OSC 52 is all there is.
    with suppress(pyperclip.PyperclipException, OSError):
        pyperclip.copy(text)
