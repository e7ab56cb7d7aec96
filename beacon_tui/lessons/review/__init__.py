"""Proposals, the queue and verdicts."""
