"""`history.db`: redacted events, trace summaries, failures, and a cursor per store."""

from beacon_index.history.reader import History
from beacon_index.history.rows import Copy, Packed, pack
from beacon_index.history.stores import StoreRecord
from beacon_index.history.writer import TraceWriter

__all__ = ["Copy", "History", "Packed", "StoreRecord", "TraceWriter", "pack"]
