"""Whether each harness is connected, and would reach this installation's data."""

import os
from pathlib import Path

from pydantic import BaseModel

from beacon_adapters.harnesses.catalogue import Harness, Part, harnesses
from beacon_adapters.harnesses.registrations.base import HOOKS, Command, Foreign
from beacon_adapters.textfiles import BOM, read_text
from beacon_index.model import UserError
from beacon_tui.delivery.connect.files import explained
from beacon_tui.delivery.connect.launcher import data_of
from beacon_tui.workspace import Places


class Connection(BaseModel):
    name: str
    label: str
    connected: bool = False
    present: list[str] = []
    problems: list[str] = []
    lacks_guards: bool = False
    """Connected, but without the hook that stops a call, as the first release left it."""

    @property
    def summary(self) -> str:
        return f"connected ({', '.join(self.present)})" if self.connected else "not connected"


def connections(places: Places) -> list[Connection]:
    """One for each harness that is installed."""
    installed = [one for one in harnesses(places.home) if one.is_installed(places.home)]
    return [check(harness, places) for harness in installed]


def check(harness: Harness, places: Places) -> Connection:
    connection = Connection(name=harness.name, label=harness.label)
    faults = []
    for part in harness.parts:
        what = part.registration.what
        try:
            found = _found(part)
        except Foreign:
            connection.connected = True
            connection.present.append(f"{what} set up by hand")
            continue
        except UserError as error:
            connection.problems.append(str(error))
            continue
        if None in found:
            for_guards = what == HOOKS and harness.has_guards
            connection.lacks_guards |= for_guards
            lacking = f"lacks {'some of ' * any(found)}the {what} in {part.path}"
            faults.append(lacking + ", which guards need" * for_guards)
        if what not in connection.present and (None not in found or any(found)):
            connection.present.append(what)
        for words in filter(None, found):
            connection.connected |= not part.is_shared
            if not (os.path.isfile(words[0]) and os.access(words[0], os.X_OK)):  # noqa: PTH113
                faults.append(f"runs {words[0]}, which is missing or not executable")
            if (data := data_of(words)) != places.data:
                faults.append(f"takes its lessons from {data}, not from {places.data}")
    connection.lacks_guards &= connection.connected
    if connection.connected:
        connection.problems += [
            f"{harness.label} {fault}; run `beacon-tui connect {harness.name}`."
            for fault in dict.fromkeys(faults)
        ]
    return connection


def _found(part: Part) -> list[Command | None]:
    def found_in(path: Path) -> list[Command | None]:
        with explained(path):
            return part.registration.found((read_text(path) or "").removeprefix(BOM))

    return min(map(found_in, part.paths), key=lambda found: found.count(None))
