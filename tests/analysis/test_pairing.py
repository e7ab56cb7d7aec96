import pytest

from beacon_tui.analysis.failures.finding import find_failures
from tests.analysis.test_failures import RED, first, story

NO_A = "cat: illegal option -- A"
NO_TIMEOUT = "zsh: command not found: timeout"
CONFLICT = "CONFLICT (content): Merge conflict in a.py"
LINT = "a.js:3:1: error Missing semicolon"


@pytest.mark.parametrize(
    ("failed", "part"),
    [
        (f"✓ sed -n 1,5p a.py | cat -A | head => {NO_A}", "cat -A"),
        (f"✓ cat b.py; shim cat -A a.py => {NO_A}", "shim cat -A a.py"),
        ("✗ make | grep -c x | grep -P y => grep: invalid option -- P", "grep -P y"),
        (f"✓ echo y | timeout 5 ./ask; echo $? => {NO_TIMEOUT}", "timeout 5 ./ask"),
        (f"✗ timeout 5 ./serve; rm -rf /tmp/run => {NO_TIMEOUT}", "timeout 5 ./serve"),
        ("✗ cd web && npm test => bash: cd: web: No such file or directory", "cd web"),
        ("✗ cd web && make => (eval):cd:1: no such file or directory: web", "cd web"),
        ("✗ cd /srv/web; node t => Error: Cannot find module '/srv/web/t'", "node t"),
        ("✓ go test && lint-go | tail => ok a_test 1s\na_test.go:8:2: unused", "lint-go"),
        ("✗ cat a; echo ===; cat b => zsh: == not found", "echo ==="),
        (f"✓ git stash && pytest | tail; git stash pop => {RED}", "pytest"),
        (
            "✗ curl a.org | python -c x; make => Traceback (most recent call last):\n"
            '  File "<string>", line 1\nKeyError: 7',
            "python -c x",
        ),
        ('✗ npm run lint && npm test => a test\nerror: script "lint" exited', "npm run lint"),
    ],
)
def test_the_step_that_the_error_names_is_blamed(failed, part):
    assert first(failed).part == part


