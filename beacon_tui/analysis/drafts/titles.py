"""What every kind of draft shares: the length of a title, and the words for missing advice."""

from collections.abc import Sequence

PLACEHOLDER = "TODO: say what the next agent should do, and why."
TITLE_LENGTH = 79


def fitting(titles: Sequence[str]) -> str:
    """The first that fits."""
    fits = (title for title in titles if len(title) <= TITLE_LENGTH)
    return next(fits, shortened(titles[-1], TITLE_LENGTH))


def shortened(text: str, limit: int) -> str:
    """On one line, and cut between words."""
    flat = " ".join(text.split())
    if len(flat) <= limit:
        return flat
    return f"{flat[: limit - 1].rpartition(' ')[0] or flat[: limit - 2]} …"
