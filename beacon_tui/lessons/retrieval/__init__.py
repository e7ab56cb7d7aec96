"""Finding the lessons that an agent needs."""
