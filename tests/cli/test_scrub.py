import getpass
import gzip
import io
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
import zstandard

from beacon_index.history import repair
from beacon_index.lessons import backups
from beacon_index.model.text import MASK
from beacon_index.sqlite import errors
from beacon_tui.lessons.assist.records import Records
from beacon_tui.redaction import Redactor
from beacon_tui.scrub import copies, scrubbing, tables
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.cli.conftest import Terminal

PASSWORD = "Zq1F8kd02mXa"
LABELLED = f"DB_PASSWORD_PROD={PASSWORD} python3 migrate.py"
UNLABELLED = f"python3 migrate.py {PASSWORD}"


def holding(*folders):
    """The files that have the password in their name or bytes, or in a compressed block."""
    found = set()
    for path in (path for folder in folders for path in folder.rglob("*")):
        contents = [path.name.encode(), path.read_bytes() if path.is_file() else b""]
        if path.name == "history.db":
            with closing(sqlite3.connect(path)) as db:
                contents += [
                    zstandard.decompress(b) for (b,) in db.execute("SELECT body FROM blocks")
                ]
        if any(PASSWORD[:6].lower().encode() in content.lower() for content in contents):
            found.add(path)
    return found


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "till").mkdir()
    (folder / ".git").mkdir()
    return folder


@pytest.fixture
def store(cli, home, places, project, monkeypatch):
    """Fills every store and export as a version whose rules found nothing would have."""

    def fill(fix):
        here = {"cwd": str(project)}
        r.append(
            r.claude_file(home),
            r.claude(0, "user", f"{'Migrate it. ' * 15}Try it with {PASSWORD} please", **here),
            *r.claude_run(
                1, "python3 migrate.py", "error: password authentication failed", 1, **here
            ),
            *r.claude_run(3, fix, f"connected as app/{PASSWORD}", **here),
            r.claude_call(5, "c5", "mcp__db__open", {"as": [f"app {PASSWORD}"]}, **here),
            r.claude_result(6, "c5", "opened", **here),
        )
        with monkeypatch.context() as old:
            old.setattr(Redactor, "text", lambda self, text: text)
            [item] = cli.json("inbox")["items"]
            words = ("--title", f"Run {fix}", "--body", f"Run `{fix}` first.")
            words += ("--guard", f"psql {PASSWORD}")
            assert cli("memory", "candidates", "approve", item["id"], *words).status == 0
            [lesson] = cli.json("memory", "list", "--all-projects")
            for command in (
                ("export", "add", "agents_md", "--project", project, "--yes"),
                ("memory", "skills", "install", lesson["id"], "--project", project),
                ("memory", "share", lesson["id"], "--evidence"),
                ("memory", "candidates", "create", "--title", "Another", "--body", fix),
                ("backup",),
            ):
                assert (ran := cli(*command)).status == 0, ran.err
        with Workspace(places) as workspace:
            workspace.lessons.db.copy_to(places.data / "lessons.db.v1.bak")
            (aside := places.data / errors.ASIDE / "20260302-history").mkdir(parents=True)
            workspace.history.db.copy_to(aside / "history.db")
            assert workspace.history.db.value(
                "SELECT 1 FROM successes WHERE instr(call, ?)", PASSWORD
            )
        with Records(places.data)._opened() as db:
            db.run("INSERT INTO evaluations VALUES ('e', 1, json_object('reason', ?))", fix)
        (places.data / "workstation.json").write_text(f'{{"query": "find {PASSWORD}"}}')
        names = {path.name for path in holding(places.data, project)}
        assert {"history.db", "lessons.db", "AGENTS.md", "SKILL.md", "evaluations.db"} <= names
        return lesson["id"]

    return fill


def assert_clean_and_whole(cli, places, project, lesson_id):
    assert holding(places.data, project) == set()
    with Workspace(places) as workspace:
        assert r.found(workspace, "connected") and not r.found(workspace, PASSWORD)
        assert repair.is_whole(workspace.history.db)
        kept = backups.backups_of(workspace.lessons.db.path)
    assert MASK in cli.json("memory", "show", lesson_id)["title"]
    for pattern in ("AGENTS.md", ".agents/skills/*/SKILL.md", ".beacon/lessons/*.md"):
        [file] = project.glob(pattern)
        assert MASK in file.read_text()
    assert kept and all(backups.contents_of(backup.path) for backup in kept)
    assert [item["id"][:9] for item in cli.json("inbox")["items"]] == ["candidate"]


