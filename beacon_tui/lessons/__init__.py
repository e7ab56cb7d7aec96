"""Lessons: the review queue, verdicts, recall and export."""
