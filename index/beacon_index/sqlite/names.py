"""The names of files and folders, kept so that they can be opened again."""

import os


def stored_name(name: str) -> str | bytes:
    """SQLite's text must be UTF-8, and a file's name need not be."""
    if name.isascii():
        return name
    raw = os.fsencode(name)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


def system_name(stored: str | bytes) -> str:
    """As this process's locale spells the name."""
    if isinstance(stored, str) and stored.isascii():
        return stored
    return os.fsdecode(stored.encode() if isinstance(stored, str) else stored)
