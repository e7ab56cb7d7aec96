import sys
from dataclasses import replace

import pytest

from beacon_tui.delivery.forwarding import is_set_up
from tests.cli.conftest import Terminal
from tests.cli.processes import run
from tests.delivery.forwarding.conftest import say, status

KEY = "Zq7hunter2Zq7hunter2Zq7"
URL = "--url", "http://127.0.0.1:9"


def test_nothing_is_added_without_consent(cli, home, places, monkeypatch):
    say(home, [1])
    command = "forward", "add", "File", "--path", "out.jsonl", "--content"
    preview = cli(*command, "--dry-run")
    assert f"To       {home}/out.jsonl\n" in preview.out
    assert '"prompt":{"text":"prompt 1"}' in preview.out
    assert cli(*command).status == 1
    monkeypatch.setattr(sys, "stdin", Terminal("n\ny\n"))
    assert cli(*command).status == 1
    assert not is_set_up(places)
    assert cli(*command).status == 0
    assert status(cli)["content"] is True
    assert is_set_up(places) and not is_set_up(replace(places, scratch=home))


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["syslog"], "use one of splunk, logscale"),
        (["otlp"], "give either --url or --url-variable"),
        (["file"], "give --path"),
        (["file", "--path", "a", *URL], "--url is not for file"),
        (["file", "--path", "a", "--rotate-mb", "0"], "--rotate-mb is wrong"),
        (["file", "--path", "notes.txt"], "holds something else"),
        (["file", "--path", "."], "holds something else"),
        (["file", "--path", ".beacon/endpoint/logs/runtime.jsonl"], "are read"),
        (["file", "--path", "a", "--name", "a/b"], "Give --name"),
        (["splunk", *URL], "give --token-variable"),
        (["splunk", *URL, "--token-variable", KEY], "not the key itself"),
        (["http", "--url", "127.0.0.1:9"], "write a whole address"),
        (["http", "--url", f"http://me:{KEY}@127.0.0.1:9"], "take the key out"),
        (["http", "--url", f"http://127.0.0.1:9/hook/{KEY}"], "use --url-variable"),
        (["http", *URL, "--header", f"X-Api-Key: {KEY}"], "use --token-header"),
        (["http", *URL, "--header", KEY], "as 'Name: value'"),
    ],
)
def test_a_mistake_is_explained_without_repeating_a_key(cli, home, places, arguments, told):
    (home / "notes.txt").write_text("Mine.\n")
    result = cli("forward", "add", *arguments, "--yes")
    assert (result.status, result.out) == (1, "")
    assert told in result.err and KEY not in result.err
    assert not is_set_up(places)


def test_names_and_files_are_not_shared_and_a_removed_one_starts_afresh(cli, home):
    command = "forward", "add", "file", "--yes", "--path"
    cli(*command, "a")
    assert "is called file already" in cli(*command, "b").err
    assert "writes that file already" in cli(*command, "a", "--name", "second").err
    say(home, [1])
    cli("forward", "run", "file")
    say(home, [2])
    cli("sync")
    assert cli.json("forward", "remove", "file") == {"removed": "file", "unsent": 1}
    assert "No forwarder is called file" in cli("forward", "remove", "file").err
    assert cli.json("forward", "run") == {"forwarders": []}
    assert cli(*command, "a", "--history").status == 0
    assert (status(cli)["sent"], status(cli)["waiting"]) == (0, 2)


def test_a_missing_key_is_named_and_nothing_is_tried(cli, add, home, monkeypatch):
    receiver = add("logscale")
    say(home, [1])
    monkeypatch.setenv("SIEM_TOKEN", " ")
    result = cli("forward", "run")
    assert (result.status, receiver.requests) == (1, [])
    assert "SIEM_TOKEN is not set" in result.err


def test_the_doctor_says_when_the_forwarders_are_lost(cli, places):
    cli("forward", "add", "file", "--path", "a", "--yes")
    (places.data / "forwarding.db").write_bytes(b"spoiled" * 999)
    assert "run `beacon-tui forward add` again" in cli("doctor").out


def test_without_a_forwarder_none_of_it_is_imported(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = run("forward", "run").stderr
    assert "beacon_tui.workspace" in imported
    assert "forwarders." not in imported and "forwarding." not in imported
