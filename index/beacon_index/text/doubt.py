"""What agents are told, on every road, of a lesson that only an agent has approved."""

UNCONFIRMED = "Unconfirmed: an agent saved this lesson, and nobody has checked it yet."
