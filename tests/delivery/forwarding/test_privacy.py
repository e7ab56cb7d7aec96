"""What leaves, and what never does."""

import json
import re
from contextlib import asynccontextmanager

import pytest
from filelock import FileLock

from beacon_adapters.forwarders import KINDS
from beacon_adapters.forwarders.base import Forwarder, Record, RemovedEvent, RemovedSession, Session
from beacon_index.model import Event, Project, Trace
from beacon_index.model.events import EVENT_TYPES
from beacon_index.recall.guards import is_repeat
from beacon_tui.delivery.forwarding.envelopes import Envelopes
from beacon_tui.lessons.review.verdicts import Review
from tests.delivery.forwarding.conftest import actions, lines_of, prompts, say, status, stop
from tests.lessons.samples import BLOG, approved, propose
from tests.records import (
    CLAUDE_TRACE,
    append,
    beacon,
    beacon_log,
    claude,
    claude_call,
    claude_file,
    claude_result,
    claude_run,
    copy_recorded,
    ingest,
)
from tests.servers.receivers import TOKEN, Receiver

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
NAMES = ("id", "call_id", "tool", "mcp_server", "mcp_tool", "model", "version")


def marks(text):
    return set(re.findall(r"zebra_\w+", text))


def test_marker_words_leave_only_with_content(cli, add, home, workspace):
    bare, full = add("splunk"), add("http", "--content")
    edit = {"file_path": "/srv/zebra_path", "old_string": "zebra_old", "new_string": "zebra_new"}
    append(
        claude_file(home),
        claude(0, "user", f"zebra_prompt {SECRET}", gitBranch="zebra_branch"),
        claude(1, "assistant", [{"type": "thinking", "thinking": "zebra_thought"}]),
        claude(2, "assistant", [{"type": "text", "text": "zebra_reply"}]),
        *claude_run(3, "zebra_command", "zebra_output", code=1),
        claude_call(4, "edit", "Edit", edit),
        claude_call(5, "mcp", "mcp__notes__find", {"zebra_key": "zebra_argument"}),
        claude_result(6, "mcp", "zebra_result"),
        claude_call(7, "odd", "zebra_tool is no name", {}),
    )
    denial = {"decision": "deny", "reason": "zebra_denial"}
    append(
        beacon_log(home),
        beacon(8, "approval.denied", session="other", approval=denial),
        beacon(9, "session.zebra_action", session="other", message="zebra_message"),
    )
    review = Review(workspace)
    words = {"body": f"zebra_body {SECRET}", "applicability": "zebra_when", "guard": "zebra_guard"}
    lesson = approved(review, "zebra_title", **words)
    review.reject(propose(review, "zebra_other"), "zebra_reason")
    attempt = stop(workspace, lesson.id)
    is_repeat(workspace.lessons.db.connection, attempt._replace(at=attempt.at + 1))
    assert cli("forward", "run").status == 0
    assert bare.ids == full.ids
    rulings = ["lesson.approve", "lesson.reject", "policy.blocked", "policy.overridden"]
    assert actions(bare.events)[:4] == rulings
    assert "zebra" not in str(bare.requests)
    planted = """prompt branch thought reply command output path old new key argument result tool
        denial action message body when guard title other reason"""
    assert marks(str(full.requests)) == {f"zebra_{word}" for word in planted.split()}
    assert SECRET not in str(full.requests)


@pytest.mark.parametrize("event_type", EVENT_TYPES)
def test_no_text_field_of_the_model_gets_through(workspace, event_type):
    """A field that the model gains is planted too. A mirror is handed the event and trace."""

    def planted(model):
        texts = (name for name, field in model.model_fields.items() if field.annotation is str)
        return {name: f"zebra_{name}" + " and more" * (name in NAMES) for name in texts}

    event = Event(**planted(Event), type=event_type, arguments=["zebra_arguments"])
    own = {"id": CLAUDE_TRACE, "harness": "claude_code", "parent_id": ""}
    trace = Trace(**planted(Trace) | own, project=Project(**planted(Project) | {"id": "shop"}))
    envelopes = Envelopes(workspace, content=False)
    assert not marks(repr(envelopes.of_event("id", 1, envelopes.summary(trace), event)))


def test_real_sessions_read_back_from_the_file_as_a_beacon_log(cli, home, tmp_path, workspace):
    copy_recorded(home)
    path, elsewhere = home / "out.jsonl", tmp_path / "elsewhere"
    cli("forward", "add", "file", "--path", path, "--content", "--history", "--yes")
    assert cli("forward", "run").status == 0
    assert len(lines_of(path)) == workspace.history.totals()[1]
    append(beacon_log(elsewhere), path.read_bytes())

    def summaries(*where):
        listed = cli.json(*where, "traces", "list")["traces"]
        return {x["id"]: (x.get("local_message_count"), x.get("token_usage")) for x in listed}

    assert summaries("--home", elsewhere, "--data-dir", elsewhere / "data") == summaries()


