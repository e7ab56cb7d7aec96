"""Cursor: the editor's databases, and the transcripts that its agent writes."""

from beacon_adapters.sources.cursor.database import CursorChats, CursorWorkspaces
from beacon_adapters.sources.cursor.transcripts import CursorTranscripts

SOURCES = (CursorChats, CursorWorkspaces, CursorTranscripts)
