"""What happened in a range of days, counted from the history with no model."""
