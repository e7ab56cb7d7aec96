import asyncio
import copy
import os
import subprocess
import sys
import tomllib

import pytest

from beacon_adapters.destinations.hosted.records import SETTLING_SECONDS
from beacon_index.model import SECOND, UserError
from beacon_index.text.doubt import UNCONFIRMED
from beacon_tui.delivery.export import Exporter
from beacon_tui.settings import load_settings
from tests.cli.conftest import cli
from tests.lessons.review.conftest import clock, review, workspace
from tests.lessons.samples import approved, edited
from tests.servers import hosted
from tests.servers.hosted import KEY, MEMORY, ORG, STORE

__all__ = ["cli", "clock", "review", "workspace"]
SETTINGS = {
    "agentcore": f'memory_id = "{MEMORY}"\nregion = "us-east-1"',
    "anthropic": f'store_id = "{STORE}"',
    "devin": f'org_id = "{ORG}"',
}
KEYS = {"agentcore": "AWS_ACCESS_KEY_ID", "anthropic": "ANTHROPIC_API_KEY", "devin": "DEVIN_TOKEN"}


def only(*kinds):
    return pytest.mark.parametrize("kind", kinds)


@pytest.fixture(scope="module")
def loader():
    """Reading botocore's data afresh for each connection would take most of these tests' time."""
    from botocore.loaders import create_loader

    return create_loader()


@pytest.fixture(autouse=True)
def keys(monkeypatch, loader):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    monkeypatch.setattr("botocore.session.create_loader", lambda *_: loader)
    for name in KEYS.values():
        monkeypatch.setenv(name, KEY)


@pytest.fixture(params=SETTINGS)
def kind(request):
    return request.param


@pytest.fixture
def store(kind, places, keys):
    from botocore.session import Session

    with (
        hosted.AgentCore(Session().get_service_model("bedrock-agentcore"))
        if kind == "agentcore"
        else {"anthropic": hosted.Anthropic, "devin": hosted.Devin}[kind]()
    ) as store:
        places.settings.parent.mkdir(parents=True, exist_ok=True)
        places.settings.write_text(
            f'[[export.{kind}]]\nname = "there"\nurl = "{store.url}"\n{SETTINGS[kind]}\n'
        )
        yield store


@pytest.fixture
def export(workspace, store, places):
    workspace.settings.export = load_settings(places.settings).export
    return Exporter(workspace)


@pytest.fixture
def drain(export, clock):
    def drain(after_seconds=20):
        clock.now += after_seconds * SECOND
        asyncio.run(export.drain())
        return [delivery.error for delivery in export.states()[0].owed]

    return drain


def titles(store):
    return sorted(text.split("\n")[0] for text in store.texts)


def test_it_follows_every_verdict_and_leaves_other_records(review, store, drain, export):
    theirs = copy.deepcopy([store.add("Theirs") for _ in range(4)])
    entry = approved(review, "First", applicability="when testing", body="迁移 {id}\nline two")
    assert drain() == []
    *_, record_id = store.records
    assert store.texts[-1].startswith(
        "First\nApplies: when testing\n迁移 {id}\nline two\nProject: "
    )
    review.revise(entry, edited(entry, title="Second"))
    assert drain() == [] and store.text(store.records[record_id]).startswith("Second\n")
    review.retire(entry)
    assert drain() == [] and list(store.records.values()) == theirs
    review.undo()
    assert drain() == [] and titles(store) == ["Second", *["Theirs"] * 4]
    asyncio.run(export.remove("there"))
    assert list(store.records.values()) == theirs


def test_it_is_added_by_a_command_after_a_preview_of_the_text(review, store, kind, places, cli):
    approved(review, "First")
    places.settings.unlink()
    given = {**tomllib.loads(SETTINGS[kind]), "url": store.url}
    command = ["export", "add", kind, *(f"--set={key}={value}" for key, value in given.items())]
    preview = cli(*command, "--dry-run").out
    assert store.url in preview and store.requests == []
    assert "1 delivered" in cli(*command, "--yes").out
    assert all(line in preview for line in store.texts[0].splitlines())


def test_a_lost_reply_makes_no_duplicate_however_far_down_the_list(review, store, drain):
    for _ in range(2 * hosted.PAGE):
        store.add("Theirs")
    entry = approved(review, "First")
    store.faults = ["lose"] * 3
    assert "Cannot reach" in drain()[0]
    review.revise(entry, edited(entry, title="Second"))
    assert "Cannot reach" in drain()[0]
    assert drain() == [] and titles(store)[:2] == ["Second", "Theirs"]
    review.retire(entry)
    assert drain() != [] and drain() == []
    assert set(titles(store)) == {"Theirs"} and len(store.writes) == 3


