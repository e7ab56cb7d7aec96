"""Registers this installation with the harnesses, checks the registration, and removes it."""
