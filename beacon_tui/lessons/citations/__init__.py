"""The files and commands that a lesson names, and whether they still exist."""
