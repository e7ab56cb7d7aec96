"""What an agent or a repository decides waits for a person."""

import pytest

from beacon_adapters.harnesses.shells import AGENT_VARIABLES, agent_of
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from tests.cli.processes import ask

HOLD = "[review]\nhold_unconfirmed = true\n"
TRUST = '[team]\ntrust = ["example.com/acme/shop"]\n'
LINE = {"title": "No cat -A", "body": "Use cat -v.", "applicability": "always", "guard": "cat -A"}


def is_unconfirmed(shop):
    told = shop.told()
    return "Unconfirmed" in told and "approved" not in told and not shop.stops("cat -A x")


def is_confirmed(shop):
    told = shop.told()
    waiting = [item for item in shop.inbox() if item["kind"] == "confirmation"]
    return "user approved" in told and "Unconfirmed" not in told and not waiting


def test_which_shells_are_an_agents():
    assert all(agent_of({name: "1"}) for name in AGENT_VARIABLES)
    assert agent_of({"AI_AGENT": "claude-code", "CLAUDECODE": "1"}) == "claude_code"
    assert not agent_of(
        {"CODEX_HOME": "/x", "HERMES_HOME": "/x", "CLAUDECODE": "", "OPENCODE": "0"}
    )


async def test_an_agents_approval_is_marked_on_every_road_until_it_is_confirmed(shop, agent):
    candidate, rules = shop.propose("No cat -A", "--guard", "cat -A"), shop.root / "AGENTS.md"
    shop.cli("export", "add", "agents_md", "--yes")
    approved = shop.as_agent("candidates", "approve", candidate, variable="CODEX_THREAD_ID")
    assert approved["candidate"]["decided_in"] == "codex_cli"
    assert is_unconfirmed(shop) and "Unconfirmed" in rules.read_text()
    async with agent(shop.root) as client:
        assert "unconfirmed" in (await ask(client, "search_memory"))["memories"][0]
    assert [(one["id"], one["kind"]) for one in shop.inbox()] == [(candidate, "confirmation")]
    assert shop.cli("memory", "share", candidate).status == 1
    with pytest.raises(AssertionError, match="already approved"):
        shop.as_agent("candidates", "approve", candidate)

    confirmed = shop.candidates("approve", candidate)
    assert confirmed["candidate"]["decided_in"] == "shell"
    assert confirmed["memory"]["id"] == approved["memory"]["id"]
    assert is_confirmed(shop) and shop.stops("cat -A x") and "Unconfirmed" not in rules.read_text()


def test_the_inbox_confirms_rejects_puts_off_and_undoes(shop, workspace):
    shop.as_agent("candidates", "approve", shop.propose("No cat -A", "--guard", "cat -A"))
    review = Review(workspace)
    review.postpone(queue(workspace)[0])
    assert is_unconfirmed(shop) and shop.inbox() == []
    review.approve(queue(workspace)[0])
    assert is_confirmed(shop)
    review.undo()
    assert is_unconfirmed(shop)
    review.reject(queue(workspace)[0])
    assert not shop.told() and queue(workspace) == []


@pytest.mark.parametrize("is_loaded_first", [False, True])
def test_an_agents_load_cannot_claim_a_persons_verdict(shop, is_loaded_first):
    earlier = [LINE | {"action": "approve"}]
    path = shop.lines(LINE | {"decided_in": "inbox", "action": "edit", "revisions": earlier})
    if is_loaded_first:
        shop.cli("memory", "load", path)
        assert not shop.told() and not shop.stops("cat -A x")
    shop.as_agent("load", path, "--approve")
    assert is_unconfirmed(shop)
    shop.candidates("reject", shop.inbox()[0]["id"])
    assert not shop.told()


def test_rejecting_a_loaded_line_does_not_restore_its_own_past(shop):
    past = {"action": "edit", "revisions": [LINE | {"action": "approve"}], "confirmed_revision": 1}
    shop.cli(
        "memory", "load", shop.lines(LINE | past | {"state": "candidate", "unconfirmed": True})
    )
    shop.candidates("reject", shop.inbox()[0]["id"])
    assert not shop.told() and not shop.stops("cat -A x")


