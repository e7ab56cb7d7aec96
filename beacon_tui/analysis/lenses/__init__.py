"""Each lens answers one question about a session, as sections of rows that lead to events."""

from collections.abc import Callable

from beacon_index.model import UserError
from beacon_tui.analysis.lenses.approvals import approvals
from beacon_tui.analysis.lenses.files import files
from beacon_tui.analysis.lenses.mcp import mcp
from beacon_tui.analysis.lenses.security import security
from beacon_tui.analysis.lenses.shape import Lens, LensInput
from beacon_tui.analysis.lenses.tokens import tokens

LENSES: dict[str, Callable[[LensInput], Lens]] = {
    "files": files,
    "tokens": tokens,
    "security": security,
    "approvals": approvals,
    "mcp": mcp,
}


def lens_named(name: str) -> Callable[[LensInput], Lens]:
    if lens := LENSES.get(name.strip().lower()):
        return lens
    raise UserError(f"There is no lens named {name!r}; choose from {', '.join(LENSES)}.")
