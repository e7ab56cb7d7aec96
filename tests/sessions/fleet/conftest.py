import pytest

from tests import records
from tests.cli.conftest import cli  # noqa: F401
from tests.servers.opensearch import serving

MISSING = "bash: quokka: command not found"


@pytest.fixture
def server():
    with serving() as server:
        yield server


def join(cli, server, *options, machine="ana", where=()):  # noqa: F811
    address = ("--url", server.url, "--machine", machine)
    return cli(*where, "forward", "add", "opensearch", *address, "--history", "--yes", *options)


def stumble(home, session=records.SESSION, error=MISSING, at=0):
    """A session in which a command fails, and another way of running it works."""
    lines = [
        records.claude(at + 1, "user", "Build the walrus report"),
        *records.claude_run(at + 2, "quokka build", error, 127),
        *records.claude_run(at + 4, "uv run quokka build", "built"),
    ]
    lines = [line | {"sessionId": session} for line in lines]
    return records.append(records.claude_file(home, session), *lines)


@pytest.fixture
def teammate(cli, server, tmp_path):  # noqa: F811
    """Sends one session from another home, under the name given."""

    def send(machine, *options):
        stumble(home := tmp_path / machine)
        where = ("--home", home, "--data-dir", tmp_path / f"{machine}-data")
        result = join(cli, server, "--run", *options, machine=machine, where=where)
        assert result.status == 0, result.err

    return send
