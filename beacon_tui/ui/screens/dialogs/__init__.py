"""Dialogs that any view can open."""
