"""Turns events and lessons into Rich renderables. Their text is never markup."""
