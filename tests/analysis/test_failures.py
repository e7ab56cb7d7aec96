import pytest
from hypothesis import given
from hypothesis import strategies as st

from beacon_index.model import Event, Project, Trace
from beacon_tui.analysis.causes.clues import clues_of
from beacon_tui.analysis.causes.grouping import Occurrence
from beacon_tui.analysis.causes.guarding import Successes
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.causes.ranking import causes
from beacon_tui.analysis.drafts.drafting import draft_from_item
from beacon_tui.analysis.failures.errors import error_line, read_error, signature
from beacon_tui.analysis.failures.finding import find_failures
from beacon_tui.analysis.shell.commands import purposeful
from beacon_tui.analysis.words import changed_words
from tests.properties import examples

TRACE = Trace(
    id="session:x:y", harness="x", project=Project(id="/home/kim/till"), cwd="/home/kim/till"
)
RED = "FAILED tests/test_a.py::test_b - assert 1 == 2\n=== 1 failed in 0.1s ==="


def story(*steps):
    """A step is `✗ command => output`, `✓ …`, `? …`, `edit old new`, `say text` or `you text`."""
    events = []
    for number, step in enumerate(steps):
        mark, _, rest = step.partition(" ")
        command, _, output = rest.partition(" => ")
        if mark == "edit":
            old, new = (rest or "a b").split()
            diff = f"--- a.py\n+++ a.py\n@@ -1 +1 @@\n-{old}\n+{new}\n"
            fields = {"type": "file", "path": "a.py", "operation": "modify", "diff": diff}
        elif mark in ("say", "you"):
            fields = {"type": "agent_message" if mark == "say" else "user_message", "text": rest}
        else:
            fields = {"type": "command", "command": command, "output": output}
        outcome = {"✗": "failed", "?": "unknown"}.get(mark, "ok")
        code = 1 if mark == "✗" else None
        events.append(Event(id=str(number), outcome=outcome, exit_code=code, **fields))
    return events


def draft_from_failure(failure, trace):
    item = Item([Occurrence(failure, clues_of(failure))], {failure.trace_id: trace})
    return draft_from_item(item, Successes())


def first(*steps):
    return find_failures(TRACE.id, story(*steps))[0]


@pytest.mark.parametrize(
    ("command", "goals"),
    [
        ("cd api && FOO=1 timeout 60 uv run pytest -q 2>&1 | tail -5", ["pytest"]),
        ("bash -lc 'git -C x add . && git commit -m \"a; b\"'", ["git add", "git commit"]),
        ("cat > t.py <<'EOF'\nrm -rf /\nEOF\npython3 t.py", ["t.py"]),
        ("RUN='npm run'; $RUN lint", ["npm lint"]),
        ("cd C:\\x; $env:CI=1; dotnet test 2>&1 | Select-Object -Last 9", ["dotnet test"]),
        ("sudo docker compose up -d db", ["docker compose up"]),
    ],
)
def test_a_commands_purpose_is_seen_through_its_trimmings(command, goals):
    assert [step.goal for step in purposeful(command)] == goals


