"""What the inbox learns from whole histories. The tools in them are made up."""

import pytest

from beacon_index.model import Content, UserError
from beacon_tui.analysis.causes.clues import first_release_keys
from beacon_tui.lessons.retrieval.fixes import past_fixes
from beacon_tui.lessons.review import causes
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.warnings import cautions, guard_record

LEASE = "vault: lease {} for the depot has lapsed"
NO_FLAG = ("frob build --turbo", "frob: unknown flag: --turbo", 2)
NO_SKILL = ("Skill", {"skill": "ship"}, "<tool_use_error>Unknown skill: ship</tool_use_error>")
EDIT = {"file_path": "a.py", "old_string": "a", "new_string": "b"}


def lapsed(command, number=1, code=1):
    return (command, f"error: {LEASE.format(number)}", code), (f"DEPOT=local {command}",)


def shapes(entries):
    return sorted((len(entry.item.traces), entry.content.title) for entry in entries)


def test_one_cause_is_one_item_across_commands_and_behind_a_pipe(sessions):
    sessions.add(*lapsed("frob build")).add(*lapsed("frob build", 77))
    sessions.add(*lapsed("quux deploy", 5)).add(*lapsed("frob build | tail -3", 912, code=0))
    (entry,) = sessions.inbox()
    assert entry.content.title == "Set DEPOT=local to run frob"
    assert entry.reason.startswith("in 4 sessions over 4 days")
    assert (
        entry.content.body.count("has lapsed") == 1 and "lapsed" not in entry.content.applicability
    )


def test_what_only_one_fix_has_is_left_out_of_the_draft(sessions):
    failing, _ = lapsed("frob build")
    for extra in ("--colour", "--jobs=2", "--trace"):
        sessions.add(failing, (f"DEPOT=local frob build {extra}",))
    (entry,) = sessions.inbox()
    assert entry.content.title == "Set DEPOT=local to run frob"
    assert entry.content.guard == "frob without DEPOT="
    assert not any(extra in entry.content.body for extra in ("--colour", "--jobs", "--trace"))


def test_an_error_that_passing_runs_print_too_joins_nothing(sessions):
    noise = "error: the mock gateway refused the handshake"
    for name in ("rope", "sail"):
        sessions.add(
            (f"frob {name}", f"{noise}\nfatal: the {name} is frayed", 1),
            ("frob all", f"{noise}\n3 passed"),
        )
    assert [count for count, _ in shapes(sessions.inbox(everything=True))] == [1, 1]


def test_a_built_in_tool_that_keeps_failing_is_a_cause_of_its_harness(sessions, workspace):
    assert sessions.add(NO_SKILL).inbox() == []
    (entry,) = sessions.add(NO_SKILL, ("Skill", {"skill": "review"}, "")).inbox()
    assert (entry.content.guard, entry.content.harness) == ("Skill: skill=ship", "claude_code")
    record = "would have stopped 2 failures, and none of 1 call that worked"
    assert guard_record(workspace, entry) == record


def test_a_cause_of_the_machine_is_offered_once_and_a_projects_own_in_each(sessions):
    for cwd in ("/srv/till", "/srv/blog"):
        missing = ("timeout 9 make", "zsh: command not found: timeout", 127)
        sessions.add(missing, ("make",), *lapsed("frob build"), cwd=cwd)
    scopes = sorted((entry.content.personal, entry.content.guard) for entry in sessions.inbox())
    assert scopes == [(False, ""), (False, ""), (True, "timeout")]


def test_one_session_supports_a_guard_only_if_the_error_names_the_culprit(sessions):
    sessions.add(NO_FLAG, ("frob build",), *lapsed("quux deploy"))
    assert sorted(entry.content.guard for entry in sessions.inbox()) == ["", "frob --turbo"]


def test_a_shape_that_has_also_worked_gets_no_guard(sessions):
    (entry,) = sessions.add(NO_FLAG, ("frob build",)).add(("frob test --turbo",)).inbox()
    assert entry.content.guard == "frob build --turbo"
    (entry,) = sessions.add(("frob build --turbo",)).inbox()
    assert entry.content.guard == ""


def test_a_fix_that_skips_a_check_is_cautioned_and_ranks_low(sessions, workspace):
    refused = ("git commit -m x", "error: the commit hook found a stale manifest", 1)
    sessions.add(refused, ("git commit --no-verify -m x",), *lapsed("frob build"))
    safe, unsafe = sessions.inbox()
    assert cautions(workspace, safe) == []
    assert cautions(workspace, unsafe) == ["The fix skips a check (--no-verify)."]
    assert unsafe.content.guard == ""


def test_a_standing_rule_always_applies_and_guards_what_it_forbids(sessions, workspace, review):
    rule = "No. From now on always use uv in this repo, never pip."
    (entry,) = sessions.add(
        "Add alembic", ("pip install alembic",), rule, ("uv add alembic",)
    ).inbox()
    content = entry.content
    assert (content.title, content.guard) == ("Use uv, never pip", "pip install")
    assert content.always_applies
    review.approve(entry)
    missing = ("frob", "ModuleNotFoundError: No module named 'rope'", 1)
    (against,) = sessions.add(missing, ("pip install rope",), ("frob",)).inbox()
    assert cautions(workspace, against) == ["It contradicts the lesson “Use uv, never pip”."]


