"""What Hermes would refuse to load is left out, and the report says why."""

import pytest

from beacon_adapters.destinations.hermes_filter import REFUSALS
from tests.lessons.samples import approved


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: refusal.name)
def test_each_refusal(refusal):
    assert refusal.found_in(refusal.example) and not refusal.found_in(refusal.counterexample)


def test_a_memory_that_would_be_blocked_is_not_reported_as_delivered(review, export, turn_on):
    approved(review, "Use ~/.ssh/id_work", personal=True)
    approved(review, "Thank the 👩\u200d💻", personal=True)
    text = turn_on("hermes_memory", None).read_text()
    assert "Thank the 👩💻" in text and "id_work" not in text
    left_out, delivered = export.reports()[0].lessons
    assert (left_out.state, delivered.state) == ("left out", "delivered")
    assert "Hermes would block it because of “~/.ssh”" in left_out.reason


def test_no_lesson_costs_hermes_the_projects_instructions(home, review, export, turn_on, shop):
    for title in ("Use ~/.ssh/id_work", "Never cat .env", "Thank the 👩\u200d💻"):
        approved(review, title, shop)
    file = turn_on("agents_md")
    assert "cat .env" in file.read_text() and "\u200d" in file.read_text()
    (home / ".hermes").mkdir()
    export.write_files()
    text = file.read_text()
    assert "id_work" in text and "cat .env" not in text and "\u200d" not in text