def test_a_list_that_lags_makes_no_duplicate_and_leaves_nothing_behind(review, store, drain):
    entry, store.lags, store.faults = approved(review, "Once"), True, ["lose"]
    drain()
    drain()
    assert titles(store) == ["Once"]
    review.retire(entry)
    drain()
    store.lags = False
    assert drain() == [] and titles(store) == []


def test_the_remote_id_is_kept(review, store, drain):
    entry, store.lags = approved(review, "First"), True
    drain()
    review.revise(entry, edited(entry, title="Second"))
    assert drain() == [] and titles(store) == ["Second"]


@only("devin")
def test_a_request_that_never_arrived_is_repeated_after_a_wait(review, store, drain):
    approved(review, "Once")
    store.faults = ["drop"]
    drain()
    assert "went unanswered" in drain()[0]
    assert drain(SETTLING_SECONDS) == [] and titles(store) == ["Once"]


@only("devin")
def test_a_spare_copy_of_ours_goes_but_somebody_else_s_stays(review, store, drain):
    entry = approved(review, "First")
    drain()
    [ours] = store.records.values()
    store.records["note-spare"] = ours | {"note_id": "note-spare"}
    store.add("Their version", ours["name"])
    review.revise(entry, edited(entry, title="Second"))
    assert drain() == [] and titles(store) == ["Second", "Their version"]


@only("devin")
def test_a_process_killed_in_mid_request_makes_no_duplicate(review, store, drain, places):
    entry, store.faults = approved(review, "First"), ["hang"]
    command = [sys.executable, "-m", "beacon_tui", "--config", places.settings, "export"]
    with subprocess.Popen(command) as process:
        was_sent = store.hanging.wait(60)
        process.kill()
    assert was_sent
    review.revise(entry, edited(entry, title="Second"))
    assert drain() == [] and titles(store) == ["Second"]


def test_quitting_in_mid_request_leaves_nothing_behind(review, store, drain, export):
    entry = approved(review, "Once")

    async def quit_in_mid_request():
        draining, loop = asyncio.create_task(export.drain()), asyncio.get_running_loop()
        store.faults = [lambda: loop.call_soon_threadsafe(draining.cancel)]
        await draining

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(quit_in_mid_request())
    review.retire(entry)
    drain()
    assert drain(SETTLING_SECONDS) == [] and titles(store) == [] and len(store.writes) == 2


def test_an_edited_record_is_reported_and_kept_until_overwritten(review, store, drain, cli):
    entry = approved(review, "First")
    drain()
    [record_id] = store.records
    store.edit(store.records[record_id], "Better")
    checked = cli("export")
    assert checked.status == 1 and f"Someone has edited {record_id}" in checked.err
    review.revise(entry, edited(entry, title="Second"))
    assert "has edited" in drain()[0] and titles(store) == ["Better"]
    assert cli("export", "--overwrite", "there").status == 0 and titles(store) == ["Second"]
    store.edit(store.records[record_id], "Better")
    assert "has edited" in cli("export", "remove", "there", "--yes").err
    assert titles(store) == ["Better"]
    assert cli("export", "remove", "there", "--yes", "--overwrite").status == 0
    assert titles(store) == []


@only("anthropic")
def test_export_writes_a_deleted_record_again_and_otherwise_only_lists(review, store, drain, cli):
    approved(review, "One")
    approved(review, "Two")
    drain()
    store.requests.clear()
    assert cli("export").status == 0 and len(store.requests) == 1
    store.records.popitem()
    assert cli("export").status == 0 and titles(store) == ["One", "Two"]


@only("anthropic")
@pytest.mark.parametrize("change", ["revise", "retire"])
def test_an_edit_between_our_read_and_our_write_is_kept(review, store, drain, change):
    entry = approved(review, "First")
    drain()
    store.faults = [lambda: store.edit(*store.records.values(), "An agent's")]
    review.retire(entry) if change == "retire" else review.revise(entry, edited(entry, title="2"))
    assert "409" in drain()[0]
    assert "has edited" in drain()[0] and titles(store) == ["An agent's"]


@only("anthropic")
def test_a_record_that_we_never_wrote_is_not_touched(review, store, drain):
    entry = approved(review, "Ours")
    store.add("Theirs", f"/beacon-tui/{entry.lesson.memory_id}.md")
    assert "another data directory" in drain()[0]
    review.retire(entry)
    assert drain() == [] and store.writes == []


@only("anthropic")
def test_turning_it_on_again_takes_up_the_same_records(workspace, review, store, drain):
    approved(review, "Once")
    drain()
    workspace.lessons.outbox.forget("there")
    assert drain() == [] and len(store.writes) == 1