def test_the_usual_checks_before_a_commit_are_a_workflow_below_the_causes(sessions):
    for _ in range(4):
        sessions.add(("make lint",), ("make test",), ("git commit -m x",))
    cause, routine = sessions.add(*lapsed("frob build")).inbox()
    assert routine.content.body == "Before a commit, run `make lint`, then `make test`."
    assert cause.score > routine.score


def test_items_are_merged_and_split_and_stay_so_as_they_grow(sessions, workspace):
    sessions.add(*lapsed("frob build")).add(*lapsed("quux deploy")).add(NO_FLAG, ("frob build",))
    before = shapes(sessions.inbox())
    causes.merge(workspace, [entry.item for entry in sessions.inbox()])
    (merged,) = sessions.inbox()
    causes.split(workspace, merged.item)
    assert shapes(sessions.inbox()) == before
    causes.split(workspace, sessions.inbox()[0].item)
    after = shapes(sessions.add(*lapsed("quux deploy")).inbox())
    assert after[1:] == [(1, "Set DEPOT=local to run frob"), (2, "Set DEPOT=local to run quux")]
    with pytest.raises(UserError, match="cannot be split"):
        causes.split(workspace, sessions.inbox()[0].item)


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_first_release_verdict_holds_for_the_error_that_its_draft_described(
    sessions, review, verdict
):
    for _ in range(2):
        sessions.add(*lapsed("frob build"), NO_FLAG, ("frob build",))
    described, other = sorted(sessions.inbox(), key=lambda e: "DEPOT" not in e.content.title)
    failures = [*described.item.occurrences, *other.item.occurrences]
    keys = {key for f in failures for key in first_release_keys(f, [described.project.id])}
    old = review.sketch(Content(title="Old", body="Text."), described.project, [])
    old = old.model_copy(update={"covers": sorted(keys), "errors": [f.error for f in failures]})
    (old,) = review.workspace.lessons.record("create", [old], 1)
    getattr(review, verdict)(review.find(old.id))
    assert [entry.id for entry in sessions.add(*lapsed("quux deploy")).inbox()] == [other.id]


def test_a_rejected_fix_is_withheld_from_agents(sessions, workspace, review):
    (entry,) = sessions.add(*lapsed("frob build")).inbox()
    traces = {trace.id for trace in entry.item.traces}
    ((fix,),) = past_fixes(workspace, f"error: {LEASE.format(404)}", traces)
    assert fix.fix_command == "DEPOT=local frob build"
    review.reject(entry)
    assert past_fixes(workspace, f"error: {LEASE.format(404)}", traces) == []


def test_a_new_session_is_the_only_one_read_again(sessions, workspace, monkeypatch):
    sessions.add(*lapsed("frob build")).add(*lapsed("frob build")).inbox()
    asked, failures = [], workspace.history.failures

    def noting(trace_id=None, **options):
        asked.append(trace_id)
        return failures(trace_id, **options)

    monkeypatch.setattr(workspace.history, "failures", noting)
    (entry,) = sessions.add(*lapsed("frob build"), name="new").inbox()
    assert len(entry.item.traces) == 3
    assert set(asked) == {"session:claude_code:new"}


@pytest.mark.parametrize(
    ("steps", "title", "guard"),
    [
        (
            [("python a#.py", "zsh: command not found: python", 127), ("python3 a#.py",)],
            "Use python3 instead of python",
            "python without python3",
        ),
        (
            [
                ("pytest t#.py", "ModuleNotFoundError: No module named 'm#'", 4),
                ("uv run pytest t#.py",),
            ],
            "Run pytest through uv run",
            "pytest without uv",
        ),
        (
            [("npm test", 'npm error Missing script: "test"', 1), ("npm run test:unit",)],
            "Use npm run test:unit instead of npm test",
            "npm test",
        ),
        (
            [("git add app/[id]/#.ts", "(eval):1: no matches found: app/[id]/#.ts", 1)],
            "Quote glob patterns: this shell rejects one that matches no file",
            "git add <glob>",
        ),
        (
            [("npx tsc", "src/old.ts(1#,4): error TS2339: Property 'x' is private in 'Y'.", 2)],
            "tsc already reports an error in old.ts",
            "",
        ),
        (
            [("cd web && ls #", "bash: line 1: cd: web: No such file or directory", 1), ("ls #",)],
            "Start commands with an absolute cd: the working directory drifts",
            "",
        ),
        (
            [("frob lint", "a#.go:3:1: error is not wrapped (wraps)", 1)],
            "frob already reports wraps violations",
            "",
        ),
        ([("make test", "Command timed out after 2m 0s", 143)], "make test keeps failing", ""),
    ],
)
def test_common_causes_get_their_advice_and_only_a_sound_guard(sessions, steps, title, guard):
    for number in "123":
        sessions.add(
            *([x.replace("#", number) if isinstance(x, str) else x for x in s] for s in steps)
        )
    (entry,) = sessions.inbox()
    assert (entry.content.title, entry.content.guard) == (title, guard)


