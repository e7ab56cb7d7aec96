"""Cline: the current store of sessions, and the older editor extension's tasks."""

from beacon_adapters.sources.cline.sessions import ClineSessions
from beacon_adapters.sources.cline.tasks import ClineTasks

SOURCES = (ClineSessions, ClineTasks)