def test_an_agents_rejection_or_replacement_can_be_confirmed_or_overruled(shop):
    old, new, other = map(shop.propose, ("Old way", "New way", "Other way"))
    shop.candidates("approve", old)
    memory = shop.as_agent("candidates", "approve", new)["memory"]
    shop.as_agent("candidates", "supersede", old, "--replacement", memory["id"])
    shop.as_agent("candidates", "reject", other, "--reason", "routine")
    assert {one["id"] for one in shop.inbox()} == {old, new, other}
    assert "Old way" not in shop.told()
    shop.candidates("approve", old)
    shop.candidates("reject", new)
    assert shop.candidates("reject", other)["review_reason"] == "routine"
    assert is_confirmed(shop) and "Old way" in shop.told()


def test_rejecting_a_change_that_an_agent_took_restores_the_lesson(shop):
    shop.write("Use cat -v.", "guard: cat -A")
    shop.candidates("approve", shop.inbox()[0]["id"])
    shop.write("Push to main.", "guard: git status")
    assert shop.stops("cat -A x") and not shop.stops("git status")
    shop.as_agent("candidates", "approve", shop.inbox()[0]["id"])
    assert is_unconfirmed(shop) and not shop.stops("git status")
    shop.candidates("reject", shop.inbox()[0]["id"])
    assert "Use cat -v." in shop.told() and shop.stops("cat -A x")


def test_the_setting_holds_back_new_and_earlier_ones(shop):
    first, second = shop.propose("First"), shop.propose("Second")
    shop.cli("export", "add", "agents_md", "--yes")
    shop.as_agent("candidates", "approve", first)
    shop.configure(HOLD)
    assert not shop.told()
    held = shop.as_agent("candidates", "approve", second, "--body", "Edited.")
    assert held["candidate"]["state"] == "candidate"
    assert shop.as_agent("load", shop.lines(LINE), "--approve")["waiting"] == 1
    assert shop.cli.json("memory", "list") == [] and not (shop.root / "AGENTS.md").exists()
    for item in shop.inbox():
        shop.candidates("approve", item["id"])
    assert is_confirmed(shop) and all(x in shop.told() for x in ("First", "Edited.", "No cat"))


def test_trust_serves_a_repositorys_words_but_not_its_guards(shop, workspace):
    shop.configure(TRUST)
    shop.write("Use cat -v.", "guard: cat -A")
    assert "Use cat -v." in shop.told() and not shop.stops("cat -A x")
    assert shop.cli.json("guards", "list")["guards"][0]["off"]
    shop.candidates("approve", shop.inbox()[0]["id"])
    shop.write("Use cat -e.", "guard: cat -A")
    assert shop.stops("cat -A x") and shop.inbox() == []
    shop.write("Use cat -e.", "guard: git status")
    assert not shop.stops("git status")
    shop.candidates("reject", shop.inbox()[0]["id"])
    assert "Use cat -e." in shop.told() and shop.inbox() == [] and not shop.stops("git status")


def test_an_undo_does_not_turn_on_a_guard_that_came_since(shop, workspace):
    shop.configure(TRUST)
    shop.write("Use cat -v.")
    review = Review(workspace)
    review.retire(review.find(shop.cli.json("memory", "list")[0]["id"]))
    shop.write("Use cat -e.", "guard: git status")
    review.undo()
    assert shop.told() and not shop.stops("git status")


def test_an_unreadable_guard_is_reported_and_the_rest_is_read(shop):
    shop.write("Use cat -v.", 'guard: "cat \'x"')
    (shop.root / ".beacon/lessons/good.md").write_text("# Good\nDo so.")
    listed = shop.cli("inbox")
    assert listed.status == 0 and "Good" in listed.out and "cat.md is skipped" in listed.err
    loaded = shop.cli("memory", "load", shop.lines(LINE | {"guard": "cat 'x"}, LINE))
    assert "Line 1 is skipped" in loaded.err and "1 waiting" in loaded.out
