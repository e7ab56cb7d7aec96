"""Registers this installation with the harnesses, checks that, and takes it back."""
