from typing import Any

from textual.app import App
from textual.notifications import SeverityLevel

from beacon_index.text.visible import visible


def toast(
    app: App[Any],
    message: str,
    title: str = "",
    severity: SeverityLevel = "information",
    seconds: float | None = None,
) -> None:
    """The message may quote a file, a lesson or a server, so it is never markup."""
    app.notify(visible(message), title=title, severity=severity, timeout=seconds, markup=False)
