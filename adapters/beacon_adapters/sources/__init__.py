"""One module per harness. Its `SOURCES` say where its stores are and what their records mean."""

import pkgutil
from importlib import import_module

from beacon_adapters import plugins
from beacon_adapters.sources.kit.source import Source


def all_sources() -> list[Source]:
    harnesses = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "kit"]
    own = [kind for name in harnesses for kind in import_module(f"{__name__}.{name}").SOURCES]
    return [kind() for kind in (*own, *plugins.load(plugins.SOURCES, Source).loaded.values())]
