"""Other programs: the terminal is handed to them, and text to the clipboard or a pager."""

import os
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from textual.app import App

from beacon_index.model import UserError
from beacon_index.text.visible import visible


@contextmanager
def suspended(app: App[Any]) -> Iterator[None]:
    """Unlike `App.suspend`, this takes the terminal back even if the block raises."""
    with nullcontext() if app.is_headless else app.suspend():
        try:
            yield
            return
        except Exception as error:
            failure = error
    raise failure


def copy(app: App[Any], text: str) -> None:
    """By OSC 52, which crosses SSH but which some terminals ignore, and by the system's own way."""
    text = visible(text)
    app.copy_to_clipboard(text)
    if not app.is_headless:
        threading.Thread(target=_copy_locally, args=(text,), daemon=True).start()


def run_on_text(command: str, name: str, text: str, advice: str, **variables: str) -> bytes:
    """Run the user's command on a private file that holds the text, and return what it leaves."""
    with tempfile.TemporaryDirectory(prefix="beacon-tui-") as folder:
        path = Path(folder, name)
        path.write_text(text, "utf-8", "replace")
        try:
            words = shlex.split(command, posix=os.name == "posix")
            subprocess.run([*words, path], check=True, env={**os.environ, **variables})
            return path.read_bytes()
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            trouble = "was not found" if isinstance(error, FileNotFoundError) else "failed"
            raise UserError(f"`{command}` {trouble}; {advice}.") from error


def page(app: App[Any], text: str) -> None:
    command = os.environ.get("PAGER", "").strip() or ("less" if os.name == "posix" else "more.com")
    less = f"{os.environ.get('LESS', '')} -+F"  # With -F, a short text would flash past.
    advice = "set $PAGER, or press enter to read it here"
    with suspended(app):
        run_on_text(command, "event.txt", f"{visible(text)}\n", advice, LESS=less)


def _copy_locally(text: str) -> None:
    import pyperclip

    # Over SSH or with no display there is no system clipboard, and OSC 52 is all there is.
    with suppress(pyperclip.PyperclipException, OSError):
        pyperclip.copy(text)
