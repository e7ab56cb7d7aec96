"""Pure functions of events: what failed, what fixed it, and what is worth a lesson."""