@pytest.mark.parametrize(
    ("steps", "verdict", "fix"),
    [
        (["✗ pytest => KeyError: 'APP_ENV'", "✓ ls", "edit", "✓ APP_ENV=t pytest"], "corrected", 3),
        (["✗ pytest => pytest: command not found", "✓ uv run pytest"], "corrected", 1),
        (["✗ python a.py => bash: python: command not found", "✓ python3 a.py"], "corrected", 1),
        (["✗ ruff => ruff: command not found", "✓ . venv/bin/activate && ruff"], "corrected", 1),
        (["✗ ./app => a.db: no such table: t", "✓ ./tools/fill", "✓ ./app"], "prepared", 2),
        (["✗ npm ci => npm error code ERESOLVE", "✓ npm ci --legacy-peer-deps"], "corrected", 1),
        (["✗ npm test => sh: 1: jest: not found", "✓ pnpm test"], "corrected", 1),
        (
            ["✗ cargo test => error: could not find `Cargo.toml`", "✓ cd rs && cargo test"],
            "corrected",
            1,
        ),
        (
            ["✗ docker-compose up => docker-compose: command not found", "✓ docker compose up"],
            "corrected",
            1,
        ),
        (
            [
                "✗ git push => fatal: The current branch x has no upstream branch.",
                "✓ git push -u origin x",
            ],
            "corrected",
            1,
        ),
        (
            [
                "✗ cat src/a/util.py => cat: src/a/util.py: No such file or directory",
                "✓ cat src/util.py",
            ],
            "corrected",
            1,
        ),
        (
            ["✗ pip install x => error: externally-managed-environment", "✓ uv pip install x"],
            "corrected",
            1,
        ),
        (["✗ npm test => sh: 1: jest: not found", "✓ npm install", "✓ npm test"], "prepared", 2),
        (
            [
                "✗ pytest => ModuleNotFoundError: No module named 'y'",
                "edit",
                "✓ pip install y && pytest",
            ],
            "prepared",
            2,
        ),
        (
            ["✗ ./run.sh => bash: ./run.sh: Permission denied", "✓ chmod +x run.sh", "✓ ./run.sh"],
            "prepared",
            2,
        ),
        (["✗ make it => connection refused", "✓ docker compose up -d", "✓ make it"], "prepared", 2),
        (
            ["✗ git push => ! [rejected] main (fetch first)", "✓ git pull --rebase", "✓ git push"],
            "prepared",
            2,
        ),
        ([f"✗ pytest tests/test_a.py => {RED}", "edit", "✓ pytest -q"], "edited", 2),
        ([f"✗ pytest => {RED}", "✓ sed -i s/a/b/ a.py", "✓ pytest -v"], "edited", 2),
        (
            [f"✗ pytest => {RED}", "edit", f"✓ pytest | tail => {RED}", "edit", "✓ pytest"],
            "edited",
            4,
        ),
        (["✗ cargo build => error[E0308]: mismatched types", "edit", "✓ cargo test"], "edited", 2),
        (["✗ git push => fatal: Connection timed out", "✓ git status", "✓ git push"], "retried", 2),
        (["✗ cd src && grep -r needle .", "✓ grep -r pin ."], "harmless", None),
        (["✗ tsc | grep Footer"], "harmless", None),
        (["✗ ls .env => ls: cannot access '.env': No such file or directory"], "harmless", None),
        (["✗ git diff --exit-code => -a\n+b"], "harmless", None),
        (["✗ grep x a => bash: grep: command not found"], "unresolved", None),
        (
            ["✗ git push origin main => ! [remote rejected]", "✓ git push origin --delete x"],
            "unresolved",
            None,
        ),
        (["✗ git diff a... => fatal: bad revision"], "unresolved", None),
        (["✗ cargo bench => error: needs nightly", "✓ cargo +nightly bench"], "corrected", 1),
        (["✗ app up => Multiple heads", "✓ app-admin merge", "✓ app up"], "prepared", 2),
        (["✗ go get x => i/o timeout", "✓ git stash list", "✓ go get x"], "retried", 2),
        (["✗ make build", "✓ make clean", "? make build"], "unresolved", None),
        ([f"✗ pytest tests/a.py => {RED}", "edit", "✓ pytest tests/b.py"], "unresolved", None),
        ([f"✗ pytest => {RED}", "edit", "✓ pytest | wc -l => 3"], "unresolved", None),
    ],
)
def test_verdicts(steps, verdict, fix):
    failure = first(*steps)
    assert (failure.verdict, failure.fix_event_id) == (verdict, fix and str(fix))


def test_the_part_that_failed_is_the_one_that_the_error_names():
    assert first("✗ make gen && jq . a && make test => jq: command not found").part == "jq . a"


def test_another_agents_success_is_not_the_fix():
    failed, passed = story("✗ pytest", "✓ pytest -x")
    passed.agent = "helper"
    assert find_failures("t", [failed, passed])[0].verdict == "unresolved"


@pytest.mark.parametrize("undoing", ["edit b a", "✓ git restore a.py"])
def test_a_fix_that_is_taken_back_is_noted(undoing):
    assert first(f"✗ pytest => {RED}", "edit a b", "✓ pytest", "edit b c").reverted_by == ""
    assert first(f"✗ pytest => {RED}", "edit a b", "✓ pytest", undoing).reverted_by == "3"


def test_a_typo_scores_far_below_a_trap():
    typo = first("✗ git stauts => git: 'stauts' is not a git command", "✓ git status")
    trap = first("✗ python a.py => python: command not found", "✓ python3 a.py")
    assert typo.lesson_score < 0.3 < 0.5 < trap.lesson_score


def test_a_correction_and_a_denial_come_with_what_the_agent_did_next():
    events = story(
        "you add it",
        "✓ npm i x",
        "you no, always use pnpm here",
        "✓ ls",
        "✓ pnpm add x",
        "? git push -f",
        "✓ git push",
    )
    events[5].outcome, events[5].note = "denied", "never force-push"
    found = [(f.kind, f.cause, f.fix_command) for f in find_failures("t", events)]
    assert found == [
        ("correction", "no, always use pnpm here", "pnpm add x"),
        ("denial", "never force-push", "git push"),
    ]


def test_a_call_that_is_then_made_differently_is_found():
    calls = [
        Event(
            id=key,
            type="mcp",
            mcp_server="db",
            mcp_tool="query",
            arguments={key: "1"},
            outcome=outcome,
            output="Error: `sql` is required",
        )
        for key, outcome in (("text", "failed"), ("sql", "ok"))
    ]
    (failure,) = find_failures(TRACE.id, calls)
    assert (failure.kind, failure.fix_event_id) == ("call", "sql")
    assert "`sql=1`" in draft_from_failure(failure, TRACE).body


