import re

from beacon_tui.lessons.review.listing import Listing
from tests.lessons.impact.till import SEED, TESTS
from tests.lessons.samples import approved
from tests.ui.driver import NARROW, workstation


async def test_the_view_tells_how_a_lesson_was_followed_withheld_and_served_again(till):
    assert till.begin("heeds").prompted().sent
    till.run(SEED).run(TESTS)
    till.script.unlink()
    assert not till.begin("without").fail().answered().sent
    async with workstation(till.workspace, (140, 44), notifications=False) as user:
        await user.press("4")
        await user.sees(
            "1 stale", "! stale", "Withheld in", "avoided in 1 session", "while withheld"
        )
        till.script.write_text("#!/bin/sh\n")
        assert till.begin("back").prompted().sent
        await user.sees("served again")
        assert "stale" not in user.screen
        await user.sees("Given to 1 session; no effect seen yet")
        assert re.findall(r"\d\d:\d\d . (served again|\w+)", user.screen) == [
            *("failed", "approved", "delivered", "followed"),
            *("recurred", "withheld", "served again", "delivered"),
        ]
        await user.press("w", "g", "j", "j", "j", "enter")
        await user.sees("Timeline · Claude Code · till")
        assert re.search(r">.*seed\.sh", user.screen)


async def test_a_lesson_is_shared_and_installed_only_after_its_preview(till):
    def files():
        return sorted(
            path.relative_to(till.root).parts[0] for path in till.root.glob(".[ab]*/**/*.md")
        )

    async with workstation(till.workspace, NARROW) as user:
        await user.press("4", "S")
        await user.sees("Writes this to .beacon/lessons/", "title: Seed the ledger")
        await user.press("escape")
        assert files() == []
        await user.press("S", "enter", "I")
        await user.sees("name: ", "install the skill")
        await user.press("enter")
        assert files() == [".agents", ".beacon"]
        await user.press("S", "enter", "I", "enter")
        assert files() == []
        await user.press("T")
        await user.sees("by project", "before: 4 ·")


def test_the_list_rereads_only_what_has_changed(till):
    listing = Listing(till.workspace.lessons)
    first = listing.find("")
    assert listing.find("") is first
    entry = approved(till.review, "Pin the zone")
    till.review.retire(entry, "")
    served, retired = listing.find("")
    assert served is first[0] and retired.state == "retired"
    assert listing.find("zon") == [retired]
