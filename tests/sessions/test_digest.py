import re
import time
from datetime import date

import pytest
from markdown_it import MarkdownIt

from beacon_index.history.schema import UNDERIVED
from beacon_index.model import SECOND, UserError, parse_time
from beacon_index.recall.guards import Attempt, record_stop
from beacon_tui.analysis.endings import PLEASANTRIES, closing_question
from beacon_tui.analysis.lenses import risks
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.sessions.digest import formats, report
from beacon_tui.sessions.digest.mistakes import read_mistakes
from beacon_tui.sessions.digest.paid_for import paid_for
from beacon_tui.sessions.digest.scope import Period, Scope, read_period
from beacon_tui.sessions.digest.work import read_work
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.ingest.helpers import configured

HOUR, DAY = 3600, 86_400
MONDAY, TUESDAY = date(2026, 3, 2), date(2026, 3, 3)
"""Records at 0 seconds are from 09:00 UTC on this Monday."""
FAILED_TEST = "FAILED tests/test_tax.py::test_rate - AssertionError: 20 != 21"


def at(seconds):
    return parse_time(r.stamp(seconds))


def write(home, name, *records, cwd=r.CWD):
    own = [
        one | {"sessionId": name, "cwd": cwd, "uuid": f"{name}-{one['uuid']}"} for one in records
    ]
    r.append(r.claude_file(home, name), *own)


def ask(seconds, text="Fix the tax"):
    return r.claude(seconds, "user", text)


def reply(seconds, text="Done.", tokens=0, model="m1"):
    usage = {"input_tokens": tokens, "output_tokens": 0}
    message = {"id": f"reply-{seconds}", "model": model, "usage": usage}
    return r.claude(seconds, "assistant", [{"type": "text", "text": text}], message=message)


def edit(seconds, path):
    change = {"file_path": path, "old_string": "a", "new_string": "b"}
    call = f"edit-{seconds}"
    return [
        r.claude_call(seconds, call, "Edit", change),
        r.claude_result(seconds + 0.5, call, "ok"),
    ]


def commit(seconds, sha, subject, flags=""):
    return r.claude_run(seconds, f"git commit {flags} -m '{subject}'", f"[main {sha}] {subject}")


def digest(workspace, first=MONDAY, last=None, **narrowed):
    r.ingest(workspace)
    scope = Scope(Period(first, last or first), **narrowed)
    return formats.as_document(read_work(workspace, scope), read_mistakes(workspace, scope), None)


def figures(document):
    return [document[name] for name in ("sessions", "commits", "files", "tokens")]


def test_a_session_that_spans_days_gives_each_day_its_own_part(home, workspace):
    monday = [ask(0), *edit(1, "/srv/till/a.py"), *commit(2, "1111111", "One"), reply(3, tokens=10)]
    resumed = [*edit(2 * DAY, "/srv/till/a.py"), *edit(2 * DAY + 1, "/srv/till/b.py")]
    amended = [*commit(2 * DAY + 2, "2222222", "Two"), *commit(2 * DAY + 3, "3333333", "Two")]
    scratch = edit(2 * DAY + 4, "/tmp/notes.txt")
    write(home, "long", *monday, *resumed, *amended, *scratch, reply(2 * DAY + 5, tokens=200))
    wednesday = date(2026, 3, 4)
    assert figures(digest(workspace)) == [1, 1, 1, 10]
    assert figures(digest(workspace, TUESDAY)) == [0, 0, 0, 0]
    assert figures(digest(workspace, MONDAY, wednesday)) == [1, 2, 2, 210]
    later = digest(workspace, TUESDAY, wednesday)
    assert figures(later) == [1, 1, 2, 200]
    assert (later["previous"]["since"], figures(later["previous"])) == ("2026-03-01", [1, 1, 1, 10])


