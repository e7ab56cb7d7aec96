"""`lessons.db`: the user's own work. Any process writes it, in short transactions."""

from beacon_index.lessons.outbox import Delivery, Outbox
from beacon_index.lessons.store import Decision, LessonStore, Revision

__all__ = ["Decision", "Delivery", "LessonStore", "Outbox", "Revision"]
