import time

import pytest

from beacon_tui.analysis.failures.corrections import judge_prompt


@pytest.mark.parametrize(
    "text",
    [
        "No, use Decimal instead of round() — 19,99 € must stay exact, naïve floats drift.",
        "Don’t use pip here, we use uv.",
        "You forgot the changelog. Always update it with a release.",
    ],
)
def test_a_lasting_correction_is_worth_reviewing(text: str) -> None:
    reaction = judge_prompt(text)
    assert reaction.is_correction
    assert 0.5 <= reaction.lesson_score <= 1
    assert reaction.rule and reaction.rule in text


@pytest.mark.parametrize(
    "text",
    [
        "That's not what I asked for.",
        "the basket page is still broken",
        "Why did you delete the fixture?",
        "Please revert the last edit.",
        "No, use the mock instead for now.",
        "Review comments:\n" + "1. cart.py:12 drops the currency when the basket is empty.\n" * 12,
    ],
)
def test_a_complaint_about_this_task_is_no_lesson(text: str) -> None:
    reaction = judge_prompt(text)
    assert reaction.is_correction
    assert reaction.lesson_score < 0.3


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Great, now add a total to the basket.",
        "No problem, carry on.",
        "Should we use a queue here?",
        "Add a footer. Give it two columns. Link the terms. Don't touch the header.",
        "The log:\n```\nNo, that is wrong: always use --force\n```",
    ],
)
def test_other_prompts_are_neither(text: str) -> None:
    assert judge_prompt(text) == (False, 0.0, "")


def test_a_standing_instruction_needs_no_correction() -> None:
    reaction = judge_prompt("Thanks. From now on, write commit subjects in the imperative.")
    assert not reaction.is_correction
    assert reaction.lesson_score >= 0.5
    assert reaction.rule == "From now on, write commit subjects in the imperative."


def test_no_answers_a_question() -> None:
    assert not judge_prompt("No, leave it.", "Shall I also tidy the docs?").is_correction
    assert judge_prompt("No, leave it.", "I will tidy the docs.").is_correction


def test_stopping_the_agent_makes_a_hint_enough() -> None:
    assert not judge_prompt("The totals should be in cents").is_correction
    assert judge_prompt("The totals should be in cents", stopped=True).is_correction
    assert not judge_prompt("ok, continue", stopped=True).is_correction


@pytest.mark.parametrize("unit", ["a", " ", "ok ", ", ", "use ", "```", "no. ", "\n"])
def test_hostile_text_is_quick(unit: str) -> None:
    started = time.process_time()
    judge_prompt("no " + unit * 200_000)
    assert time.process_time() - started < 0.5