def test_a_draft_has_the_part_that_mattered_the_stated_cause_and_nothing_local():
    draft = draft_from_failure(
        first(
            "✗ cd /home/kim/till && pytest -k flaky_one | tail => "
            "OSError: /home/kim/till/a.ini needs APP_ENV",
            "say Maybe APP_ENV is missing? "
            "The loader requires APP_ENV to pick a file, so I'll set it.",
            "✓ cd /home/kim/till && APP_ENV=t pytest -k flaky_one | tail => OK",
        ),
        TRACE,
    )
    assert draft.title == "Set APP_ENV=t to run pytest"
    assert draft.applicability.startswith("before running `pytest`")
    assert draft.body.splitlines() == [
        "Run `APP_ENV=t pytest -k <tests>`.",
        "Otherwise `pytest` fails with `OSError: a.ini needs APP_ENV`.",
        "Why, as noted at the time: “The loader requires APP_ENV to pick a file”",
        "It has worked if it exits 0 and prints `OK`.",
    ]


def test_no_cause_is_given_where_nobody_gave_one():
    failure = first(
        "✗ make => error: no compiler", "say Let me try something else.", "✓ CC=cc make"
    )
    assert "Why" not in draft_from_failure(failure, TRACE).body


def test_the_error_is_found_among_noise_and_known_again_elsewhere():
    output = "Traceback:\n\x1b[31mOSError: cannot open {}\x1b[0m\nmake: *** Error 2"
    one, two = (error_line(output.format(path)) for path in ("/a/b.py:12", "/srv/c.py:907"))
    assert one == "OSError: cannot open /a/b.py:12"
    assert signature(one, "x") == signature(two, "x") != signature("OSError: disk full", "x")
    assert len(read_error("error: a\n" * 5 + "error: b\nerror: c\nerror: d").lines) == 3


def test_changed_words_are_whole_words():
    before, after = "make -j2 test", "CI=1 make test"
    removed, added = changed_words(before, after)
    assert [before[r.start : r.stop] for r in removed] == ["-j2"]
    assert [after[r.start : r.stop] for r in added] == ["CI=1"]


WORDS = (
    "cd x git commit -m make test env A=1 $A sudo python -m uv run bash -c source . && ; | || > f "
    "<<E ' \" ( ) $( \\ # Get-Item $env:A=1 = grep --fix -run ~/a é".split()
)
OUTPUTS = ["", RED, "make: command not found", "no such table", "Permission denied", "usage: 'x'"]
LINES = st.lists(st.sampled_from([*WORDS, "\n"]), max_size=7).map(" ".join)


@pytest.mark.property
@examples(400)
@given(st.lists(st.tuples(st.sampled_from("✗✓"), LINES, st.sampled_from(OUTPUTS)), max_size=5))
def test_any_command_lines_give_one_verdict_each_and_a_draft(runs):
    events = story(*(f"{mark} {line} => {output}" for mark, line, output in runs))
    found = find_failures(TRACE.id, events, {"0": "2"})
    failed = [event.id for event in events if event.outcome == "failed" and event.command]
    assert [failure.event_id for failure in found if failure.kind == "command"] == failed
    for item in causes(found, {TRACE.id: TRACE}):
        assert 0 < len(draft_from_item(item, Successes()).title) < 80
        assert all(int(f.fix_event_id or 9) > int(f.event_id) for f in item.occurrences)


def test_a_draft_keeps_options_before_the_subcommand_where_they_were():
    failure = first("✗ mvn -q test => error: no JDK", "✓ JAVA_HOME=/opt/j mvn -q test")
    draft = draft_from_failure(failure, TRACE)
    assert draft.title == "Set JAVA_HOME=/opt/j to run mvn test"
    assert draft.body.startswith("Run `JAVA_HOME=/opt/j mvn -q test`.")


@pytest.mark.parametrize(
    "steps",
    [
        ["✗ git commit -m x => hook failed", "✓ git commit --no-verify -m x"],
        ["✗ ./serve => Address already in use", "✓ kill 4821", "✓ ./serve"],
    ],
)
def test_a_drastic_remedy_is_only_advised_after_the_failure(steps):
    draft = draft_from_failure(first(*steps), TRACE)
    assert draft.title.startswith("If ") and draft.applicability.startswith("when ")
    assert "4821" not in draft.title + draft.body


def test_a_draft_has_single_full_stops_and_no_empty_proof():
    failure = first("✗ make => error: the config is not trusted.", "✓ CC=cc make")
    body = draft_from_failure(failure, TRACE).body
    assert body.endswith("fails with `error: the config is not trusted`.")
