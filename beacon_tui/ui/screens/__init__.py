"""One module for each view and dialog, with its styles beside it."""

import gc
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from textual.screen import Screen


@dataclass(frozen=True)
class Deferred:
    """Makes the screen of a module, which is imported only then, so that the app starts sooner."""

    module: str
    name: str

    def __call__(self) -> Screen[Any]:
        module = import_module(f"{__name__}.{self.module}")
        screen: Screen[Any] = getattr(module, self.name)()
        return screen


def load_all() -> None:
    """Import the other screens in an idle moment, so that no key has to wait for one."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        import_module(module.name)
    # Code is never garbage, and a collection that looked through it would delay a key.
    gc.freeze()
