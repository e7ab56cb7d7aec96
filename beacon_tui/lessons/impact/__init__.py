"""Whether a lesson helps."""
