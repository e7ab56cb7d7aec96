"""SQLite connections, damage and salvage."""
