"""At least once, whatever the receiver or this process does."""

import os
import socket
import time
from collections import Counter

import pytest
from filelock import FileLock

from beacon_index.model import SECOND, parse_time
from beacon_tui.delivery.forwarding.sending import Forwarding
from beacon_tui.ingest.exclusions import exclusions_of
from beacon_tui.scheduler import Forward, Ingest, Scheduler
from tests.cli.processes import PATIENCE, started
from tests.delivery.forwarding.conftest import lines_of, prompts, say, status
from tests.records import append, claude_call, claude_file, claude_result, ingest
from tests.servers.receivers import RECEIVERS
from tests.test_scheduler import until

BUSY = (503, "busy", ("Retry-After", "0"))


def is_third(envelope):
    return prompts([envelope]) == [3]


@pytest.mark.parametrize("kind", RECEIVERS)
def test_each_event_arrives_once_in_batches(cli, add, home, kind):
    receiver = add(kind, "--content")
    say(home, range(520))
    assert cli("forward", "run").status == cli("forward", "run").status == 0
    assert prompts(receiver.events) == list(range(520))
    assert len(set(receiver.ids)) == 520
    assert len(receiver.requests) == 2


def test_large_events_are_cut_and_make_smaller_batches(cli, add, home):
    receiver = add("http", "--content")
    calls = (claude_call(n, f"c{n}", "Fetch", {"query": "é " * 5000}) for n in range(130))
    append(claude_file(home), *calls)
    assert cli.json("forward", "run")["forwarders"][0]["sent"] == 130
    assert len(receiver.requests) == 2
    assert all(envelope["field_truncated"] for envelope in receiver.events)


def test_a_call_that_ends_comes_again_under_its_id(cli, add, home):
    receiver = add()
    append(claude_file(home), claude_call(1, "c", "Bash", {"command": "make"}))
    cli("forward", "run")
    append(claude_file(home), claude_result(2, "c", "Exit code 2\nno rule", error=True))
    cli("forward", "run")
    began, ended = receiver.events
    assert began["event"]["id"] == ended["event"]["id"]
    assert began["sequence"] < ended["sequence"]
    assert (began["event"]["action"], ended["event"]["action"]) == (
        "tool.invoked",
        "command.executed",
    )
    assert (ended["severity"], ended["command"]) == ("high", {"exit_code": 2, "duration_ms": 1000})


def test_retry_after_is_obeyed_and_outlasts_the_process(cli, add, home):
    receiver = add()
    say(home, [1])
    receiver.faults = [(429, "", ("Retry-After", "0.3")), (429, "", ("Retry-After", "3600"))]
    assert cli("forward", "run").status == cli("forward", "run").status == 1
    first, second = (at for at, *_ in receiver.requests)
    assert second - first >= 0.3
    assert parse_time(status(cli)["retry_at"]) / SECOND > time.time() + 3500


@pytest.mark.parametrize(
    "fault",
    [
        "lose",
        (500, "oops"),
        (401, "who?"),
        (404, "where?"),
        (302, "", ("Location", "/elsewhere")),
        (200, "<html>Sign in to the hotel's network"),
        (200, "<?xml version='1.0'?><feed/>"),
        (400, {"text": "Incorrect index", "code": 7, "invalid-event-number": 0}),
    ],
    ids=str,
)
def test_a_fault_of_the_receiver_sets_nothing_aside(cli, add, home, fault):
    receiver = add("splunk")
    say(home, range(3))
    receiver.faults = [fault]
    failed = cli("forward", "run", "--wait", 0)
    assert (failed.status, failed.err.startswith("splunk: ")) == (1, True)
    assert "0 sent, 3 waiting" in failed.out
    assert cli("forward", "run").status == 0
    assert len(set(receiver.ids)) == 3
    assert (status(cli)["refused"], status(cli)["error"]) == (0, "")


@pytest.mark.parametrize("reply", [(400, "no such stream"), (200, "<!DOCTYPE html>Sign in")])
def test_a_receiver_that_takes_nothing_is_no_success(cli, add, home, reply):
    receiver = add("http")
    say(home, range(20))
    receiver.faults = [reply] * 50
    failed = cli("forward", "run", "--wait", 0)
    assert failed.status == 1 and "0 sent" in failed.out


@pytest.mark.parametrize("kind", RECEIVERS)
def test_a_refused_event_is_set_aside_and_blocks_nothing(cli, add, home, kind):
    receiver = add(kind, "--content")
    receiver.refuses = is_third
    say(home, range(9))
    [ran] = cli.json("forward", "run")["forwarders"]
    assert (ran["sent"], ran["refused"], ran["waiting"]) == (8, 1, 0)
    assert set(prompts(receiver.events)) == set(range(9)) - {3}
    receiver.refuses, receiver.events = lambda _: False, []
    assert cli.json("forward", "run", "--refused")["forwarders"][0]["refused"] == 0
    assert prompts(receiver.events) == ([] if kind == "otlp" else [3])


