import asyncio
import stat
import sys

import httpx2
import pytest

from beacon_adapters.destinations.mcp_server import McpServer
from beacon_index.model import Content, Evidence
from beacon_tui.delivery.export import Exporter
from tests.cli.conftest import Terminal, cli
from tests.lessons.samples import SHOP, approved, edited
from tests.servers.cloud import serving

__all__ = ["cli"]


@pytest.fixture(scope="module")
def stand_in():
    with serving() as cloud:
        yield cloud


@pytest.fixture
def cloud(stand_in):
    stand_in.reset()
    return stand_in


@pytest.fixture(autouse=True)
def browser(monkeypatch):
    """Follows the redirects as a browser would. It is the list of the addresses opened."""
    opened = []

    def visit(url):
        opened.append(url)
        httpx2.get(url, follow_redirects=True, trust_env=False, verify=False)

    monkeypatch.setattr("webbrowser.open", visit)
    return opened


@pytest.fixture
def drain(workspace, cloud):
    workspace.settings.export.mcp = [McpServer(name="cloud", preset="beacon_cloud", url=cloud.url)]
    export = Exporter(workspace)
    asyncio.run(export.sign_in("cloud"))

    def drain():
        workspace.lessons.outbox.retry_now()
        asyncio.run(export.drain())
        return [delivery.error for delivery in export.states()[0].owed]

    return drain


def test_only_login_opens_a_browser_and_the_tokens_are_private(review, cloud, cli, browser, places):
    approved(review, "First")
    added = cli("export", "add", "beacon_cloud", "--set", f"url={cloud.url}", "--yes")
    assert "Do this: First." in added.out and "export login beacon_cloud" in added.err
    assert browser == [] and cloud.issuer.clients == {}
    cloud.issuer.declines = True
    assert "Cannot sign in" in cli("export", "login", "beacon_cloud").err
    cloud.issuer.declines = False
    signed_in = cli("export", "login", "beacon_cloud")
    assert signed_in.status == 0 and cloud.states == [("First", "approved")]
    [token] = cloud.issuer.access
    files = [path for path in places.data.parent.rglob("*") if path.is_file()]
    [kept] = [path for path in files if token.encode() in path.read_bytes()]
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600 and token not in signed_in.out + signed_in.err
    assert cli("export", "remove", "beacon_cloud", "--keep", "--yes").status == 0
    assert cloud.issuer.refresh == {} and token.encode() not in kept.read_bytes()


def test_any_server_can_use_oauth_and_a_terminal_signs_in_at_once(review, cloud, cli, monkeypatch):
    approved(review, "First")
    monkeypatch.setattr(sys, "stdin", Terminal())
    arguments = "arguments=title={title} body={body} kind={kind}"
    given = (f"url={cloud.url}", "oauth=true", "tool=beacon_memory_candidate_create", arguments)
    added = cli("export", "add", "mcp", *(f"--set={one}" for one in given), "--yes")
    assert added.status == 0 and cloud.states == [("First", "candidate")]


def test_a_token_is_refreshed_and_a_revoked_one_asks_for_a_login(review, cloud, drain, browser):
    approved(review, "First")
    cloud.issuer.access.clear()
    assert drain() == []
    approved(review, "Second")
    cloud.issuer.access.clear()
    cloud.issuer.refresh.clear()
    assert "export login cloud" in drain()[0] and len(browser) == 1


def test_an_edit_supersedes_and_no_lost_answer_makes_a_duplicate(review, cloud, drain):
    entry, cloud.losing = (
        approved(review, "First", applicability="at night"),
        ["create", "approved"],
    )
    assert drain() != [] and drain() != [] and drain() == []
    assert next(iter(cloud.candidates.values()))["body"].startswith("Applies: at night\nDo this")
    review.revise(entry, edited(entry, title="Second"))
    cloud.losing = ["superseded"]
    assert drain() != [] and drain() == []
    assert cloud.states == [("First", "superseded"), ("Second", "approved")]
    third = approved(review, "Third")
    drain()
    review.supersede(entry, third.id)
    assert drain() == [] and cloud.states[1:] == [("Second", "superseded"), ("Third", "approved")]


def test_a_withdrawal_that_the_server_refuses_is_reported(review, cloud, drain):
    entry = approved(review, "First")
    drain()
    review.retire(entry)
    assert "withdraw it there" in drain()[0]
    cloud.rejects_approved = True
    assert drain() == []
    review.undo()
    assert drain() == [] and cloud.states == [("First", "rejected"), ("First", "approved")]


def test_what_a_reviewer_closed_there_is_not_revived(review, cloud, drain):
    entry = approved(review, "First")
    drain()
    next(iter(cloud.candidates.values()))["state"] = "superseded"
    review.revise(entry, edited(entry, title="Second"))
    assert "superseded in Beacon Cloud" in drain()[0] and len(cloud.candidates) == 1


def test_it_stops_at_an_argument_that_it_cannot_fill(review, cloud, drain):
    def from_a_session(title: str, body: str, session_id: str, trace_id: str = "not sent"):
        return cloud.create(title, f"{session_id}, {trace_id}", "gotcha")

    def by_a_number(candidate_id: str, action: int):
        raise AssertionError

    approved(review, "By hand")
    evidence = [Evidence(trace_id="session:cursor:s1")]
    review.approve(review.find(review.create(Content(title="Seen", body="b"), SHOP, evidence).id))
    cloud.offer("create", None)
    assert all("grant write access" in error for error in drain())
    cloud.offer("create", from_a_session)
    cloud.offer("review", by_a_number)
    assert "no argument that takes our verdict" in drain()[1] and cloud.candidates == {}
    cloud.offer("review", cloud.review)
    [error] = drain()
    assert "requires `session_id`" in error
    assert [one["body"] for one in cloud.candidates.values()] == ["s1, not sent"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("key_env=BEACON_MCP_TOKEN", "not both"),
        ("url=http://cloud.invalid/mcp", "https://"),
        ("command=beacon", "`url`"),
    ],
)
def test_a_mistake_with_oauth_is_named(cli, given, said):
    assert said in cli("export", "add", "beacon_cloud", "--set", given, "--dry-run").err
