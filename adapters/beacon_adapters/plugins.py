"""Sources and destinations that other packages add through entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any, NamedTuple

SOURCES = "beacon_tui.sources"
DESTINATIONS = "beacon_tui.destinations"


class Plugins(NamedTuple):
    """The classes that loaded, and why each of the others did not, by entry point name."""

    loaded: dict[str, Any]
    broken: dict[str, str]


@cache
def load(group: str, base: type) -> Plugins:
    plugins = Plugins({}, {})
    for entry in entry_points(group=group):
        try:
            found = entry.load()
            if not (isinstance(found, type) and issubclass(found, base)):
                raise TypeError(f"{entry.value} is not a subclass of {base.__name__}")
            if missing := getattr(found, "__abstractmethods__", None):
                raise TypeError(f"{entry.value} lacks {', '.join(sorted(missing))}")
            plugins.loaded[entry.name] = found
        except Exception as error:  # Somebody else's bug must not stop the program.
            plugins.broken[entry.name] = f"{type(error).__name__}: {error}"
    return plugins
