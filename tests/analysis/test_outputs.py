import re
import time

import pytest

from beacon_tui.analysis.failures import output_rules
from beacon_tui.analysis.failures.outputs import shows_failure
from beacon_tui.analysis.failures.text_rules import TextRule

FAILURES = [
    ("pytest -q", "FAILED tests/test_cart.py::test_total - assert 3 == 4"),
    ("pytest", "===== 2 failed, 9 passed in 0.31s ====="),
    ("python -m unittest", "FAILED (failures=1)"),
    ("npx jest", "Tests:       1 failed, 7 passed, 8 total"),
    ("npx vitest run", " Test Files  1 failed | 3 passed (4)"),
    ("cargo build", "error[E0425]: cannot find value `rate` in this scope"),
    ("cargo test", "test result: FAILED. 4 passed; 1 failed; 0 ignored"),
    ("go test ./...", "--- FAIL: TestTotal (0.00s)"),
    ("go build ./...", "cart/total.go:9:2: undefined: rate"),
    ("mvn verify", "[INFO] BUILD FAILURE"),
    ("./gradlew check", "BUILD FAILED in 4s"),
    ("dotnet build", r"C:\shop\Cart.cs(4,9): error CS1002: ; expected"),
    ("dotnet test", "Failed!  - Failed:     2, Passed:     5"),
    ("make", "make: *** [Makefile:4: all] Error 2"),
    ("gcc cart.c", "cart.c:1:10: fatal error: tax.h: No such file or directory"),
    ("tsc", "src/cart.ts:3:1 - error TS2304: Cannot find name 'rate'."),
    ("eslint .", "✖ 3 problems (2 errors, 1 warning)"),
    ("ruff check", "Found 2 errors."),
    ("mypy .", 'cart.py:8: error: Name "rate" is not defined'),
    ("npm ci", "npm ERR! code ERESOLVE"),
    ("pip install carts", "ERROR: No matching distribution found for carts"),
    ("python -m carts", "/usr/bin/python: No module named carts"),
    ("docker build .", "ERROR: failed to solve: base image is missing"),
    ("git push", " ! [rejected]        main -> main (fetch first)"),
    ("git log topic", "fatal: ambiguous argument 'topic': unknown revision"),
    ("just build", "zsh: command not found: just"),
    ("cat notes.txt", "cat: notes.txt: No such file or directory"),
    ("just", "just : The term 'just' is not recognized as the name of a cmdlet"),
    ("bash -lc 'cat a; cargo test'", "error: could not compile `shop`"),
    ("./deploy", "Error: the region is missing"),
    ('./check; echo "CHECK_EXIT=$?"', "CHECK_EXIT=2"),
    ("prose-lint docs", "docs/a.md:20:81 error R13/line-length Too long"),
    ("vet-all", 'level=error msg="no module here"'),
    ("command cat -A a.py", "cat: illegal option -- A"),
    ("shim direct cat -A a.py", "cat: illegal option -- A"),
    ("find . -name '*.py'", "error: unexpected argument '-n' found"),
    ("gh pr view --json title,threads", 'Unknown JSON field: "threads"'),
]
RULES = [
    rule for table in vars(output_rules).values() if isinstance(table, tuple) for rule in table
]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_tells_its_example_from_its_counterexample(rule: TextRule) -> None:
    assert re.match(rule.pattern, rule.example)
    assert not re.match(rule.pattern, rule.counterexample)


@pytest.mark.parametrize("rule", output_rules.VERDICTS + output_rules.CRASHES, ids=lambda r: r.name)
def test_each_example_counts_from_a_program_but_not_from_a_log(rule: TextRule) -> None:
    assert shows_failure("./check | tail", rule.example) == rule.example.strip()
    assert shows_failure("shim cat old.log", rule.example) == ""


@pytest.mark.parametrize(("command", "line"), FAILURES)
def test_gives_the_line_that_shows_failure(command: str, line: str) -> None:
    assert shows_failure(f"{command} 2>&1 | tail", f"starting\n{line}\n") == line.strip()


