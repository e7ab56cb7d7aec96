"""Sends events, verdicts and stops to SIEMs and to the shared index."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from beacon_tui.workspace import Places


def store_path(places: "Places") -> Path:
    return places.data / "forwarding.db"


def is_set_up(places: "Places") -> bool:
    """Ask before importing the rest. Files that were only opened to be read are never sent."""
    return not places.scratch and store_path(places).exists()