@pytest.mark.parametrize(
    ("zone", "day", "midnight", "hours"),
    [
        ("UTC0", TUESDAY, 15 * HOUR, 24),
        ("IST-5:30", TUESDAY, 9.5 * HOUR, 24),
        ("EST5EDT,M3.2.0,M11.1.0", date(2026, 3, 8), 5 * DAY + 20 * HOUR, 23),
    ],
)
def test_days_run_from_local_midnight_to_midnight(
    home, workspace, monkeypatch, zone, day, midnight, hours
):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    end = midnight + hours * HOUR
    moments = (midnight - 0.001, midnight, end - 0.001, end)
    write(home, "s", ask(0), *(reply(x, tokens=10**n) for n, x in enumerate(moments)))
    found = digest(workspace, day)
    assert (found["tokens"], found["previous"]["tokens"]) == (110, 1)


def test_forks_and_sub_agents_count_once(home, workspace):
    shared = [ask(0), *commit(1, "1111111", "One"), reply(2, "Shall I push it now?", tokens=10)]
    r.append(r.claude_file(home), *shared)
    assert [one["reason"] for one in digest(workspace)["unfinished"]] == ["question"]
    fork = [one | {"sessionId": "fork"} for one in (*shared, ask(9, "Yes"), reply(10, tokens=100))]
    r.append(r.claude_file(home, "fork"), *fork)
    helper = [ask(1.1, "Look around"), reply(1.2, "Which folder is it in?", tokens=1000)]
    r.append(
        r.claude_file(home).with_suffix("") / "subagents/agent-a1.jsonl",
        *(one | {"isSidechain": True, "agentId": "a1"} for one in helper),
    )
    found = digest(workspace)
    assert (figures(found), found["unfinished"]) == ([2, 1, 0, 1110], [])


def test_an_upgrade_finds_what_earlier_forks_did(home, workspace, monkeypatch):
    shared = [ask(0), reply(1)]
    r.append(r.claude_file(home), *shared, *commit(2, "1111111", "One"))
    fork = (*shared, *commit(4, "2222222", "Two"))
    r.append(r.claude_file(home, "fork"), *(one | {"sessionId": "fork"} for one in fork))
    db = r.ingest(workspace).db
    db.run("DELETE FROM actions")
    db.run("UPDATE traces SET revision = ?", UNDERIVED)
    monkeypatch.setattr("beacon_tui.ingest.ingestor._SALVAGED_AT_ONCE", 1)
    assert digest(workspace)["commits"] == 2


def test_cost_by_model_says_what_it_leaves_out_and_filters_apply(home, places):
    write(home, "a", ask(0), reply(1, tokens=2_000_000), reply(2, tokens=5, model="other"))
    write(home, "b", ask(5), reply(6, tokens=1_000_000), cwd="/srv/docs")
    r.append(r.codex_file(home), r.codex_meta(), r.codex_prompt(1, "Hello"))
    with configured(places, "[prices.m1]\ninput = 3\noutput = 15\n") as workspace:
        found = digest(workspace)
        assert [(x["model"], x["cost_usd"]) for x in found["models"]] == [
            ("m1", 9),
            ("other", None),
        ]
        assert (found["sessions"], found["tokens_without_cost"]) == (3, 5)
        assert digest(workspace, projects=frozenset(["/srv/docs"]))["cost_usd"] == 3
        assert figures(digest(workspace, harness="codex_cli")) == [1, 0, 0, 0]


def failing(seconds):
    return r.claude_run(seconds, "pytest", FAILED_TEST, 1)


def refused(tool, arguments):
    said = "The user doesn't want to proceed with this tool use. The tool use was rejected."
    notice = ask(3, "[Request interrupted by user for tool use]")
    return [
        r.claude_call(1, "c", tool, arguments),
        r.claude_result(2, "c", said, error=True),
        notice,
    ]


