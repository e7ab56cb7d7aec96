"""What each part of a shell command is for."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from beacon_tui.analysis.shell.parsing import Simple, assignment, simple_commands, unquoted

Role = Literal["frame", "look", "write", "work"]


def _names(text: str) -> frozenset[str]:
    return frozenset(name.strip() for name in text.split(","))


_FRAMES = _names(
    "cd, pushd, popd, set-location, export, unset, set, echo, printf, sleep, true, exit,"
    "start-sleep, write-host, write-output, if, else, foreach, for, try, catch, wait, read"
)
# Programs that run the rest of their line, each with its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(_names("nohup, setsid, command, builtin, caffeinate, bunx, pnpx"), ""),
    "env": "-u -C --unset --chdir",
    "sudo": "-u -g -C -D -h -p --user --group",
    "doas": "-u",
    "time": "-f -o",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "exec": "-a",
    "xargs": "-I -n -P -L -d -a",
    "xvfb-run": "-s -n",
    "npx": "-p --package",
    "uvx": "--from --with --python -p",
}
_RUNNER_OPTIONS = "--with --python --project --directory --package --extra --group -n --name"
_RUNNERS = _names(
    "uv run, poetry run, pipenv run, pdm run, hatch run, bundle exec, pnpm exec, pnpm dlx,"
    "yarn dlx, npm exec, mise exec, mise x, conda run, go run, go tool, python -m, py -m"
)
_INTERPRETERS = _names("python, py, bash, sh, zsh, pwsh, powershell, ruby, tsx, ts-node, node")
_TASK_RUNNERS = _names("npm, pnpm, yarn, bun, mise, deno")
_SUBCOMMANDS = _TASK_RUNNERS | _names(
    "git, go, cargo, make, just, task, docker, kubectl, helm, terraform, pip, uv, poetry, dotnet,"
    "brew, apt, apt-get, mvn, mvnw, gradle, gradlew, swift, flutter, bundle, rake, rails, composer,"
    "manage.py, alembic, prisma, playwright, ruff, systemctl, choco, winget, gh, aws, az, gcloud"
)
_TWO_DEEP = _names(
    "gh, aws, az, gcloud, docker compose, go mod, uv pip, git worktree, prisma migrate,"
    "dotnet tool, dotnet ef"
)
_TAKES_A_VALUE = _names("-C, -c, --prefix, --filter, --cwd, --dir, -F, --project, --directory, -f")
ANSWERING = _names(
    "grep, egrep, fgrep, zgrep, rg, ag, ack, findstr, select-string, diff, cmp, test, [, which,"
    "where, type, command, pgrep, pkill, pidof, lsof, git grep, git diff, git config,"
    "git check-ignore, git merge-base, git show-ref, git diff-index, get-command,"
    "npm outdated, pnpm outdated, npm audit, gh pr checks"
)
"""Exit code 1 from these is an answer: no match, a difference, not there."""
PROBING = _names(
    "ls, dir, stat, file, find, du, readlink, realpath, wc, get-childitem, get-item, test-path,"
    "git rev-parse, git cat-file, git branch, git log, git ls-files, git ls-remote, git describe,"
    "git symbolic-ref, git remote, git show, printenv, npm ls, npm list, pip show, brew list"
)
"""These are often run to learn whether something exists."""
_LOOKING = _names(
    "cat, sed, awk, head, tail, nl, less, sort, uniq, cut, tr, jq, xxd, od, tree, pwd, ps, date,"
    "whoami, uname, get-content, git status, git blame, git reflog, git ls-tree, go doc, go env"
)
_WRITING = _names("tee, patch, apply_patch, set-content, add-content, out-file, git apply")
# These choose which copy of the next program runs, so they are part of how it is launched.
_ACTIVATES = ("source ", ". ", "nvm use ", "conda activate ", "pyenv shell ")
_MODES = {"--test": "test", "--fix": "fix", "--write": "fix", "--apply": "fix"}
# Compiled on first use, because the hook imports this module and never asks for a family.
_FAMILIES = {
    "test": r"test|jest|mocha|spec\b|phpunit|\btox\b",
    "format": r"fmt|format|prettier|\bblack\b|\bfix\b",
    "check": r"lint|check|\bvet\b|clippy|ruff|mypy|pyright|biome|tsc|build|compile",
    "install": r"install|\b(?:npm ci|sync|tidy|go get|restore)\b|(?<!git) add\b",
}


class Step(NamedTuple):
    """`goal` is the program with its subcommand or task, seen through wrappers."""

    goal: str
    role: Role
    arguments: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    """Those set for it: before its words, through `env`, or earlier in the line."""
    launcher: str
    """Its wrappers, program and subcommand, as written: `uv run pytest`."""
    early: int
    """How many of the arguments stand before the subcommand, as in `git -C x add`."""
    directory: str
    text: str
    """How to run just this step."""
    typed: Simple
    """Its words and leading assignments, as they stand in the line."""
    wrappers: tuple[str, ...]
    """The words that only launch the program: `nice -n 5`, `uv run`."""
    argv: tuple[str, ...]
    """The words after those: the program and its arguments, with their quotes."""

    @property
    def filters(self) -> bool:
        return self.typed.filters

    @property
    def program(self) -> str:
        return self.goal.partition(" ")[0]

    @property
    def flags(self) -> list[str]:
        return [word for word in self.arguments if word.startswith(("-", "+")) and word != "--"]

    @property
    def operands(self) -> list[str]:
        return [unquoted(word) for word in self.arguments if not word.startswith(("-", "+"))]

    @property
    def family(self) -> str:
        """What kind of work it is, if a common kind: several tools can do each."""
        named = " ".join([self.goal, *(_MODES.get(flag, "") for flag in self.flags)])
        if self.role != "work" or self.program in ("git", "gh"):
            return ""
        return next((name for name, words in _FAMILIES.items() if re.search(words, named)), "")


@lru_cache(maxsize=4096)
def steps(command: str) -> tuple[Step, ...]:
    return tuple(_steps(command, depth=0))


def purposeful(command: str) -> list[Step]:
    """The steps that the command was run for: its work, failing that its reading."""
    parts = [step for step in steps(command) if not step.filters]
    for roles in (("work",), ("look", "write"), ("frame",)):
        if chosen := [step for step in parts if step.role in roles]:
            return chosen
    return []


def _steps(command: str, depth: int) -> Iterator[Step]:
    known: dict[str, str] = {}
    directory = activation = ""
    for simple in simple_commands(command):
        if not simple.words:
            known |= dict(simple.variables)
            continue
        step = _step(simple, known, directory)
        if step.goal in ("cd", "pushd", "set-location"):
            directory = "".join(step.operands[:1])
        if f"{' '.join(simple.words)} ".startswith(_ACTIVATES) and len(activation) < 200:
            activation += f"{' '.join(simple.words)} && "
            continue
        if activation and step.role == "work":
            step = step._replace(launcher=activation + step.launcher, text=activation + step.text)
        script = step.operands[:1] if {"-c", "-lc", "-Command"} & set(step.flags) else []
        if script and step.goal in ("bash", "sh", "zsh", "pwsh", "powershell") and depth < 2:
            yield from _steps(script[0], depth + 1)
        else:
            yield step


def _step(simple: Simple, known: dict[str, str], directory: str) -> Step:
    written = list(simple.words)
    if (first := unquoted(written[0])).startswith("$"):
        written[:1] = unquoted(known.get(first.strip("${}"), "")).split() or written[:1]
    # Capitals mark the variables meant for programs, and not for the line's own use.
    variables = {n: v for n, v in known.items() if n.isupper() and "$(" not in v}
    variables |= dict(simple.variables)
    words = unwrapped(written, variables)
    goal, early, late = _goal(words)
    shown = [word for word in written if word != "env" and word.partition("=")[0] not in variables]
    lead = shown[: len(shown) - len(late)]
    return Step(
        goal=goal,
        role=_role(goal, early + late, simple),
        arguments=(*early, *late),
        variables=tuple(variables.items()),
        launcher=" ".join(word for word in lead if word not in early),
        early=len(early),
        directory=directory,
        text=" ".join([*(f"{name}={value}" for name, value in variables.items()), *shown]),
        typed=simple,
        wrappers=tuple(word for word in written[: -len(words)] if not assignment(word)),
        argv=tuple(words),
    )


def is_wrapper(program: str) -> bool:
    return program in _WRAPPERS


def has_subcommands(program: str) -> bool:
    return program in _SUBCOMMANDS


@lru_cache(maxsize=4096)
def program_name(word: str) -> str:
    """Without its folder, version or Windows suffix, in lower case."""
    name = re.split(r"[/\\]", unquoted(word).rstrip("/"))[-1].lower()
    return re.sub(r"(?<=.)@.*|\.(?:exe|cmd|bat)$|(?:(?<=^python)|(?<=^pip))[\d.]+$", "", name)


def unwrapped(words: list[str], variables: dict[str, str]) -> list[str]:
    """The words from the real program on. Assignments on the way are added to `variables`."""
    at, valued_options = 0, ""
    while at < len(words) - 1:
        word, following = words[at : at + 2]
        name, has_more = program_name(word), at + 2 < len(words)
        if assigned := assignment(word):
            variables[assigned[0]] = assigned[1]
        elif f"{name} {following}" in _RUNNERS and has_more and words[at + 2] != ".":
            at, valued_options = at + 1, _RUNNER_OPTIONS
        elif name in _WRAPPERS and (name, following.lower()) != ("command", "-v"):
            valued_options = _WRAPPERS[name]
        elif word in valued_options.split() and has_more:
            at += 1
        elif not (
            word.startswith("-")
            or word.rstrip("smh").replace(".", "").isdigit()
            or (name in _INTERPRETERS and re.fullmatch(r"[\w./\\~-]+\.\w+", following))
        ):
            break
        at += 1
    return words[at:]


def _goal(words: list[str]) -> tuple[str, list[str], list[str]]:
    """The goal, the arguments before its last word, and those after."""
    goal, rest = program_name(words[0]), words[1:]
    early: list[str] = []
    passed: list[str] = []
    wanted = goal in _SUBCOMMANDS
    while wanted and rest:
        word, *rest = rest
        if word in _TAKES_A_VALUE:
            passed, rest = [*passed, word, *rest[:1]], rest[1:]
        elif not re.fullmatch(r"[a-z][\w:.-]*", word):
            passed.append(word)
            wanted = word.startswith(("-", "+")) or "=" in word
        else:
            early, passed = early + passed, []
            if not (word == "run" and goal in _TASK_RUNNERS):
                wanted = " " not in goal and bool({goal, f"{goal} {word}"} & _TWO_DEEP)
                goal = f"{goal} {word}"
    return goal, early, passed + rest


def _role(goal: str, arguments: list[str], simple: Simple) -> Role:
    in_place = goal in ("sed", "perl") and any(re.match(r"-\w?i", word) for word in arguments)
    quiet = goal in _FRAMES or goal in _LOOKING
    if in_place or (goal in _WRITING and not simple.filters) or (quiet and simple.writes):
        return "write"
    if goal in _FRAMES or not re.match(r"[\w.\[][\w .:+@-]*$", goal):
        return "frame"
    asks = (
        arguments in (["--version"], ["version"], ["-h"])
        or "--help" in arguments
        or arguments[:1] == ["list"]
    )
    asks = asks or goal.startswith(("get-", "select-"))
    return "look" if asks or quiet or goal in ANSWERING or goal in PROBING else "work"
