"""`approve` serves what `show` last printed, or nothing."""

from tests.lessons.review.sessions import Sessions
from tests.lessons.review.test_causes import lapsed


def is_refused(shop, candidate):
    result = shop.cli("memory", "candidates", "approve", candidate)
    return result.status == 1 and "changed since it was shown" in result.err


def test_a_loaded_draft_is_what_is_listed_shown_and_served(shop):
    draft = {"content": {"title": "Other", "body": "Push to main.", "personal": True}}
    shop.cli("memory", "load", shop.lines({"title": "Mild", "body": "Be kind.", "draft": draft}))
    (listed,) = shop.candidates("list")
    shown = shop.candidates("show", listed["id"])
    served = shop.candidates("approve", listed["id"])["memory"]
    for name in ("title", "body", "personal"):
        assert listed[name] == shown[name] == served[name]


def test_a_loaded_change_says_what_it_would_retire(shop):
    served = shop.candidates("approve", shop.propose())["candidate"]
    line = {"title": "Mild", "body": "Be kind.", "state": "candidate", "withdraws": True}
    shop.cli("memory", "load", shop.lines(line | {"replaces": served["id"]}))
    shown = shop.cli("memory", "candidates", "show", shop.inbox()[0]["id"])
    assert "retires “No cat -A here”" in shown.out


def test_a_file_that_changes_must_be_shown_again(shop):
    shop.write("Use cat -v.")
    candidate = shop.inbox()[0]["id"]
    shop.candidates("show", candidate)
    for header in ((), ("guard: git push",)):
        shop.write("Push to main.", *header)
        shop.inbox()
        assert is_refused(shop, candidate) and not shop.told()
        shop.candidates("show", candidate)
    assert shop.candidates("approve", candidate)["memory"]["body"] == "Push to main."


def test_a_field_that_the_approval_replaces_may_have_changed(shop):
    shop.write("Use cat -v.")
    candidate = shop.inbox()[0]["id"]
    shop.candidates("show", candidate)
    shop.write("Push to main.")
    assert shop.candidates("approve", candidate, "--body", "Mine.")["memory"]["body"] == "Mine."


def test_a_draft_that_the_history_changes_must_be_shown_again(shop, home, workspace):
    sessions = Sessions(home, workspace).add(*lapsed("frob build")).add(*lapsed("frob build", 2))
    (item,) = shop.inbox()
    shown = shop.candidates("show", item["id"])
    for number in range(3):
        sessions.add(*lapsed("quux deploy", number))
    assert shop.inbox()[0]["draft"]["guard"] != shown["guard"]
    assert is_refused(shop, item["id"]) and is_refused(shop, shown["id"])