def test_the_past_stays_even_when_the_history_is_read_anew(cli, add, home, workspace):
    say(home, [1, 2])
    stop(workspace, approved(Review(workspace), "Old").id)
    recent, whole = add("http", "--content"), add("otlp", "--content", "--history")
    say(home, [3])
    cli("forward", "run")
    assert (len(recent.events), len(whole.events)) == (1, 5)
    workspace.close()
    for file in workspace.places.data.glob("history.db*"):
        file.unlink()
    cli("forward", "run")
    assert prompts(recent.events) == [3, 3]
    assert len(set(whole.ids)) == 5


def test_exclusions_apply_to_events_verdicts_and_stops(cli, add, home, workspace):
    receiver, review = add("http", "--content"), Review(workspace)
    say(home, [1])
    say(home, [2], "private", cwd="/srv/private")
    personal = approved(review, "Mine", personal=True)
    stop(workspace, approved(review, "Theirs", BLOG).id)
    stop(workspace, personal.id, "private")
    stop(workspace, personal.id, "unread")
    ingest(workspace)
    append(workspace.places.settings, b'[exclude]\nprojects = ["private", "blog"]\n')
    with FileLock(workspace.places.data / "ingest.lock"):  # As if by one with the old settings.
        assert cli("forward", "run").status == 0
    assert actions(receiver.events) == ["lesson.approve", "policy.blocked", "prompt.submitted"]
    assert not re.search("private|unread|Theirs", str(receiver.events))


@pytest.mark.parametrize("is_up", [True, False])
def test_keys_and_secret_addresses_are_never_stored_or_shown(cli, home, monkeypatch, places, is_up):
    with Receiver() as receiver:
        url = f"{receiver.url}/hook/open-sesame?code=quiet-please"
        monkeypatch.setenv("HOOK_URL", f"{url}\r\n")
        monkeypatch.setenv("HOOK_TOKEN", TOKEN)
        flags = "--url-variable", "HOOK_URL", "--token-variable", "HOOK_TOKEN"
        shown = [cli("forward", "add", "http", *flags, "--token-header", "X-Sumo-Token", "--yes")]
        say(home, [1, 2])
        echo = json.dumps(f"{url} open-sesame {TOKEN}").replace("/", "\\/")
        receiver.faults = [(400, echo), (400, echo), (400, echo)] if is_up else ["lose"]
        receiver.path, receiver.authorization = url.removeprefix(receiver.url), None
        shown.append(cli("forward", "run", "--wait", 0))
    assert receiver.requests[0][1]["X-Sumo-Token"] == TOKEN
    shown += [cli("forward", "list"), cli("forward", "list", "--json"), cli("doctor")]
    assert "[REDACTED]" in shown[1].err
    stored = [file.read_bytes() for file in home.parent.rglob("*") if file.is_file()]
    assert not re.search(f"sesame|quiet|{TOKEN}|:{receiver.server_port}", str([shown, stored]))


def test_a_scrub_leaves_a_forwarder_working(cli, add, home):
    receiver = add("splunk", "--header", "X-Team: shop")
    assert cli.json("scrub", "--yes")["found"] == {}
    say(home, [1])
    assert cli("forward", "run").status == 0
    assert receiver.requests[0][1]["X-Team"] == "shop"


def test_a_mirror_ends_up_with_what_the_history_has(cli, home, monkeypatch):
    held = {}

    class Mirror(Forwarder):
        is_mirror = True
        target = property(lambda _: "memory")

        def encode(self, item):
            return json.dumps([item.id, type(item).__name__, repr(item)])

        @asynccontextmanager
        async def connect(self, environment):
            async def send(batch):
                for id_, kind, text in map(json.loads, batch):
                    held[id_] = (kind, text)
                    if kind in (RemovedEvent.__name__, RemovedSession.__name__):
                        del held[id_]
                return []

            yield send

    monkeypatch.setitem(KINDS, "mirror", "base.Mirror")
    monkeypatch.setattr("beacon_adapters.forwarders.base.Mirror", Mirror, raising=False)
    cli("forward", "add", "mirror", "--yes")
    say(home, [1, 2])
    say(home, [3], "kept")
    cli("forward", "run")
    assert len(held) == 5
    assert "prompt 1" not in str(held)
    assert cli("traces", "forget", CLAUDE_TRACE).status == 0
    assert status(cli)["waiting"] == 3
    assert cli("forward", "run").status == 0
    assert sorted(kind for kind, _ in held.values()) == [Record.__name__, Session.__name__]
    assert status(cli)["waiting"] == 0
