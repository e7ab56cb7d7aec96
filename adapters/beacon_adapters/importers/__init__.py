"""Lessons that were written elsewhere: one module for each format, read into `Offer`s."""
