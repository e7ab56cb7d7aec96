"""From code back to a session, and from a session to somebody else: blame, resume, export."""
