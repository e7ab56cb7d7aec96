"""Why calls keep failing: failures grouped and ranked for review."""
