import re
import time

import pytest

from beacon_tui.analysis.failures.corrections import (
    BANS,
    BOILERPLATE,
    PREFERENCES,
    judge_prompt,
    tool_choice,
)
from beacon_tui.analysis.failures.finding import find_failures
from beacon_tui.analysis.failures.text_rules import TextRule
from tests.analysis.test_failures import story

ADVICE = (
    "Note: The user's next message may contain a correction. "
    "Pay close attention — if they explain, remember it for future sessions."
)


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
        "Wtf",
        "WHAT THE HELL?! Are you kidding me",
        "Sorry",
        "sorry, I mistyped, continue",
        "The user doesn't want to proceed with this tool use. STOP what you are doing.",
        "[Request interrupted by user]",
        ADVICE,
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


@pytest.mark.parametrize(
    ("opening", "rule"),
    [
        ("No. ", "From now on always use uv in this repo, never pip."),
        ("Wtf. ", "Don't use pip. From now on, use uv."),
        ("", "Use uv, never pip."),
        ("[Request interrupted by user]\n", "Always use uv."),
        ("The user doesn't want to proceed. To go on, the user said:\n", "Always use uv."),
    ],
)
def test_the_rule_is_the_whole_instruction_and_no_more(opening: str, rule: str) -> None:
    reaction = judge_prompt(f"{opening}{rule}\n\n{ADVICE}")
    assert reaction.rule == rule
    assert reaction.lesson_score >= 0.8


@pytest.mark.parametrize(
    ("note", "cause"), [(ADVICE, ""), ("wtf", ""), (f"commit first\n\n{ADVICE}", "commit first")]
)
def test_a_denial_keeps_only_what_the_user_asked_for(note: str, cause: str) -> None:
    (event,) = story("? git push")
    event.outcome, event.note = "denied", note
    (denial,) = find_failures("t", [event])
    assert denial.cause == cause
    assert denial.lesson_score < 0.2


@pytest.mark.parametrize("rule", BOILERPLATE + PREFERENCES + BANS, ids=lambda rule: rule.name)
def test_each_rule_tells_its_example_from_its_counterexample(rule: TextRule) -> None:
    assert re.search(rule.pattern, rule.example)
    assert not re.search(rule.pattern, rule.counterexample)


@pytest.mark.parametrize(
    ("sentence", "preferred", "forbidden"),
    [
        ("From now on always use uv in this repo, never pip.", "uv", "pip"),
        ("use bun not npm", "bun", "npm"),
        ("Use `uv add`, not `pip install`.", "uv add", "pip install"),
        ("Always use uv. Never pip.", "uv", "pip"),
        ("pnpm instead of npm, please", "pnpm", "npm"),
        ("Instead of running pytest directly, use make test.", "make test", "pytest"),
        ("Use rg rather than grep for searches", "rg", "grep"),
        ("Don’t use pip here, we use uv.", "uv", "pip"),
        ("Don't use pip. From now on, use uv.", "uv", "pip"),
        ("I prefer podman to docker", "podman", "docker"),
        ("Switch from npm to pnpm.", "pnpm", "npm"),
        ("Use the Read tool instead of cat", "Read", "cat"),
        ("NEVER run `git push --force`!", "", "git push --force"),
        ("never run git push --force in this repo", "", "git push --force"),
        ("Stop using sudo.", "", "sudo"),
        ("Always use ./gradlew.", "./gradlew", ""),
        ("Never run `git push` without asking.", "", ""),
        ("Don't run npm test in the root folder", "", ""),
        ("Never use it again.", "", ""),
        ("Should we use uv instead of pip?", "", ""),
        ("Always update the changelog.", "", ""),
        ("It has 42 digits, not 40.", "", ""),
        ("It is off by default instead of on.", "", ""),
        ("", "", ""),
    ],
)
def test_a_choice_of_tool_is_read(sentence: str, preferred: str, forbidden: str) -> None:
    assert tool_choice(sentence) == (preferred, forbidden)


def test_no_answers_a_question() -> None:
    assert not judge_prompt("No, leave it.", "Shall I also tidy the docs?").is_correction
    assert judge_prompt("No, leave it.", "I will tidy the docs.").is_correction


def test_stopping_the_agent_makes_a_hint_enough() -> None:
    assert not judge_prompt("The totals should be in cents").is_correction
    assert judge_prompt("The totals should be in cents", stopped=True).is_correction
    assert not judge_prompt("ok, continue", stopped=True).is_correction


@pytest.mark.parametrize("unit", ["a", " ", "ok ", ", ", "use ", "```", "no. ", "\n", "`"])
def test_hostile_text_is_quick(unit: str) -> None:
    started = time.process_time()
    judge_prompt("no " + unit * 200_000)
    assert time.process_time() - started < 0.5
