import asyncio

import pytest

from beacon_index.model import Event, Evidence, UserError
from beacon_tui.lessons.exchange import sharing
from beacon_tui.lessons.exchange.gather import gather
from beacon_tui.ui.app import Workstation
from tests.lessons.exchange.conftest import checkout


def test_a_shared_lesson_waits_for_a_teammate_and_not_for_its_author(ann, bob):
    path = ann.share(ann.learn("Pin the zone", tags=["time"]))
    written = path.read_text()
    header = "title: Pin the zone\nkind: gotcha\ntags:\n- time\ncitations: []"
    assert written == f"---\n{header}\n---\n\nSet TZ=UTC.\n"
    bob.pull(ann)
    assert [entry.reason for entry in bob.inbox()] == ["from the repository"]
    assert bob.served() == ann.inbox() == []
    bob.accept()
    assert bob.served() == ["Set TZ=UTC."]
    assert (bob.folder / path.name).read_text() == written


def test_evidence_goes_only_when_asked_for_and_without_local_paths(ann, bob):
    run = Event(id="e", type="command", command="pytest", output=f"{ann.root}/a.py\nfailed")
    run.cwd, run.timestamp = str(ann.root), 1234567
    lesson = ann.learn("Pin the zone", evidence=[Evidence(trace_id="session:x:1", events=[run])])
    assert "pytest" not in ann.share(lesson).read_text()
    path = ann.share(lesson, evidence=True)
    ann.edit(lesson, title="Another title")
    assert str(ann.root) not in path.read_text()
    assert "1234567" not in path.read_text()
    bob.pull(ann)
    accepted = bob.accept()
    assert accepted.content.title == "Another title"
    assert accepted.evidence[0].events[0].output == "./a.py\nfailed"


def test_a_change_waits_while_the_old_text_is_served_and_undo_leaves_the_file(bob):
    bob.write("a.md", "One.")
    first = bob.accept()
    path = bob.write("a.md", "Two.")
    assert "replaces “Pin the zone”" in bob.inbox()[0].reason
    assert bob.served() == ["One."]
    assert bob.accept().memory_id == first.memory_id
    assert (bob.served(), bob.inbox()) == (["Two."], [])
    assert bob.store.select(["retired", "superseded"]) == []
    assert len(bob.store.standing_since(0)) == 2
    bob.review.undo()
    assert (bob.served(), len(bob.inbox())) == (["One."], 1)
    assert "Two." in path.read_text()


@pytest.mark.parametrize("is_served", [False, True])
def test_a_rejection_lasts_until_the_text_changes(bob, is_served):
    if is_served:
        bob.write("a.md", "One.")
        bob.accept()
    path = bob.write("a.md", "Two.")
    bob.review.reject(bob.inbox()[0])
    path.unlink()
    bob.gather()
    bob.write("a.md", "Two.\r\n")
    assert bob.inbox() == []
    bob.write("a.md", "Three.")
    assert [entry.content.body for entry in bob.inbox()] == ["Three."]


def test_a_missing_file_asks_and_the_question_goes_when_it_is_back(bob):
    path = bob.write("a.md", "One.")
    bob.gather()
    path.unlink()
    assert bob.inbox() == []
    bob.write("a.md", "One.")
    bob.accept()
    path.unlink()
    assert [entry.content.title for entry in bob.inbox()] == ["Retire: Pin the zone"]
    assert bob.served() == ["One."]
    bob.write("a.md", "One.")
    assert bob.inbox() == []
    path.rename(path.with_name("b.md"))
    assert bob.inbox() == []
    path.with_name("b.md").unlink()
    bob.accept()
    assert bob.served() == bob.inbox() == []


def test_an_edit_made_on_another_branch_reaches_the_file_when_it_is_back(ann):
    lesson = ann.learn("Pin the zone")
    path = ann.share(lesson)
    written = path.read_bytes()
    path.unlink()
    ann.edit(lesson, body="Later.")
    assert (ann.inbox(), ann.served(), path.exists()) == ([], ["Later."], False)
    path.write_bytes(written)
    assert ann.inbox() == []
    assert "Later." in path.read_text()


def test_edits_retirements_and_their_undoing_reach_the_file(ann, bob):
    lesson = ann.learn("Pin the zone")
    path = ann.share(lesson)
    written = path.read_text()
    bob.pull(ann)
    bob.accept()
    ann.edit(lesson, body="Better.")
    assert "Better." in path.read_text()
    ann.review.retire(ann.review.find(lesson.id))
    bob.pull(ann)
    assert bob.accept().state == "retired"
    assert bob.inbox() == []
    ann.review.undo()
    ann.review.undo()
    assert path.read_text() == written
    ann.review.undo()
    assert not path.exists()


def test_a_successor_is_shared_in_its_place(ann, bob):
    old, new = ann.learn("Old way"), ann.learn("New way", "New.")
    ann.share(old)
    bob.trust()
    bob.pull(ann)
    assert bob.served() == ["Set TZ=UTC."]
    ann.review.supersede(ann.review.find(old.id), new.id)
    bob.pull(ann)
    assert (bob.served(), bob.inbox(), ann.inbox()) == (["New."], [], [])
    (superseded,) = bob.store.select(["superseded"])
    assert bob.store.find(superseded.superseded_by).content.body == "New."