def piped(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def offers(cli):
    return [warning for warning in cli.json("doctor")["warnings"] if "scrub" in warning]


def test_what_older_rules_let_through_is_offered_and_scrubbed(cli, store, places, project):
    lesson_id = store(LABELLED)
    before = holding(places.data, project)
    assert offers(cli)
    assert "history.db" in cli.json("scrub", "--dry-run")["found"]
    assert "Nothing was changed" in cli("scrub").err
    assert before <= holding(places.data, project)

    scrubbed = cli("scrub", "--yes")

    assert (scrubbed.status, scrubbed.err) == (0, "")
    assert PASSWORD not in scrubbed.out
    assert_clean_and_whole(cli, places, project, lesson_id)
    assert not offers(cli)
    assert cli.json("scrub")["found"] == {}


def test_a_named_value_is_scrubbed_and_not_kept(cli, store, places, project, monkeypatch):
    lesson_id = store(UNLABELLED)
    piped(monkeypatch, f"\ufeff{PASSWORD}\r\n\r\n".encode())
    assert cli.json("scrub", "--leaked", "--yes")["found"]
    assert_clean_and_whole(cli, places, project, lesson_id)


def test_a_value_that_is_one_of_our_own_words_breaks_nothing(cli, store, places, monkeypatch):
    lesson_id = store(UNLABELLED)
    piped(monkeypatch, b"approved\ncommand\n")
    scrubbed = cli("scrub", "--leaked", "--yes")
    assert scrubbed.status == 1 and "lessons.db still holds one" in scrubbed.err
    with Workspace(places) as workspace:
        assert workspace.lessons.get(lesson_id).is_live
        assert repair.is_whole(workspace.history.db)


def test_a_value_is_typed_unseen_on_a_terminal(cli, store, places, project, monkeypatch):
    store(UNLABELLED)
    typed = iter([PASSWORD, ""])
    monkeypatch.setattr(getpass, "getpass", lambda prompt: next(typed))
    monkeypatch.setattr(sys, "stdin", Terminal("y\n"))
    assert cli("scrub", "--leaked").status == 0
    assert holding(places.data, project) == set()


@pytest.mark.parametrize(
    ("given", "said"), [(b"\n", "No value"), (b"abc\n", "under 6"), (b"\xff\xfe", "not UTF-8")]
)
def test_a_value_that_cannot_be_used_is_refused(cli, monkeypatch, given, said):
    piped(monkeypatch, given)
    refused = cli("scrub", "--leaked", "--yes")
    assert refused.status == 1 and said in refused.err


def test_a_copy_too_damaged_to_search_is_deleted_only_by_consent(cli, places):
    assert cli("sync").status == 0
    (folder := places.data / errors.ASIDE / "20260302-lessons").mkdir(parents=True)
    (folder / "lessons.db").write_text(f"torn {PASSWORD}")
    refused = cli("scrub")
    assert "will be deleted" in refused.out and refused.status == 1 and folder.exists()
    assert cli.json("scrub", "--yes")["deleted"] == [str(folder / "lessons.db")]
    assert not folder.exists()


def test_a_scrub_is_offered_once_after_an_upgrade(cli, places):
    places.data.mkdir()
    for packed in (Path(__file__).parents[1] / "contract/stored/v1").glob("*.gz"):
        (places.data / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    assert offers(cli)
    assert cli("scrub", "--yes").status == 0
    assert not offers(cli)


def test_a_new_pattern_in_the_settings_renews_the_offer(cli, home, places):
    r.append(r.claude_file(home), r.claude(0, "user", "Look at TILL-4471"))
    assert not offers(cli)
    places.settings.parent.mkdir(parents=True, exist_ok=True)
    places.settings.write_text("[redact]\npatterns = ['TILL-\\d+']\n")
    assert offers(cli)


@pytest.mark.parametrize(
    ("module", "step"),
    [(scrubbing, "update_exports"), (tables, "scrub_blocks"), (copies, "rewrite")],
    ids=["after the lessons", "within the history", "among the backups"],
)
def test_a_second_scrub_finishes_one_that_was_cut_short(
    cli, store, places, project, monkeypatch, module, step
):
    lesson_id, real = store(LABELLED), getattr(module, step)

    def interrupted(*arguments):
        if step != "update_exports":
            real(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as cut, suppress(KeyboardInterrupt):
        cut.setattr(module, step, interrupted)
        cli("scrub", "--yes")
    assert offers(cli)
    assert cli("scrub", "--yes").status == 0
    assert_clean_and_whole(cli, places, project, lesson_id)


def test_whoever_writes_a_secret_is_told_that_it_was_masked(cli, tmp_path):
    def is_told(*command):
        ran = cli("memory", *command)
        assert ran.status == 0, ran.err
        return "looked like a secret" in ran.err

    create = ("candidates", "create", "--title", "Migrate first", "--body")
    assert is_told(*create, LABELLED)
    assert not is_told(*create, "SKIP_AUTH=yes python3 migrate.py")
    first, second = (item["id"] for item in cli.json("inbox")["items"])
    assert is_told("candidates", "approve", first, "--title", f"Run {LABELLED}")
    assert is_told("candidates", "reject", second, "--reason", LABELLED)
    (file := tmp_path / "lessons.jsonl").write_text(f'{{"title": "Migrate", "body": "{LABELLED}"}}')
    assert is_told("load", file)


def test_a_draft_that_holds_a_mask_has_a_caution(cli, home):
    failed = r.claude_run(1, "python3 migrate.py", "error: password authentication failed", 1)
    r.append(r.claude_file(home), *failed, *r.claude_run(3, LABELLED, "migrated"))
    [item] = cli.json("inbox")["items"]
    assert PASSWORD not in str(item)
    assert [MASK in caution for caution in item["cautions"]] == [True]
