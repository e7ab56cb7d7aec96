"""Keeps the served lessons few and true, by proposing changes in the inbox. It changes none."""
