import re

import pytest

from beacon_index.recall.guards import filed
from beacon_tui.analysis.causes.cautions import CAUTIONS
from beacon_tui.analysis.shell.guards import Call, read_guard

STOPPED = [
    ("cat -A", "cd src && sed -n 1,9p a.ts | nice cat -vA | head"),
    ("cat -A", "echo $(/bin/cat -A x)"),
    ("cat -A", "shim run cat -A x"),
    ("cat -A", "bash -lc 'cat -A x'"),
    ("pip install", "sudo python3 -m pip -q install alembic"),
    ("pip install", ".venv/bin/pip3 install -r x.txt"),
    ("git push --force", "git -C repo push origin main --force"),
    ("npm run test", "npm test -- --watch"),
    ("timeout", "echo hi; timeout 5 git fetch"),
    ("go test without GOCACHE=", "GOFLAGS=-v go test ./..."),
    ("GOOS=windows go test without -c", "export GOOS=windows; go test ./..."),
    ("pytest without uv", "pytest -q"),
    ("grep --include=<glob>", "grep -rn x --include=*.go ."),
    ("python -c <multi-line>", 'python3 -c "\nimport os\n"'),
    ("gh pr view --json merged", "gh pr view 3 --json state,merged"),
    ("cat bin/lint", "cat /srv/till/bin/lint"),
]
LET_THROUGH = [
    ("cat -A", "echo 'cat -A x'"),
    ("cat -A", "cat > notes.md <<'EOF'\ncat -A x\nEOF"),
    ("cat -A", "git commit -m 'Avoid cat -A' # cat -A"),
    ("cat -A", "cat x && git add -A"),
    ("cat -A", "cat -a x"),
    ("pip install", "uv pip install x"),
    ("pip install", "pip show install"),
    ("git push --force", "git push --force-with-lease"),
    ("timeout", "which timeout && go test -timeout 5s"),
    ("go test without GOCACHE=", "env GOCACHE=/tmp/go go test ./..."),
    ("GOOS=windows go test without -c", "GOOS=linux go test ./..."),
    ("pytest without uv", "uv run pytest -q"),
    ("grep --include=<glob>", "grep -rn x --include='*.go' ."),
    ("python -c <multi-line>", "python3 -c 'import os'"),
    ("gh pr view --json merged", "gh pr view 3 --json mergedAt"),
    ("cat bin/lint", "cat bin/lint/go"),
]


@pytest.mark.parametrize(("guard", "command"), STOPPED)
def test_a_guard_sees_through_the_trimmings_of_a_command(guard, command):
    assert str(read_guard(guard)) == guard
    assert read_guard(guard).stops(Call(command))
    ((word, _),) = filed(guard)
    assert word in ("", *re.findall("[a-z]+", command.lower()))


@pytest.mark.parametrize(("guard", "command"), LET_THROUGH)
def test_a_mention_or_a_near_miss_is_let_through(guard, command):
    assert not read_guard(guard).stops(Call(command))


def test_another_tool_is_guarded_by_its_name_and_arguments():
    guard = read_guard("Skill: skill=commit")
    assert guard.stops(Call("", "Skill", {"skill": "commit", "args": "-m x"}))
    assert not guard.stops(Call("", "Skill", {"skill": "review"}))
    assert not guard.stops(Call("", "Task", {"skill": "commit"}))
    assert not guard.stops(Call("Skill skill=commit"))


@pytest.mark.parametrize(
    "line", ["-A", "*", "*:", "without x", "a | b", "Skill: commit", "x" * 400]
)
def test_a_line_that_is_no_guard_is_refused_with_the_reason(line):
    with pytest.raises(ValueError, match="guard"):
        read_guard(line)


@pytest.mark.parametrize("rule", CAUTIONS, ids=lambda rule: rule.example)
def test_each_caution_tells_its_example_from_its_counterexample(rule):
    assert re.search(rule.pattern, rule.example)
    assert not re.search(rule.pattern, rule.counterexample)
