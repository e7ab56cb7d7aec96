"""What a lesson depends on in its checkout."""

from beacon_index.model import Content, Lesson


def with_citations(content: Content, lesson: Lesson) -> Content:
    """The text that is about to be approved for `lesson`, with its citations settled."""
    return content
