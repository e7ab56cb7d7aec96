import random
import subprocess
import sys

import pytest

from beacon_index.model import Event
from beacon_tui.analysis.edits.authorship import passages
from beacon_tui.analysis.failures.outputs import shows_failure
from beacon_tui.analysis.shell.commands import steps
from beacon_tui.analysis.shell.parsing import simple_commands
from beacon_tui.analysis.shell.writes import shell_writes

OLD_FAILURE = "FAILED tests/test_cart.py::test_total - assert 3 == 4"
WRAPPERS = [
    "nice",
    "nice -n 10",
    "nohup",
    "sudo -u deploy",
    "timeout -s KILL 5s",
    "env -u CI LANG=C",
    "stdbuf -oL",
    "ionice -c 3",
    "command",
    "/usr/bin/time -f %e",
    "uv run --with rich",
    "sudo nice timeout 5",
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_does_not_change_whose_output_it_is(wrapper):
    assert shows_failure(f"{wrapper} cat log.txt", OLD_FAILURE) == ""
    assert shows_failure(f"{wrapper} pytest | tail", OLD_FAILURE) == OLD_FAILURE
    assert steps(f"{wrapper} cat log.txt")[0].argv == ("cat", "log.txt")
    assert shell_writes(f"{wrapper} rm log.txt") == (("log.txt", "deleted", False),)


def test_a_step_has_its_words_assignments_wrappers_and_program():
    _, step = steps("cd api && CI=1 nice -n 5 env TZ=UTC go test -run 'A B' ./... 2>&1 >out")
    assert " ".join(step.typed.words) == "nice -n 5 env TZ=UTC go test -run 'A B' ./..."
    assert step.typed.variables == (("CI", "1"),)
    assert step.variables == (("CI", "1"), ("TZ", "UTC"))
    assert step.wrappers == ("nice", "-n", "5", "env")
    assert step.argv == ("go", "test", "-run", "'A B'", "./...")
    assert (step.goal, step.directory, step.typed.writes) == ("go test", "api", "out")


@pytest.mark.parametrize(
    ("line", "goals"),
    [
        ("echo 'a; rm x' \"b && rm y\" c\\;rm # ; rm z", "echo"),
        ("cat <<'EOF' | wc\nrm x\nit's\nEOF\nls", "cat wc ls"),
        ("cat <<-A <<B\r\n\trm x\r\n\tA\r\nrm y\r\nB\r\nls\r\n", "cat ls"),
        ("tag -m \"$(cat <<'EOF'\nit's \"odd) ; rm x\nEOF\n)\" && ls", "tag ls"),
        ("grep a <<< 'rm x'\nls", "grep ls"),
        ("pytest \\\n  -q &\nwait", "pytest wait"),
        ("if [[ -f a && -f b ]]; then ls; else pwd; fi", "test ls pwd"),
        ("for f in rm ls; do wc $f; done", "wc"),
        ("case $1 in rm|mv) ls;; *) pwd;; esac; wc", "ls pwd wc"),
        ("clean() { rm x; }; function drop { rm y; }; ls", "ls"),
        ("(cd a && ls) || { pwd; exit 1; }", "cd ls pwd exit"),
        ("time (ls app/(auth)/page.tsx); files=(rm x)", "ls"),
        ("bash -lc 'nice pytest; ls'", "pytest ls"),
        ("command -v pytest", "command"),
        ("$env:CI = 1; $out = pytest .\\tests\\; ls", "pytest ls"),
        ("Write-Host @'\nit's; rm x\n'@; ls", "write-host ls"),
        ("if ($LASTEXITCODE) { pytest }", "if pytest"),
        ("echo 'never closed; rm x", "echo"),
    ],
)
def test_only_what_runs_is_a_step(line, goals):
    assert [step.goal for step in steps(line)] == goals.split()


def test_pipes_fallbacks_substitutions_and_heredocs_are_recorded():
    cat, wc, echo = simple_commands("cat <<E |\nhi\nE\nwc || echo \"$(a | b)\" `c` '$(d)' $((1+2))")
    assert (cat.heredoc, cat.filters, wc.filters, echo.filters) == ("hi\n", False, True, False)
    assert (cat.has_fallback, wc.has_fallback) == (False, True)
    assert echo.substitutions == ("a | b", "c")


def test_blame_reads_all_of_a_long_heredoc():
    lines = [f"total_{number}=1" for number in range(3000)]
    command = "\n".join(["cat <<E | sudo tee totals.py", *lines, "E"])
    [written] = passages(Event(id="1", type="command", command=command))
    assert (written.path, written.lines) == ("totals.py", lines)


def test_any_text_is_parsed_into_words_that_it_holds():
    units = [*"(){}[]<>$\"'`|&;\\ a\n\r#@=2\xa0", "<<", "$(", " case ", " in ", "[[ ", "Get-Item"]
    chance = random.Random(1)
    junk = ["".join(chance.choices(units, k=25)) for _ in range(3000)]
    for line in [*junk, "$(" * 9000, "(" * 9000, '"$(' * 6000]:
        for step in steps(line):
            assert step.goal == "test" or all(w and w in line for w in step.typed.words), line


def test_the_parsers_are_light_enough_for_the_hook():
    modules = "beacon_tui.analysis.shell.commands, beacon_index.text.code, beacon_index.text.words"
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "typer", "beacon_index.model"} & set(loaded)
