"""Guards: the shapes of call that a lesson stops, in a form that a person can read and edit.

    cat -A                          a program with these arguments, in any order
    go test without GOCACHE=        unless it has any of the words after `without`
    Skill: skill=commit             another tool, with these arguments

The hook imports this module, so it uses the standard library only.
"""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from beacon_tui.analysis.shell.commands import Step, program_name, steps
from beacon_tui.analysis.shell.launching import wrapped
from beacon_tui.analysis.shell.parsing import assignment, unquoted

MULTI_LINE, GLOB, BACKTICKS = "<multi-line>", "<glob>", "<backticks>"
ANY_TOOL = "*"
MOST_GUARDS, LONGEST_GUARD = 10, 300
_PATH_NAMES = ("file_path", "filePath", "absolute_path", "target_file", "notebook_path")
_LONGEST_VALUE = 300
_SHELL_SYNTAX = frozenset("|;&'\"`()")


class Call(NamedTuple):
    """A shell command, or else a tool with its arguments."""

    command: str = ""
    tool: str = ""
    arguments: Mapping[str, str] = {}


class Guard(NamedTuple):
    head: tuple[str, ...]
    """The program and its subcommands, or the tool's name."""
    having: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    is_tool: bool = False

    def __str__(self) -> str:
        if self.is_tool:
            words = [f"{self.head[0]}:", *self.having]
        else:
            settings = [word for word in self.having if assignment(word)]
            words = [*settings, *self.head, *(w for w in self.having if w not in settings)]
        return " ".join([*words, *(["without", *self.without] if self.without else [])])

    @property
    def key(self) -> str:
        """A word, in lower case, that every matching call has. Guards are looked up by it."""
        return self.head[0].lower() if self.is_tool else program_name(self.head[0])

    def stops(self, call: Call) -> bool:
        if not self.is_tool:
            return any(map(self.stops_step, all_steps(call.command)))
        given = [f"{name}={value}" for name, value in call.arguments.items()]
        is_named = bool(call.tool) and self.head[0].lower() in (ANY_TOOL, call.tool.lower())
        return is_named and self._fits(given)

    def stops_step(self, step: Step) -> bool:
        wanted = _head_of(self.head)
        if not (step.wrappers or step.program == wanted[0]):
            return False
        if not any(head[: len(wanted)] == wanted for head in _heads(step)):
            return False
        settings = (f"{name}={unquoted(value)}" for name, value in step.variables)
        return self._fits([*settings, *step.wrappers, *step.argv])

    def _fits(self, given: list[str]) -> bool:
        found = [any(has(one, word) for one in given) for word in (*self.having, *self.without)]
        return all(found[: len(self.having)]) and not any(found[len(self.having) :])


def read_guard(line: str) -> Guard:
    """Raises `ValueError`, with what to change, for a line that is not a guard."""
    words = line.split()
    if len(line) > LONGEST_GUARD:
        raise ValueError(f"A guard holds {LONGEST_GUARD} characters; shorten it.")
    if _SHELL_SYNTAX & set(line):
        raise ValueError(
            f"The guard “{line}” has quotes or shell operators; give one program and its "
            "arguments, with * for any text."
        )
    at = words.index("without") if "without" in words else len(words)
    words, without = words[:at], tuple(words[at + 1 :])
    if words and words[0].endswith(":") and words[0] != ":":
        guard = Guard((words[0][:-1],), tuple(words[1:]), without, is_tool=True)
        if not all("=" in word for word in (*guard.having, *without)):
            raise ValueError(f"In the guard “{line}”, write each argument as name=value.")
        if guard.having or guard.head != (ANY_TOOL,):
            return guard
    settings = list(takewhile(assignment, words))
    program, *rest = words[len(settings) :] or ["-"]
    if program[0] in "-<*":
        raise ValueError(f"The guard “{line}” names no program; begin it with one, as in cat -A.")
    subcommands = list(takewhile(is_subcommand, rest))
    return Guard((program, *subcommands), (*settings, *rest[len(subcommands) :]), without)


def read_guards(text: str) -> list[Guard]:
    """One on each line."""
    lines = list(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))
    if len(lines) > MOST_GUARDS:
        raise ValueError(f"A lesson holds {MOST_GUARDS} guards; keep those that matter most.")
    return list(map(read_guard, lines))


def tool_arguments(given: object) -> dict[str, str]:
    """The start of each plain argument. Harnesses' several names for a path become `path`."""
    return {
        "path" if name in _PATH_NAMES else str(name): str(value)[:_LONGEST_VALUE]
        for name, value in (given.items() if isinstance(given, dict) else ())
        if isinstance(value, str | int | float)
    }


def all_steps(command: str) -> Iterator[Step]:
    """Also those inside `$(…)`, and those behind a wrapper that we do not know."""
    for step in steps(command):
        yield from dict.fromkeys((step, wrapped(step)))
        for inner in step.typed.substitutions:
            yield from steps(inner)


def is_subcommand(word: str) -> bool:
    return word[:1].isalpha() and all(c.isalnum() or c in "-_:" for c in word)


def has(typed: str, wanted: str) -> bool:
    """Whether a word of a call, with its quotes, is one that a guard names."""
    word = unquoted(typed)
    if wanted == MULTI_LINE:
        return "\n" in word
    if wanted == BACKTICKS:
        return typed.startswith('"') and "`" in typed.replace("\\`", "") and "<<'" not in typed
    if wanted.endswith(GLOB):
        is_bare = not {"'", '"', "\\"} & set(typed)
        return (
            is_bare
            and bool({"*", "?", "["} & set(typed))
            and typed.startswith(wanted.removesuffix(GLOB))
        )
    name, equals, value = wanted.partition("=")
    if equals:
        own_name, own_equals, own_value = word.partition("=")
        return (name, equals) == (own_name, own_equals) and (not value or has(own_value, value))
    if wanted.startswith("-"):
        is_cluster = len(wanted) == 2 and 2 < len(word) < 5 and word[1:].isalpha()
        in_cluster = is_cluster and word[0] == "-" and wanted[1] in word
        return in_cluster or word.partition("=")[0] == wanted
    word, wanted = (text.replace("\\", "/").rstrip("/") for text in (word, wanted))
    if "*" in wanted:
        return fnmatchcase(word, wanted.replace("[", "[[]"))
    is_path = "/" in wanted or "." in wanted
    return wanted in word.split(",") or (is_path and word.endswith(f"/{wanted}"))


@lru_cache(maxsize=2048)
def _head_of(words: tuple[str, ...]) -> list[str]:
    """As `_heads` would give it, so that `npm run test` and `npm test` are one."""
    step = next(iter(steps(" ".join(words))), None)
    if step is None or step.wrappers or not step.goal:
        return [program_name(words[0]), *words[1:]]
    return [*step.goal.split(), *step.operands]


def _heads(step: Step) -> Iterator[list[str]]:
    """The step as its program's, and as each wrapper's: `timeout 5 git pull` is both."""
    later = [unquoted(word) for word in step.arguments[step.early :] if not word.startswith("-")]
    yield [*step.goal.split(), *later]
    typed = [*step.wrappers, *step.argv]
    for at in range(len(step.wrappers)):
        yield [program_name(typed[at]), *typed[at + 1 :]]
