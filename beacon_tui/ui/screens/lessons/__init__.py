"""Approved lessons and where they go."""
