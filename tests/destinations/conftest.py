from tests.cli.conftest import cli
from tests.memory.conftest import review

__all__ = ["cli", "review"]