@pytest.mark.parametrize(
    "reader",
    [
        "cat ci.log",
        "cd logs && grep -h 'a; b' *.log | sort",
        "git --no-pager show HEAD",
        "gh run view 7 --log",
        "docker compose logs web",
        "bash -c 'tail ci.log'",
        "Get-Content ci.log",
        "cat > a.sh <<'END'\nmake\nEND\ncat ci.log",
    ],
)
def test_quoted_errors_are_no_failure(reader: str) -> None:
    log = "a\nb\nc\nFAILED t.py::x\nfatal: bad object\nsh: 1: tsc: not found\nnpm ERR! 1\nd\ne\n"
    assert shows_failure(reader, log) == ""


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cargo test", "test result: ok. 5 passed; 0 failed"),
        ("pytest -s", "Traceback (most recent call last):\nKeyError: 1\n3 passed in 0.1s"),
        ("ruff check --fix", "Found 2 errors (2 fixed, 0 remaining)."),
        ("eslint .", "✖ 2 problems (0 errors, 2 warnings)"),
        ("make", "make: *** [clean] Error 1 (ignored)"),
        ("ls dist || echo none", "ls: cannot access 'dist': No such file or directory\nnone"),
        ("find / -name a", "find: '/root': Permission denied\n/srv/a"),
        ("git commit -m 'Tidy\n\nBUILD FAILED is gone'", "BUILD FAILED is gone"),
        ("./sync", "Error: busy\nretrying\nconnected\ncopied\ndone"),
        ("cat err.log", "error: unexpected argument '-r' found\nUsage: shop [OPTIONS]"),
        ("grep -h 'unknown flag' a.log | sort -r", "unknown flag: -r"),
        ("shim lint", "Lint: 0 errors"),
        ("./check -v", 'level=error msg="as the test meant"\nok  shop 0.1s'),
        ("cat run.log", "send_input failed: the session is closed"),
        ("cat a.log", '  File "<string>", line 1\nKeyError: 7'),
        ("", ""),
    ],
)
def test_alarming_words_are_no_failure(command: str, output: str) -> None:
    assert shows_failure(command, output) == ""


def test_a_missing_tool_counts_beside_passing_tests() -> None:
    line = "bash: line 1: ruff: command not found"
    assert shows_failure("ruff check; pytest", f"{line}\n4 passed in 0.2s") == line


def test_a_traceback_gives_its_exception() -> None:
    output = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7\n'
    assert shows_failure("python a.py | head", output) == "KeyError: 7"


def test_an_inline_script_can_crash_on_quoted_text() -> None:
    output = 'Traceback (most recent call last):\n  File "<string>", line 1\nKeyError: 7\n'
    assert shows_failure("cat a.json | python -c 'load()'; ls", output) == "KeyError: 7"


@pytest.mark.parametrize(
    ("script", "trace", "line"),
    [
        ("python3 -c 'x'", '  File "<string>", line 1\n    ||\n{}', "IndentationError: bad indent"),
        ("node -e 'x'", "{}\n    at [eval]:1:7\nNode.js v22.1.0", "Error: ENOENT: no such file"),
    ],
)
def test_an_inline_script_can_crash_amid_other_output(script: str, trace: str, line: str) -> None:
    output = f"ValueError: quoted\n{trace.format(line)}\n" + "more\n" * 9
    assert shows_failure(f"grep -h a b; {script}; cat c", output) == line


def test_a_harness_can_fail_in_place_of_the_command() -> None:
    line = "send_input failed: the session is closed"
    assert shows_failure("go test ./...", f"{line}\nok  shop 0.1s") == line


def test_an_error_above_a_usage_page_counts() -> None:
    output = "Error: a name is required\nUsage:\n  shop add NAME\nFlags:\n  -q\n  -v\n"
    assert shows_failure("echo y | shop add | head", output) == "Error: a name is required"


def test_sees_through_colour_at_the_end_of_long_output() -> None:
    output = "compiling\n" * 50_000 + "\x1b[31mBUILD FAILED\x1b[0m\r\n"
    assert shows_failure("gradle build | cat", output) == "BUILD FAILED"


@pytest.mark.parametrize("unit", ["a", " ", "1 a, ", "a:1", "<<a", "'", "\x1b]", "git ", "\n", "("])
def test_hostile_text_is_quick(unit: str) -> None:
    started = time.process_time()
    shows_failure("make; " + unit * 100_000, "error\n" + (unit * 290 + "\n") * 1000)
    assert time.process_time() - started < 0.5
