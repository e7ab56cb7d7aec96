"""The full-text index of events. It is derived from the history and can always be rebuilt."""

from beacon_index.search.index import Hit, Hits, SearchIndex
from beacon_index.search.text import snippet

__all__ = ["Hit", "Hits", "SearchIndex", "snippet"]
