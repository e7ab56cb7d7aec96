from tests.lessons.review.conftest import clock, item, review, workspace

__all__ = ["clock", "item", "review", "workspace"]