@only("devin")
def test_an_update_keeps_how_a_person_filed_the_note(review, store, drain, export):
    export.destinations[0].pinned_repo = "acme/shop"
    entry = approved(review, "First", harness="claude_code")
    drain()
    [note] = store.records.values()
    assert (note["pinned_repo"], note["trigger"]) == ("acme/shop", "in Claude Code only, First")
    filing = {"pinned_repo": "acme/blog", "folder_id": "folder-1", "is_enabled": False}
    note |= filing | {"body": note["body"].replace("\n", "\r\n")}
    review.revise(entry, edited(entry, title="Second"))
    assert drain() == [] and filing.items() <= store.records[note["note_id"]].items()


@only("anthropic")
def test_doubt_and_a_single_harness_are_stated(workspace, review, store, drain):
    lesson = approved(review, "Unsure", harness="claude_code").lesson
    workspace.lessons.db.run(
        "UPDATE lessons SET lesson = json_set(lesson, '$.unconfirmed', json('true')) WHERE id = ?",
        lesson.id,
    )
    drain()
    assert UNCONFIRMED in store.texts[0] and "in Claude Code only" in store.texts[0]


def test_a_passing_error_is_retried_and_a_permanent_one_awaits_a_change(review, store, drain, kind):
    entry = approved(review, "Bad")
    approved(review, "Good")
    store.faults = [422 if kind == "devin" else 400, 500]
    refused, passing = drain()
    assert "(No, [REDACTED]); correct that" in refused and "tried again" in passing
    assert drain(1000) == [refused] and titles(store) == ["Good"]
    review.revise(entry, edited(entry, title="Better"))
    assert drain(0) == [] and titles(store) == ["Better", "Good"]


def test_a_busy_service_gets_no_request_for_as_long_as_it_asks(review, store, drain):
    approved(review, "One")
    approved(review, "Two")
    store.faults = [429]
    assert ["is busy (429)" in error for error in drain()] == [True, True]
    assert len(drain(100)) == 2 and len(store.writes) == 1
    assert drain(30) == [] and titles(store) == ["One", "Two"]


@only("agentcore")
def test_a_failure_inside_a_successful_batch_is_a_failure(review, store, drain):
    approved(review, "Bad")
    approved(review, "Later")
    approved(review, "Long", body="word " * 3300)
    store.failing = [400, 500]
    refused, passing, long = drain()
    assert "Not stored" in passing and "16,000 characters" in long
    assert drain() == [refused, long] and titles(store) == ["Later"]


def test_the_key_is_never_shown_or_kept(workspace, review, store, drain, kind, monkeypatch):
    approved(review, "Lesson")
    wrong = "other-plain-words"
    for key, said in ((wrong, "[REDACTED]"), (f"{wrong} x", "no key has"), ("", KEYS[kind])):
        monkeypatch.setenv(KEYS[kind], key)
        [error] = drain()
        assert said in error and wrong not in error
    assert Exporter(workspace, inside_harness=True).destinations == []
    monkeypatch.setenv(KEYS[kind], KEY)
    assert drain() == [] and Exporter(workspace, inside_harness=True).destinations != []
    files = [path for path in workspace.places.data.rglob("*") if path.is_file()]
    assert not any(b"plain-words" in path.read_bytes() for path in files)


@only("agentcore")
def test_without_boto3_the_extra_is_named(review, drain, monkeypatch):
    approved(review, "Lesson")
    monkeypatch.setitem(sys.modules, "boto3", None)
    assert "beacon-tui[agentcore]" in drain()[0]


@pytest.mark.parametrize("reply", [{}, {"data": [], "next_page": "again"}], ids=["empty", "loop"])
@only("anthropic")
def test_a_list_that_makes_no_sense_is_not_taken_as_empty(review, store, drain, reply):
    approved(review, "Lesson")
    store.handle = lambda request: (200, reply)
    assert drain() != [] and store.writes == []


@pytest.mark.parametrize(
    ("kind", "text", "said"),
    [
        ("anthropic", 'store_id = "My lessons"', "memstore_"),
        ("anthropic", f'{SETTINGS["anthropic"]}\nfolder = "/a/../b"', "such as /lessons/"),
        ("agentcore", f'{SETTINGS["agentcore"]}\nnamespace = "/example.com"', "no dots"),
        ("devin", f'{SETTINGS["devin"]}\nurl = "http://devin.invalid"', "https://"),
        ("devin", f'{SETTINGS["devin"]}\nkey_env = "{KEY}"', "name an environment variable"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, kind, text, said):
    (tmp_path / "settings.toml").write_text(f'[[export.{kind}]]\nname = "x"\n{text}')
    with pytest.raises(UserError) as error:
        load_settings(tmp_path / "settings.toml")
    assert said in str(error.value) and KEY not in str(error.value)
