"""The command line with which a harness starts this installation on the same data."""

import sys
from itertools import pairwise
from pathlib import Path

from beacon_adapters.harnesses.registrations.base import NAME, Command
from beacon_tui.directories import data_directory, settings_file
from beacon_tui.workspace import Places


def launcher(places: Places) -> Command:
    environment = places.home.environment
    home = places.home.path if environment is None else None

    def is_usual(path: Path, default: Path, variable: str) -> bool:
        # A harness need not pass on the variables that moved a default.
        return path == default and not (environment or {}).get(variable)

    words = _program()
    if home:
        words += ["--home", str(home)]
    if not is_usual(places.data, data_directory(home, None), "XDG_DATA_HOME"):
        words += ["--data-dir", str(places.data)]
    usual_settings = is_usual(places.settings, settings_file(home, None), "XDG_CONFIG_HOME")
    if not usual_settings and places.settings.exists():
        words += ["--config", str(places.settings)]
    for log in places.home.logs:
        words += ["--log-path", str(log)]
    return words


def data_of(words: Command) -> Path:
    after = dict(pairwise(words))
    return data_directory(after.get("--home"), after.get("--data-dir"))


def _program() -> Command:
    for script in (Path(sys.argv[0]), Path(sys.executable).with_name(NAME)):
        if script.stem == NAME and script.is_file():
            return [str(script.absolute())]
    return [sys.executable, "-m", "beacon_tui"]
