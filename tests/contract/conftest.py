from tests.cli.conftest import cli, sample

__all__ = ["cli", "sample"]
