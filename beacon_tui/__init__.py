"""Turns coding agents' sessions into reviewed lessons, and gets them to the next agent."""
