"""Reads a hook's payload and hands it on. Only what that moment needs is imported."""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from beacon_adapters.harnesses.hooks import UnanswerableError, read_moment
from beacon_index.recall.guards import PAUSED
from beacon_index.recall.quick import open_existing
from beacon_tui.directories import data_directory


def answer(
    harness: str,
    payload: str,
    home: Path | str | None,
    data: Path | str | None,
    send: Callable[[str], None],
) -> None:
    """Sends one reply, or raises the reason for silence."""
    moment, folder = read_moment(harness, json.loads(payload)), data_directory(home, data)
    if moment.trigger == "call" and (folder / PAUSED).exists():
        raise UnanswerableError("guards are paused")
    with closing(open_existing(folder / "lessons.db")) as connection:
        if moment.trigger == "call":
            from beacon_tui.hook.stopping import stop

            stop(connection, moment, send)
        else:
            from beacon_tui.hook.giving import give

            give(connection, moment, send, home)