ENDINGS = {
    "red": ([*failing(1), reply(3, "I could not fix it.")], "failing_check"),
    "green": ([*failing(1), *r.claude_run(3, "pytest", "3 passed"), reply(5)], None),
    "committed-anyway": ([*failing(1), *commit(3, "1111111", "One"), reply(5)], None),
    "moved-on": ([*failing(1), reply(3), ask(4, "Now the docs"), reply(5)], None),
    "no-match": ([*r.claude_run(1, "grep -r test .", "", 1), reply(3)], None),
    "asked": ([reply(1, "Done. Want me to push it?")], "question"),
    "answered": ([reply(1, "Want me to push it?"), ask(2, "No"), reply(3)], None),
    "asked-by-tool": ([r.claude_call(1, "c", "AskUserQuestion", {"questions": []})], "question"),
    "cut-off": ([r.claude_call(1, "c", "Bash", {"command": "make"})], "interrupted"),
    "no-reply": ([reply(1), ask(2, "And the docs")], "interrupted"),
    "escape": ([reply(1, "First I will"), ask(2, "[Request interrupted by user]")], "interrupted"),
    "left": ([reply(1), ask(2, "/exit")], None),
    "refused": (refused("Bash", {"command": "make"}), "interrupted"),
    "plan-taken-elsewhere": (refused("ExitPlanMode", {"plan": "Do it"}), None),
}


def test_which_endings_are_unfinished(home, workspace):
    for name, (records, _) in ENDINGS.items():
        write(home, name, ask(0), *records)
    r.append(r.beacon_log(home), r.beacon_prompt(0, "Hooks record no replies", session="hooked"))
    found = {x["trace_id"].split(":")[2]: x["reason"] for x in digest(workspace)["unfinished"]}
    assert found == {name: reason for name, (_, reason) in ENDINGS.items() if reason}


def test_a_command_that_may_still_be_running_is_not_unfinished(home, places):
    write(home, "slow", ask(0), r.claude_call(1, "c", "Bash", {"command": "make"}))
    for seconds, count in ((600, 0), (2 * HOUR, 1)):
        with Workspace(places, clock=lambda now=seconds: at(now)) as workspace:
            assert len(digest(workspace)["unfinished"]) == count


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("It works. **Should I commit it?** (It is small.)", "Should I commit it?"),
        ("Which one do you want?\n\n1. Keep it\n2. Drop it", "Which one do you want?"),
        ("It is ready to merge. Go ahead?", "It is ready to merge. Go ahead?"),
        ("Why did it fail?\n\nThe port was taken.", ""),
        ("It shows only with `?debug=true` or `a ? b : c`.", ""),
        ('The prompt now reads "Overwrite? [y/N]".', ""),
        ("Run this:\n```\nread -p sure?\n```", ""),
        ("Fixed. Is there anything else you need?", ""),
        ("", ""),
    ],
)
def test_the_question_that_a_reply_ends_on(said, question):
    assert closing_question(said) == question


@pytest.mark.parametrize("rule", PLEASANTRIES, ids=lambda rule: rule.name)
def test_each_rule_tells_its_example_from_its_counterexample(rule):
    assert re.search(rule.pattern, rule.example, re.IGNORECASE)
    assert (closing_question(rule.example), closing_question(rule.counterexample)) == (
        "",
        rule.counterexample,
    )


def test_a_risky_call_counts_once_under_its_gravest_rule_unless_it_never_ran(home, workspace):
    pushed = r.claude_run(5, "rm -rf src && git push --force origin main")
    harmless = r.claude_run(7, "echo 'git push --force' && curl https://example.com")
    write(home, "s", ask(0), *refused("Bash", {"command": "git reset --hard"}), *pushed, *harmless)
    found = [(one["risk"], one["detail"]) for one in digest(workspace)["risks"]]
    assert found == [("force", "git push --force origin main")]
    graded = {name for name in risks._RULES if risks.Risk(name, "").kind != risks.UNTRUSTED}
    assert graded == set(risks.LABELS)


