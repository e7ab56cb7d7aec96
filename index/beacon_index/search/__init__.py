"""The full-text index of events. It is derived from the history and can always be rebuilt."""

from beacon_index.search.filters import Completion
from beacon_index.search.index import SearchIndex
from beacon_index.search.interface import Hit, ResultPage, Search
from beacon_index.search.matches import Matcher, snippet

__all__ = ["Completion", "Hit", "Matcher", "ResultPage", "Search", "SearchIndex", "snippet"]
