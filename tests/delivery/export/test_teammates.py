"""Two people, each with a store of their own, export to one committed file."""

import asyncio
import os
import re

import pytest

from beacon_tui.delivery.export import Exporter
from beacon_tui.lessons.review.queue import queue
from tests.cli.processes import run
from tests.lessons.exchange.conftest import ann, bob, checkout  # noqa: F401
from tests.lessons.review.sessions import Sessions
from tests.lessons.review.test_causes import lapsed

RULES = ".claude/rules/beacon-tui.md"


def turn_on(member):
    export = Exporter(member.workspace)
    plan = export.proposal("claude_rules", str(member.root)).plan
    export.add(plan.destination)
    return plan


def titles(member):
    assert [plan.trouble for plan in Exporter(member.workspace).write_files()] == [""]
    return re.findall(r"^- \*\*(.*)\*\*", (member.root / RULES).read_text(), re.MULTILINE)


def pull(member, other, newline="\n"):
    (member.root / RULES).parent.mkdir(parents=True, exist_ok=True)
    (member.root / RULES).write_text((other.root / RULES).read_text(), newline=newline)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_adds_changes_and_removes_only_their_own(ann, bob, newline):  # noqa: F811
    anns = ann.learn("Ann's", "First.\n\n```sh\n- make\n```")
    turn_on(ann)
    pull(bob, ann, newline)
    assert turn_on(bob).diff == ""
    bobs = bob.learn("Bob's")
    assert titles(bob) == ["Ann's", "Bob's"]
    pull(ann, bob)
    assert titles(ann) == ["Ann's", "Bob's"]
    assert (ann.root / RULES).read_text() == (bob.root / RULES).read_text()
    ann.edit(anns, title="Ann's second")
    bob.edit(bobs, body="Changed.")
    assert titles(ann) == ["Bob's", "Ann's second"]
    pull(bob, ann, newline)
    assert titles(bob) == ["Ann's second", "Bob's"]
    export = Exporter(bob.workspace)
    asyncio.run(export.remove(export.files[0].name))
    assert "Ann's second" in (text := (bob.root / RULES).read_text()) and "Bob's" not in text


def test_a_lesson_that_both_have_is_written_once(ann, bob):  # noqa: F811
    ann.learn("Ours")
    bob.learn("Ours")
    turn_on(ann)
    pull(bob, ann)
    turn_on(bob)
    assert titles(bob) == ["Ours"]


def test_an_edit_of_our_own_is_still_noticed_and_overwriting_spares_theirs(ann, bob):  # noqa: F811
    ann.learn("Ann's")
    turn_on(ann)
    pull(bob, ann)
    bobs = bob.learn("Bob's", "Mine.")
    name = turn_on(bob).destination.name
    (bob.root / RULES).write_text((bob.root / RULES).read_text().replace("Mine.", "By hand."))
    bob.edit(bobs, body="Again.")
    export = Exporter(bob.workspace)
    assert "edited" in export.write_files()[0].trouble
    export.write_files(overwrite=name)
    assert titles(bob) == ["Ann's", "Bob's"] and "By hand" not in (bob.root / RULES).read_text()


@pytest.mark.parametrize("verdict", ["approve", "reject"])
@pytest.mark.parametrize("body", [None, "Export DEPOT=local before any frob command."])
def test_a_shared_lesson_and_its_twin_are_one_row(ann, bob, verdict, body):  # noqa: F811
    for member in (ann, bob):
        sessions = Sessions(member.root.parent, member.workspace)
        for number in range(2):
            sessions.add(*lapsed("frob build", number), cwd=str(member.root))
        sessions.inbox()
    lesson = ann.accept()
    ann.share(ann.edit(lesson, title="Mind the depot", body=body) if body else lesson)
    ann.share(ann.learn("Pin the zone"))
    bob.pull(ann)
    (twin,) = (entry for entry in bob.inbox() if entry.item)
    assert len(bob.inbox()) == 2 and twin.reason.startswith("from the repository; in 2 sessions")
    getattr(bob.review, verdict)(bob.review.find(twin.id))
    assert [entry.content.title for entry in queue(bob.workspace)] == ["Pin the zone"]


def test_lesson_files_whose_names_are_not_utf8(bob):  # noqa: F811
    for name in ("good", "caf\udce9", "caf\udce8"):
        try:
            bob.write(f"{name}.md", f"Body {len(name)}.", f"title: {name!a}")
        except OSError:
            pytest.skip("this file system refuses such names")
    assert bob.gather() == [] and len(bob.inbox()) == 3


def test_a_folder_with_an_accent_in_an_ascii_locale(home):
    root = checkout(home / "café")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = '{"title": "R\\u00e9sum\\u00e9", "body": "Do so."}'
    run("memory", "load", "-", "--approve", input=line, cwd=root)
    added = run("export", "add", "agents_md", "--yes", cwd=root, env=ascii_only)
    assert added.returncode == 0, added.stderr
    assert "Résumé" in (root / "AGENTS.md").read_text()


def test_a_checkout_whose_name_is_not_utf8(home, cli, monkeypatch):
    try:
        root = checkout(home / "caf\udce9")
    except OSError:
        pytest.skip("this file system refuses such names")
    monkeypatch.chdir(root)
    (root / ".beacon/lessons").mkdir(parents=True)
    (root / ".beacon/lessons/a.md").write_text("# Pin the zone\nSet TZ=UTC.")
    (item,) = cli.json("inbox")["items"]
    cli.json("memory", "candidates", "approve", item["id"], "--body", "Set TZ=GMT.")
    assert [one["body"] for one in cli.json("memory", "list")] == ["Set TZ=GMT."]
    assert "GMT" in (root / ".beacon/lessons/a.md").read_text()
    assert "not UTF-8; rename it" in cli("export", "add", "agents_md", "--yes").err
