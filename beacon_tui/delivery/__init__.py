"""Getting lessons to agents: connecting, exporting and skills."""