def test_a_rate_limit_does_not_undo_the_search_for_a_refused_event(cli, add, home):
    receiver = add("http", "--content")
    receiver.refuses, receiver.faults = is_third, [None, None, None, BUSY] * 9
    say(home, range(6))
    assert cli("forward", "run").status == 0
    assert prompts(receiver.events) == [0, 1, 2, 4, 5]


def test_a_day_without_a_receiver_loses_nothing_and_holds_up_no_other(cli, add, home, workspace):
    down, up = add("splunk", "--content"), add("http")
    down.faults = [(503, "down")] * 12
    forwarding, now = Forwarding(workspace, exclusions_of(workspace)), workspace.clock()
    workspace.clock = lambda: now
    stopping, waits = Scheduler(workspace, print, []).stopping, []
    for hour in range(12):
        say(home, [hour])
        ingest(workspace)
        forwarding.run_in_background(stopping)
        told = forwarding.run_in_background(stopping)
        waits.append((forwarding.store.routes()[0].retry_at - now) // SECOND)
        now += 7200 * SECOND
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300]
    assert (len(down.requests), len(up.events), len(told)) == (12, 12, 1)
    assert "Forwarding to splunk: 0 sent, 12 waiting (the oldest for " in cli("doctor").out
    assert forwarding.run_in_background(stopping) == []
    assert prompts(down.events) == list(range(12))
    forwarding.close()


def test_a_closed_port_is_an_error_and_the_events_wait(cli, home):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        cli("forward", "add", "otlp", "--url", url, "--yes")
        say(home, [1])
        assert cli("forward", "run", "--wait", 0).status == 1
    [found] = cli.json("doctor")["forwarders"]
    assert (found["waiting"], found["oldest_waiting_at"]) == (1, "2026-03-02T09:00:01.000000Z")
    assert found["error"].startswith("Cannot reach 127.0.0.1")


def test_kill_9_repeats_one_batch_and_loses_none(cli, add, home):
    receiver = add()
    say(home, range(510))
    receiver.faults = [None, "hang"]
    with started("forward", "run") as process:
        assert receiver.hanging.wait(PATIENCE)
        assert "Another beacon-tui process" in cli("forward", "run", "--wait", 0).err
        process.kill()
        process.wait()
    assert cli("forward", "run").status == 0
    assert Counter(Counter(receiver.ids).values()) == {1: 500, 2: 10}


def test_the_scheduler_forwards_and_stops_without_waiting_for_an_answer(add, home, workspace):
    receiver = add()
    say(home, [1])
    receiver.faults = ["hang"]
    scheduler = Scheduler(workspace, lambda _: None, [Ingest, Forward])
    scheduler.start()
    try:
        until(receiver.hanging.is_set)
    finally:
        scheduler.stop()
    with FileLock(workspace.places.data / "forward.lock", timeout=0):
        forwarding = Forwarding(workspace, exclusions_of(workspace))
        [route] = forwarding.store.routes()
        assert (forwarding.status(route).waiting, route.error) == (1, "")
        forwarding.close()


def test_a_file_rotates_between_lines_and_keeps_young_archives(cli, home):
    path = home / "out/agents.jsonl"
    cli("forward", "add", "file", "--path", path, "--rotate-mb", 0.0001, "--content", "--yes")
    for number in range(8):
        say(home, [number])
        assert cli("forward", "run").status == 0
        assert path.stat().st_mode & 0o777 == (0o640 if number else 0o600)
        path.chmod(0o640)
    archives = [path.with_name(f"{path.name}.{number}") for number in range(7, 0, -1)]
    assert prompts(lines_of(*archives, path)) == list(range(8))
    for archive in archives:
        os.utime(archive, (0, 0))
    say(home, [8])
    cli("forward", "run")
    assert sorted(prompts(lines_of(*path.parent.iterdir()))) == list(range(3, 9))


def test_a_torn_line_is_cut_off_and_an_unwritable_file_waits(cli, home):
    path = home / "out/agents.jsonl"
    cli("forward", "add", "file", "--path", path, "--content", "--yes")
    say(home, [1])
    path.parent.touch()
    assert "Cannot write" in cli("forward", "run").err
    path.parent.unlink()
    cli("forward", "run")
    append(path, b'{"timestamp":"2026')
    say(home, [2])
    assert cli("forward", "run").status == 0
    assert prompts(lines_of(path)) == [1, 2]
