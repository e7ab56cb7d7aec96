"""Reviewing: the inbox and the editor."""
