"""OpenCode: `opencode.db` in its 1.x and 2.x layouts, and the JSON files that came before it."""

from beacon_adapters.sources.opencode.database import OpenCodeDatabase
from beacon_adapters.sources.opencode.tree import OpenCodeTree

SOURCES = (OpenCodeDatabase, OpenCodeTree)