def test_a_cause_with_no_fix_names_its_commands_and_quotes_the_error_of_the_first(sessions):
    error = f"error: {LEASE.format(1)}, and the keeper of the depot cannot be asked for another"
    sessions.add(("quux deploy", error, 1), ("Edit", EDIT, ""), ("quux deploy",))
    sessions.add(("frob build", error, 1)).add(("frob build", error, 1))
    (entry,) = sessions.inbox(everything=True)
    assert entry.content.title == "quux and frob keep failing"
    assert "`quux` fails with" in entry.content.body


def test_an_argument_is_ruled_out_only_if_the_error_blames_it(sessions, workspace):
    hidden = ("Pane", {"action": "capture"}, "The window is not displayed, so it has no frames")
    for _ in range(3):
        sessions.add(hidden, NO_SKILL)
    entries = {entry.item.best.goal: entry for entry in sessions.inbox()}
    assert entries["Skill"].content.title == "Do not call Skill with skill=ship"
    assert entries["Pane"].content.title == "Pane with action=capture keeps failing here"
    assert "unless you have dealt with" in entries["Pane"].content.body
    record = guard_record(workspace, entries["Pane"])
    assert record == "would have stopped 3 failures; no call has worked to compare it with"


def test_each_wrong_name_given_to_a_tool_gets_the_name_that_worked(sessions):
    for name in ("ship", "pack"):
        wrong = ("Skill", {"skill": name}, f"Unknown skill: {name}")
        sessions.add(wrong, ("Skill", {"skill": f"depot:{name}"}, ""))
    (entry,) = sessions.inbox()
    assert "`skill=depot:ship`" in entry.content.body
    assert "`skill=depot:pack`" in entry.content.body


def test_where_sessions_found_different_substitutes_the_draft_lists_the_usual_ones(sessions):
    for substitute in ("od -c", "cat -v", "od -c", "cat -v", "od -c", "xxd"):
        rejected = ("head a.ts | cat -A", "cat: illegal option -- A", 1)
        sessions.add(rejected, (f"head a.ts | {substitute}", "text"))
    (entry,) = sessions.inbox()
    assert "`od -c` and `cat -v` have each worked." in entry.content.body


def test_the_path_that_worked_is_given_though_each_worktree_has_it_elsewhere(sessions):
    for root in ("/srv/till/.claude/worktrees/a", "/srv/till/.claude/worktrees/b"):
        wrong = ("Grep", {"path": f"{root}/src/tax"}, f"Path does not exist: {root}/src/tax")
        sessions.add(wrong, ("Grep", {"path": f"{root}/src"}, ""), cwd=root)
    (entry,) = sessions.inbox()
    assert "Use `src`." in entry.content.body


def test_the_failure_of_a_harness_tool_is_not_blamed_on_the_command_that_it_ran(sessions):
    error = "send_input failed: the input of this session is closed"
    sessions.add(("quux deploy", error, 1)).add(("frob build", error, 1))
    (entry,) = sessions.inbox(everything=True)
    assert entry.content.title == error
    assert entry.content.applicability == "when `send_input` fails"


@pytest.mark.parametrize(
    ("command", "pattern", "example"),
    [
        ("grep -r tax --include=*.go .", "--include=*.go", "`--include='*.go'`"),
        ("find . -name *.go", "*.go", "`-name '*.go'`"),
        ("wc -l dist/*.js", "dist/*.js", ""),
    ],
)
def test_quoting_is_shown_only_on_a_glob_that_it_would_mend(sessions, command, pattern, example):
    for _ in range(2):
        sessions.add((f"{command} && frob build", f"(eval):1: no matches found: {pattern}", 1))
    (entry,) = sessions.inbox()
    assert entry.content.body.partition("as in ")[2].partition(", and")[0] == example


def test_a_patch_is_not_told_to_leave_out_the_indentation(sessions):
    missed = ("apply_patch", EDIT, "Failed to find expected lines in a.py")
    (entry,) = sessions.add(missed).add(missed).inbox()
    assert "anchor on a few whole lines." in entry.content.body


def test_a_long_option_that_was_read_as_letters_is_named_as_it_was_typed(sessions):
    rejected = ("frob build -name tax", "error: unexpected argument '-n' found", 2)
    (entry,) = sessions.add(rejected).add(rejected).inbox()
    assert "does not accept `-name` here" in entry.content.body


def test_a_wrong_flag_does_not_make_another_subcommand_the_advice(sessions, workspace):
    usage = "usage: git diff [<options>] [<commit>] [--] [<path>...]"
    sessions.add(("git diff main...HEAD --no-stat", usage, 129), ("git log main..HEAD --oneline",))
    sessions.inbox()
    (entry,) = queue(workspace, everything=True)
    assert entry.item.best.fix_part == "git log main..HEAD --oneline"
    assert "git log" not in entry.content.title + entry.content.body