@pytest.mark.parametrize(
    ("steps", "verdict", "fix_part"),
    [
        # A filter, or an option of a reader, is replaced.
        (
            [f"✓ sed -n 5p a.py | cat -A => {NO_A}", "✓ sed -n 5p a.py | cat -vet"],
            "corrected",
            "cat -vet",
        ),
        (
            [f"✓ cat -A a.py | head => {NO_A}", "✓ cat a.py", "✓ head a.py | od -c"],
            "corrected",
            "od -c",
        ),
        ([f"✓ head a.py | cat -A => {NO_A}", "✓ od -c a.py"], "corrected", "od -c a.py"),
        ([f"✓ head a.py | cat -A => {NO_A}", "✓ head a.py", "✓ od -c b.py"], "unresolved", ""),
        (
            ["✗ gh api x | jq .a => jq: command not found", "✓ gh api x --jq .a"],
            "corrected",
            "gh api x --jq .a",
        ),
        # A wrapper is dropped, or the folder is put right.
        (
            [f"✗ timeout 5 ./serve; rm -f a => {NO_TIMEOUT}", "✓ rm -f a; ./serve; echo $?"],
            "corrected",
            "./serve",
        ),
        (
            ["✗ cd web && make => cd: web: No such file or directory", "✓ cd /a/web && make"],
            "corrected",
            "cd /a/web",
        ),
        (
            ["✗ cd web && make => cd: web: No such file or directory", "✓ cd /a", "✓ make"],
            "corrected",
            "make",
        ),
        # Another tool.
        (
            ["✗ wget https://a.org/x => wget: command not found", "✓ curl -O https://a.org/x"],
            "corrected",
            "curl -O https://a.org/x",
        ),
        (
            ["✗ jq .name p.json => jq: command not found", "✓ node -p 'load(\"p.json\")'"],
            "corrected",
            "node -p 'load(\"p.json\")'",
        ),
        ([f"✗ npm run lint => {LINT}", "✓ npm run lint:fix"], "corrected", "npm run lint:fix"),
        (
            ["✗ gh pr create => a pull request already exists", "✓ gh pr edit 4"],
            "corrected",
            "gh pr edit 4",
        ),
        (
            ["✗ gh pr view 54 --json x => Unknown JSON field: x", "✓ gh api pulls/54"],
            "corrected",
            "gh api pulls/54",
        ),
        # A conflict is resolved.
        (
            [f"✗ git rebase a => {CONFLICT}", "✓ git rebase --abort", "✓ git rebase --onto a b"],
            "corrected",
            "git rebase --onto a b",
        ),
        (
            [
                f"✗ git pull --rebase => {CONFLICT}",
                "edit",
                *["✓ make"] * 5,
                "✓ GIT_EDITOR=true git rebase --continue",
            ],
            "edited",
            "GIT_EDITOR=true git rebase --continue",
        ),
        (
            [f"✗ git merge topic => {CONFLICT}", "edit", "✓ git commit --no-edit"],
            "edited",
            "git commit --no-edit",
        ),
        (
            [
                f"✗ git merge topic => {CONFLICT}",
                "✓ git merge --abort",
                "edit",
                "✓ git commit -m x",
            ],
            "unresolved",
            "",
        ),
        # Something did change.
        (
            [f"✗ pytest => {RED}", "✓ python -c \"open('a.py', 'w').write(s)\"", "✓ pytest"],
            "edited",
            "pytest",
        ),
        ([f"✗ pytest => {RED}", "✓ cp /tmp/a.bak a.py && pytest"], "edited", "pytest"),
        (
            ["✗ python - <<E\nload(alpha, beta\nE => boom", "✓ python - <<E\nload(alpha, beta)\nE"],
            "corrected",
            "python -",
        ),
        ([f"✗ pytest => {RED}", "edit", "✓ pytest -k test_b"], "edited", "pytest -k test_b"),
        # These only look like fixes.
        ([f"✗ pytest => {RED}", "edit", "✓ pytest -k other"], "unresolved", ""),
        ([f"✗ npm run lint => {LINT}", "✓ npm run lint | head -2 => checking"], "unresolved", ""),
        ([f"✗ npm run lint => {LINT}", "edit", "✓ npm run build"], "unresolved", ""),
        ([f"✗ pytest => {RED}", "✓ pytest -k other"], "unresolved", ""),
        ([f"✗ pytest => {RED}", "✓ git stash && pytest; git stash pop"], "unresolved", ""),
        (["✗ shim git commit -m x => hook failed", "✓ shim git status"], "unresolved", ""),
        (["✗ shop deploy web => Error: no region", "✓ shop status web"], "unresolved", ""),
        (
            [
                "✗ gh issue list --state all => error connecting to a.org",
                "✓ gh pr list --state all",
            ],
            "unresolved",
            "",
        ),
        (
            [
                "✗ cat app/core/tax.py => cat: app/core/tax.py: No such file or directory",
                "✓ cat app/core/cart.py",
            ],
            "unresolved",
            "",
        ),
        (
            ["✗ /tmp/shop-dev sell => Error: unknown command", "✓ rm /tmp/shop-dev"],
            "unresolved",
            "",
        ),
        (["✓ make => send_input failed: the session is closed", "✓ make"], "unresolved", ""),
    ],
)
def test_the_fix_is_the_step_that_got_what_was_wanted(steps, verdict, fix_part):
    failure = first(*steps)
    assert (failure.verdict, failure.fix_part) == (verdict, fix_part)


def test_a_rerun_in_another_folder_is_a_correction():
    failed, again = story("✗ cd /home/kim/till; make => boom", "✓ make")
    failed.cwd = again.cwd = "/home/kim/till"
    assert find_failures("t", [failed, again])[0].verdict == "retried"
    again.cwd = "/home/kim/till/api"
    assert find_failures("t", [failed, again])[0].verdict == "corrected"


@pytest.mark.parametrize("between", [[], ["edit"]])
def test_an_escalated_rerun_is_the_fix_for_a_denied_access(between):
    events = story("✗ pytest => bind: operation not permitted", *between, "✓ pytest | tail => .")
    events[-1].decision = "escalated"
    (failure,) = find_failures("t", events)
    assert (failure.verdict, failure.escalated) == ("retried", True)
