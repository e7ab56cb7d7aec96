import json

from beacon_index.model import SECOND
from beacon_tui.lessons.impact.outcomes import Chart
from beacon_tui.lessons.retrieval.documents import brief_document
from beacon_tui.lessons.retrieval.serving import Asker, record_uses
from tests.cli.conftest import cli
from tests.delivery.forwarding.conftest import stop
from tests.lessons.impact.till import DAY, ERROR, SEED, TESTS
from tests.records import claude_call, claude_result

__all__ = ["cli"]


def test_each_later_session_is_judged_by_what_it_shows(till):
    till.begin("heeds").prompted().run(f"{SEED} && {TESTS}")
    till.begin("recovers").fail().answered().run("bash scripts/seed.sh").run(TESTS)
    till.begin("ignores").prompted().fail()
    till.begin("persists").fail().answered().fail()
    till.begin("remedy-wears-off").prompted().run(SEED).fail()
    till.begin("untold").fail().run(SEED).run(TESTS)
    till.begin("gives-up").fail().answered()
    till.begin("lucky").prompted().run(TESTS)
    till.begin("only-reads").prompted().run(f"cat {SEED}")
    till.begin("remedy-breaks").prompted().run(SEED, "seed.sh: Permission denied", 126)
    till.begin("ran-before-told").run(SEED).prompted()
    till.begin("unrelated").run(TESTS, "AssertionError: 3 != 4", 1).run(SEED)
    assert till.outcomes() == {
        "heeds": "avoided",
        "recovers": "fix_used",
        **dict.fromkeys(["ignores", "persists", "remedy-wears-off"], "despite_delivery"),
        "untold": "never_arrived",
        **dict.fromkeys(
            ["gives-up", "lucky", "only-reads", "remedy-breaks", "ran-before-told"], "nothing_seen"
        ),
    }


def test_a_failure_dated_just_after_the_hook_that_answered_it_was_not_forewarned(till):
    till.begin("late").answered()
    till.at -= 9
    till.fail()
    assert till.outcomes() == {"late": "nothing_seen"}
    till.fail()
    assert till.outcomes() == {"late": "despite_delivery"}


def test_an_mcp_delivery_finds_its_session_by_the_result_of_the_call(till):
    def serve():
        asker = Asker.of(str(till.root), None)
        record_uses(till.workspace, [till.lesson.memory_id], asker, "task", "claude-code")

    def call(tool, result):
        name, at = f"mcp__beacon-tui__{tool}", till.at
        return till.write(
            claude_call(at, f"mcp-{at}", name, {}, **till.fields),
            claude_result(at + 1, f"mcp-{at}", result, **till.fields),
        )

    till.begin("asks")
    serve()
    call("get_memory_context", json.dumps({"context": [brief_document(till.lesson)]})).run(SEED)
    till.begin("finds-nothing")
    call("get_memory", f"memory not found: {till.lesson.memory_id}").fail()
    till.at += DAY
    serve()
    assert till.outcomes() == {"asks": "avoided", "finds-nothing": "never_arrived"}
    assert [use.at for use in till.worth().unplaced] == [till.now]


def test_nothing_counts_against_a_retired_lesson(till):
    till.begin("while-served").fail()
    till.review.retire(till.review.find(till.lesson.id), "")
    till.begin("afterwards").fail()
    assert till.outcomes() == {"while-served": "never_arrived"}


def test_stats_count_by_project_and_by_lesson(till, cli):
    till.begin("recovers").fail().answered().run(SEED).run("git status").run(TESTS)
    till.begin("piped").run(f"{TESTS} 2>&1 | tail", ERROR)
    (project,) = cli.json("memory", "stats", "--project", till.root)["projects"]
    (lesson,) = project["lessons"]
    assert {name for name, count in project["outcomes"].items() if count} == {
        "fix_used",
        "never_arrived",
    }
    assert lesson["recovery"] == {
        "before": {"fixed": 1, "median_attempts": 4, "never_fixed": 0},
        "after": {"fixed": 1, "median_attempts": 2, "never_fixed": 1},
    }
    assert [sum(lesson["chart"][x]) for x in ("failed", "delivered", "followed")] == [4, 1, 1]
    story = cli.json("memory", "stats", lesson["id"])["story"]
    assert (
        " ".join(x["what"] for x in story) == "failed approved recurred delivered followed recurred"
    )
    assert (
        "Failed again in 1 session; its fix was used"
        in cli("memory", "stats", "--all-projects").out
    )
    assert f"fix used: {SEED}" in cli("memory", "stats", lesson["id"]).out
    assert "--all-projects" in cli("memory", "stats").err
    assert "memory not found" in cli("memory", "stats", "memory_0").err


def test_a_chart_widens_its_periods_to_hold_everything():
    now = 1000 * DAY * SECOND
    ago = [now - days * DAY * SECOND for days in (0, 1, 47)]
    chart = Chart.of({"failed": [0, *ago, *[now] * 98], "followed": []}, now)
    assert (chart.days, chart.bars("failed")) == (2, "▁" + "·" * 22 + "█")
    assert chart.axis(now - 20 * DAY * SECOND).index("▲") == 13


def test_stops_count_in_the_statistics_and_the_doctor_tells_of_a_pause(till, cli):
    stop(till.workspace, till.lesson.id)
    assert "Its guard stopped 1 call" in cli("memory", "stats", "--all-projects").out
    assert "Guards are paused" not in cli("doctor").out
    cli("guards", "pause")
    assert "Guards are paused" in cli("doctor").out
