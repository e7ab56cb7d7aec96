from tests.cli.conftest import cli
from tests.lessons.review.conftest import review

__all__ = ["cli", "review"]
