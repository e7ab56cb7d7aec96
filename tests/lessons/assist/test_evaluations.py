import json

import pytest

from beacon_adapters.llm.evaluator import MOST_BYTES
from tests.cli.conftest import Terminal
from tests.lessons.assist.server import KEY, TRACE, error, scores
from tests.records import CLAUDE_TRACE, append, claude, claude_file, claude_run

RUN = ("memory", "evaluations", "run")
LIST = ("memory", "evaluations", "list", "--all-projects")


def test_sends_only_what_was_shown_and_agreed_to(cli, sample, server, monkeypatch, places):
    one = (*RUN, "--trace", TRACE)
    planned = cli.json(*one, "--dry-run")
    assert planned["estimated_cost_usd"] == 0.00035
    assert "agree with --yes" in cli(*one).err
    monkeypatch.setattr("sys.stdin", Terminal("\n"))
    refused = cli(*one)
    assert refused.status == 1
    assert all(x in refused.err for x in (server.url, "$0.00035", "no profile selected"))
    assert not server.received
    assert not (places.data / "evaluations.db").exists()

    monkeypatch.setattr("sys.stdin", Terminal("y\n"))
    agreed = cli(*one)
    [sent] = server.received
    assert sent.text == planned["previews"][0]["request"]
    assert sent.headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in agreed.out + agreed.err
    assert not any(KEY.encode() in x.read_bytes() for x in places.data.rglob("*") if x.is_file())


def test_a_promoted_session_has_a_draft_that_can_be_approved(cli, sample, server):
    before = len(cli.json("inbox")["items"])
    result = cli.json(*RUN, "--trace", TRACE, "--evaluator", "subq", "--yes")
    [evaluation], [candidate] = result["evaluations"], result["candidates"]
    assert evaluation["evaluator"] == f"subq:{server.url}/subq"
    assert evaluation["score"] == pytest.approx(0.8)
    assert evaluation["usage"] == {"input_tokens": 2100, "output_tokens": 20}
    assert "Authorization" not in server.received[0].headers
    assert "PARCEL_PROFILE=dev alembic upgrade head" in candidate["body"]
    assert len(cli.json("inbox")["items"]) == before
    assert cli.json("memory", "evaluations", "show", evaluation["id"]) == evaluation
    assert cli.json("memory", "list", "--all-projects") == []
    cli.json("memory", "candidates", "approve", candidate["id"])
    assert "is already approved" in cli(*RUN, "--trace", TRACE, "--yes").out


def test_a_session_without_a_failure_is_drafted_from_its_steps(cli, home, server):
    ran = [*claude_run(1, "ls docs"), *claude_run(2, "make release")]
    append(claude_file(home), claude(0, "user", "Cut a release"), *ran)
    [candidate] = cli.json(*RUN, "--yes")["candidates"]
    assert candidate["body"].splitlines()[1:] == ["1. Run `make release`."]


def test_the_thresholds_and_why_a_session_missed_them(cli, sample, server):
    server.answer(scores(0.499, 1, 1), scores(0.9, 0.2, 0.6), scores(0.5, 0.6, 0.7))
    result = cli.json(*RUN, "--limit", 4, "--yes")
    assert [x["reason"] for x in result["skipped"]] == ["it is still being written"]
    first, second, third = result["evaluations"]
    assert first["reason"] == "Not promoted: task_success is 0.49, under 0.50."
    assert "0.56, under 0.60; reusable_correction is lowest" in second["reason"]
    assert [x["promoted"] for x in (first, second, third)] == [False, False, True]
    assert first["reason"] in cli("memory", "evaluations", "show", first["trace"]["id"]).out


def test_a_run_that_stops_keeps_its_results_and_goes_on_from_there(cli, sample, server):
    server.answer(scores(), error(400, "max_tokens_exceeded"), error(402), scores())
    stopped = cli(*RUN, "--yes", "--json")
    assert stopped.status == 1
    assert "Stopped after 2 of 4" in json.loads(stopped.out)["stopped"]
    assert [x["status"] for x in cli.json(*LIST)] == ["failed", "completed"]
    assert cli.json(*RUN, "--yes")["trace_count"] == 3
    server.answer(error(422))
    assert "3 sessions in a row" in cli(*RUN, "--yes", "--again").err
    assert [x["status"] for x in cli.json(*LIST)] == ["completed"] * 4
    assert len(cli.json(*LIST[:3], "--project", "storefront", "-q", "BASKET")) == 1


def test_a_long_session_fits_and_keeps_the_fix_in_its_middle(cli, home, places, server):
    def routine(start):
        return [
            r for n in range(start, start + 50) for r in claude_run(n, f"echo {n} {'迁' * 900}")
        ]

    append(
        claude_file(home),
        claude(0, "user", "Test it on TILL-4711"),
        *routine(1),
        *claude_run(60, "pytest", "RuntimeError: TILL_ENV is not set", 1),
        *claude_run(61, "TILL_ENV=test pytest", "3 passed"),
        *routine(70),
    )
    cli("sync")
    places.settings.parent.mkdir(parents=True, exist_ok=True)
    places.settings.write_text("[redact]\npatterns = ['TILL-\\d+']\n")
    request = cli.json(*RUN, "--trace", CLAUDE_TRACE, "--dry-run")["previews"][0]["request"]
    assert len(request.encode()) <= MOST_BYTES
    assert "4711" not in request
    events = json.loads(request)["state"]["trace"]["events"]
    assert {"pytest", "TILL_ENV=test pytest"} <= {event.get("content") for event in events}
    left_out = [int(event["summary"].split()[0]) for event in events if not event["number"]]
    assert sum(left_out) + len(events) - len(left_out) == 103


def test_selects_by_harness_and_time_and_refuses_bad_flags(cli, sample, server):
    def count(*flags):
        return cli.json(*RUN, "--dry-run", *flags)["trace_count"]

    assert (count("--harness", "cursor"), count("--until", "2020-01-01")) == (1, 0)
    assert count("--since", "2020-01-01T00:00:00Z", "--timeout", "1m30s") == 4
    for flag in ("--since", "--timeout", "--jev-endpoint", "--evaluator"):
        result = cli(*RUN, "--yes", flag, "soon")
        assert (result.status, result.err.count("\n")) == (1, 1)
    assert not server.received
