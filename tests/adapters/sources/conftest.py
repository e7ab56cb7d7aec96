import pytest

from tests.records import CLAUDE_TRACE, append, claude_file, ingest


@pytest.fixture
def read(home, workspace):
    """For Claude Code. The tests of another harness have their own."""

    def read(*records):
        append(claude_file(home), *records)
        return ingest(workspace).events(CLAUDE_TRACE)

    return read