def test_somebody_elses_change_is_overwritten_only_by_force(ann):
    ann.trust()
    lesson = ann.learn("Pin the zone")
    path = ann.write(ann.share(lesson).name, "Theirs.")
    ann.edit(lesson, body="Mine.")
    assert "has another change" in ann.review.unwritten[0]
    for act in (sharing.share, sharing.unshare):
        with pytest.raises(UserError, match="has another change"):
            act(ann.workspace, lesson.id)
    assert (ann.served(), len(ann.inbox())) == (["Mine."], 1)
    assert "Theirs." in path.read_text()
    ann.share(lesson, force=True)
    assert "Mine." in path.read_text()
    assert ann.inbox() == ann.gather() == []


def test_a_trusted_repository_is_followed_without_disturbing_undo(bob):
    own = bob.learn("My own", "Own.")
    path = bob.write("a.md", "One.")
    assert len(bob.inbox()) == 1
    bob.trust("https://example.com/Acme/shop")
    assert bob.served() == ["One.", "Own."]
    path.unlink()
    assert bob.served() == ["Own."]
    bob.write("a.md", "Two.")
    assert bob.served() == ["Own.", "Two."]
    assert bob.store.standing_since(0) == [("approve", "My own")]
    assert bob.review.undo().title == own.content.title
    assert bob.served() == ["Two."]


def test_undo_does_not_take_back_what_was_pulled_since(bob):
    bob.trust()
    bob.write("a.md", "One.")
    bob.gather()
    bob.edit(bob.store.select(["approved"])[0], body="Mine.")
    path = bob.write("a.md", "Theirs.")
    bob.gather()
    bob.review.undo()
    assert bob.served() == ["Theirs."]
    assert "Theirs." in path.read_text()


@pytest.mark.parametrize("entry", ["shop", ".", "example.com/acme"])
def test_a_file_chooses_neither_trust_nor_scope_nor_identity(bob, entry, monkeypatch):
    monkeypatch.chdir(bob.root)
    own = bob.learn("My own", "Own.")
    bob.trust(entry)
    claims = f"personal: true\nstatus: approved\ntrust: true\nid: {own.id}\nproject: other"
    bob.write("a.md", "One.", f"title: Pin\n{claims}")
    assert bob.served() == ["Own."]
    accepted = bob.accept()
    assert (accepted.content.personal, accepted.project) == (False, own.project)
    assert bob.served() == ["One.", "Own."]


def test_unreadable_files_are_named_and_change_nothing(bob, tmp_path):
    bob.trust()
    bob.write("a.md", "One.")
    bob.gather()
    bob.write("a.md", "<<<<<<< HEAD\nOne.\n=======\nTwo.\n>>>>>>> main")
    bob.write("big.md", "x" * 300_000)
    bob.write("long.md", "x" * 30_000)
    bob.write("good.md", "Good.")
    (tmp_path / "outside.md").write_text("# Outside\nPrivate.")
    (bob.folder / "link.md").symlink_to(tmp_path / "outside.md")
    (bob.folder / "README.md").write_text("# About\nThese are lessons.")
    assert bob.served() == ["Good.", "One."]
    problems = sorted(bob.gather())
    for problem, cause in zip(problems, ["conflict", "256 kB", "link", "20,000"], strict=True):
        assert cause in problem


def test_a_linked_folder_is_neither_read_nor_written(ann, bob):
    bob.write("a.md", "One.")
    (ann.root / ".beacon").symlink_to(bob.root / ".beacon")
    assert "is a link" in ann.gather()[0]
    with pytest.raises(UserError, match="is a link"):
        ann.share(ann.learn("Pin the zone"))
    assert ann.inbox() == []
    assert len(list(bob.folder.iterdir())) == 1


def test_a_second_clone_without_the_file_does_not_retire_it(bob, tmp_path):
    bob.write("a.md", "One.")
    bob.accept()
    other = checkout(tmp_path / "other")
    (other / ".beacon/lessons").mkdir(parents=True)
    gather(bob.workspace, str(other))
    revision = bob.store.revision
    assert bob.inbox() == []
    assert bob.store.revision == revision


def test_sharing_from_the_command_line(cli, home, monkeypatch):
    monkeypatch.chdir(checkout(home / "shop"))
    ids = []
    for flags in ((), ("--personal",)):
        create = ("memory", "candidates", "create", "--title", f"T{flags}", "--body", "B.", *flags)
        ids.append(cli.json(*create)["id"])
        cli.json("memory", "candidates", "approve", ids[-1])
    result = cli("memory", "share", *reversed(ids))
    assert (result.status, "is personal" in result.err) == (1, True)
    (path,) = (home / "shop/.beacon/lessons").iterdir()
    assert cli.json("memory", "unshare", ids[0])["unshared"][0]["path"] == str(path)
    path.with_name("new.md").write_text("# By hand\n\nDo it.")
    assert [item["draft"]["title"] for item in cli.json("inbox")["items"]] == ["By hand"]
    assert (path.exists(), len(cli.json("memory", "list"))) == (False, 2)


@pytest.mark.parametrize(("demo", "waiting"), [(False, 1), (True, 0)])
async def test_the_workstation_gathers_except_in_the_demo(bob, monkeypatch, demo, waiting):
    bob.write("zone.md", "Set TZ=UTC.")
    monkeypatch.chdir(bob.root)
    async with asyncio.timeout(60), Workstation(bob.workspace, demo=demo).run_test() as pilot:
        state = pilot.app.state
        while state.status.role != "current" or state.is_loading:
            await pilot.pause(0.01)
    assert bob.workspace.lessons.count("candidate") == waiting
