"""What optional models add: scores for sessions, better drafts, and lessons found in a session."""
