"""Where the user left the workstation, so that it reopens there."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from beacon_adapters.atomic import write_atomically


class LastPosition(BaseModel):
    view: str = "inbox"
    place: tuple[str, str] | None = None
    """The trace and the event under the cursor."""
    theme: str = ""
    instead_of: str = ""
    """The settings' theme at the time. Changing that setting overrules the theme chosen by key."""
    inbox: list[str] = []


def recall(path: Path) -> LastPosition:
    try:
        return LastPosition.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return LastPosition()


def remember(path: Path, position: LastPosition) -> None:
    with suppress(OSError):  # Not worth an error on the way out.
        write_atomically(path, position.model_dump_json())
