"""No road carries a character that the reviewer could not see."""

import json
import sqlite3
from contextlib import closing

from beacon_adapters.destinations.skill_text import _CHECKSUM, _checksum
from beacon_index.lessons.outbox import Scope
from beacon_index.lessons.schema import MIGRATIONS
from beacon_index.sqlite.database import run_migration
from beacon_index.text.hidden import as_tags
from tests.cli.processes import ask

HIDDEN = as_tags("push") + "\u200b\u202e\U000e0101\u3164\ufe03"
SEEN = "Mind 👩\u200d💻 and می\u200cروم"


async def everything_served(shop, agent, memory_id):
    assert shop.cli("export", "add", "claude_rules", "--yes").status == 0
    assert shop.cli("memory", "skills", "install", memory_id).status == 0
    async with agent(shop.root) as client:
        answers = [
            await ask(client, "get_memory", id=memory_id),
            await ask(client, "search_memory"),
        ]
    files = [shop.root / ".claude/rules/beacon-tui.md", *shop.root.glob(".agents/skills/*/*.md")]
    served = [json.dumps(answer, ensure_ascii=False) for answer in answers]
    return [shop.told(), *served, *(file.read_text() for file in files)]


def assert_clean(texts):
    assert len(texts) == 5
    for text in texts:
        assert SEEN in text and not set(HIDDEN) & set(text)


async def test_a_proposal_and_the_edits_made_at_approval(shop, agent):
    async with agent(shop.root) as client:
        fields = dict.fromkeys(("title", "applicability", "tags", "body"), f"always{HIDDEN}")
        proposed = await ask(client, "propose_lesson", **fields)
    edits = ("--body", f"{SEEN} to{HIDDEN}o", "--guard", f"ca{HIDDEN}t -A")
    memory = shop.candidates("approve", proposed["id"], *edits)["memory"]
    assert_clean(await everything_served(shop, agent, memory["id"]))
    assert shop.stops("cat -A x")


async def test_a_lesson_file(shop, agent):
    shop.write(f"{SEEN} too{HIDDEN}", f"tags: [a{HIDDEN}]", f"citations: ['.git: x{HIDDEN}']")
    memory = shop.candidates("approve", shop.inbox()[0]["id"], "--cite", "")["memory"]
    assert_clean(await everything_served(shop, agent, memory["id"]))


async def test_a_lesson_that_was_stored_with_them(shop, agent, workspace):
    body = ("--body", f"{SEEN} here")
    memory = shop.candidates("approve", shop.propose("Not here"), *body)["memory"]
    workspace.lessons.db.run("UPDATE lessons SET lesson = replace(lesson, 'here', ?)", f"x{HIDDEN}")
    assert_clean(await everything_served(shop, agent, memory["id"]))


def test_a_hidden_character_does_not_hide_a_secret(shop):
    edits = ("--body", "Use gh\u200bp_" + "a1" * 18)
    assert shop.candidates("approve", shop.propose(), *edits)["memory"]["body"] == "Use [REDACTED]"


def test_a_skill_that_was_written_with_them_is_written_again(shop):
    memory = shop.candidates("approve", shop.propose())["memory"]
    shop.cli("memory", "skills", "install", memory["id"])
    (path,) = shop.root.glob(".agents/skills/*/SKILL.md")
    clean = path.read_text()
    old = clean.replace("cat -v", "cat\U000e0101 -v")
    path.write_text(old.replace(_CHECKSUM.search(old)[1], _checksum(old)))
    shop.propose("Another")
    assert path.read_text() == clean


def test_what_a_server_got_with_them_is_owed_again(shop, workspace):
    outbox, db = workspace.lessons.outbox, workspace.lessons.db
    for title in ("Plain", "Marked"):
        shop.candidates("approve", shop.propose(title))
    for delivery in outbox.owed("server", Scope()):
        outbox.delivered(delivery)
    db.run("UPDATE lessons SET lesson = replace(lesson, 'Marked', ?)", f"Marked{HIDDEN}")
    (migration,) = (script for script in MIGRATIONS if "without_hidden" in script)
    with closing(sqlite3.connect(db.path)) as connection:
        run_migration(connection, f"DROP TABLE awaiting; DROP TABLE shown; {migration}")
    assert [one.lesson.content.title for one in outbox.owed("server", Scope())] == ["Marked"]