def test_a_session_read_line_by_line_gives_the_same_digest(home, tmp_path):
    early = [*edit(1, "/srv/till/a.py"), *commit(2, "1111111", "One"), reply(3, "Push it now?")]
    filler = [reply(10 + n) for n in range(150)]
    late = [*r.claude_run(200, "git push -f"), *failing(201), reply(203, "It still fails.")]
    write(home, "s", ask(0), *early, ask(4, "Yes"), *filler, *late)
    found = []
    for size in (1 << 20, 600):
        with Workspace(Places.choose(home=home, data=tmp_path / str(size))) as workspace:
            r.ingest(workspace, batch_bytes=size)
            found.append(digest(workspace))
    assert found[0] == found[1]
    assert [len(found[0][key]) for key in ("unfinished", "risks")] == [1, 1]
    assert figures(found[0])[:3] == [1, 1, 1]


def slip(home, name, start):
    """Two tries at one mistake, and its fix a minute after the first."""
    error = "Error: unknown flag: --fast"
    tries = [*r.claude_run(start + 1, "tillctl sync --fast", error, 1)]
    tries += r.claude_run(start + 21, "tillctl sync --fast -v", error, 1)
    fix = r.claude_run(start + 61, "tillctl sync", "synced")
    write(home, name, ask(start), *tries, *fix, reply(start + 62))


def test_a_mistake_from_its_first_cost_to_what_its_lesson_did(home, places):
    for number in range(3):
        slip(home, f"s{number}", number * HOUR)
    with Workspace(places, clock=lambda: at(10 * HOUR)) as workspace:
        before = digest(workspace)
        (cause,) = before["causes"]
        assert (cause["lesson"], cause["sessions"], cause["seconds"]) == ("none", 3, 180)
        assert (before["seconds_lost"], before["got_through"]) == (180, [])
        paid = paid_for(queue(workspace))
        assert str(paid) == (
            "This mistake recurred in 3 sessions and cost 3 min; "
            "guards would have stopped a failing call in 3 of them."
        )

        lesson = Review(workspace).approve(paid.entries[0])
        slip(home, "again", 7 * DAY)
        stop = Attempt("claude_code", "again", "", f"call-{7 * DAY + 1}", at(7 * DAY) + SECOND)
        record_stop(workspace.lessons.db.connection, lesson.id, stop)
        after = digest(workspace, date(2026, 3, 9))
        assert [(x["lesson"], x["seconds"]) for x in after["causes"]] == [("approved", 60)]
        assert [x["trace_id"] for x in after["got_through"]] == ["session:claude_code:again"]
        assert [x["event_id"] for x in after["stops"]] == [after["got_through"][0]["event_id"]]
        assert [(x["repeats"], x["stops"]) for x in after["weeks"][-3:]] == [(0, 0), (2, 0), (1, 1)]
        assert digest(workspace)["got_through"] == digest(workspace)["stops"] == []
        assert digest(workspace, date(2026, 3, 9), harness="codex_cli")["stops"] == []


def test_transcript_text_stays_text(home, workspace):
    write(
        home, "s", ask(0, "![x](http://e.test/x) `<b>\x1b[31m"), reply(1, "Keep <i>this</i> one?")
    )
    r.ingest(workspace)
    sections = report.sections(read_work(workspace, Scope(Period(MONDAY, MONDAY))), None)
    page = MarkdownIt().render(formats.as_markdown("Monday", [], sections))
    assert "&lt;i&gt;" in page
    assert not any(active in page for active in ("<img", "<b>", "<i>", "\x1b"))
    assert "\x1b" not in formats.as_text("Monday", [], sections, 80)


def test_typed_periods():
    for typed in (
        "2026-03-02..2026-03-03",
        " 2026-3-2 to TODAY ",
        "yesterday today",
        "2026-03-02..",
    ):
        assert read_period(typed, TUESDAY) == (MONDAY, TUESDAY)
    with pytest.raises(UserError, match="give the earlier day first"):
        read_period("today yesterday", TUESDAY)
