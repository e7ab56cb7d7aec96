"""Every foreign format: where sessions come from and where lessons go."""
