"""Learns a guard by contrast: the simplest shape of call that failures have and successes lack."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, pairwise, product
from typing import NamedTuple

from beacon_index.model import Failure
from beacon_index.model.failures import count_sessions
from beacon_index.model.text import MASK, counted
from beacon_index.text.symptoms import DIRECTORY, NO_COMMAND, NO_MATCHES, NO_PATH, named_in, symptom
from beacon_tui.analysis.causes.clues import failed_and_fixed, variables_set
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.failures.places import other_root
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.failures.successes import call_of
from beacon_tui.analysis.shell import guards
from beacon_tui.analysis.shell.commands import Step, program_name
from beacon_tui.analysis.shell.guards import Call, Guard
from beacon_tui.analysis.shell.launching import wrapped
from beacon_tui.analysis.shell.parsing import assignment, unquoted

_MOST_LINES = 3
_MOST_FEATURES = 8
_MOST_CURES = 4
_FAILURES_TRIED = 24
_FAILURES_PER_SUCCESS = 12
"""A guard may stop one call that worked for this many that failed."""


class Successes:
    """The calls that worked where a lesson would apply: a tool's name, or none, and the call."""

    def __init__(self, read: Callable[[], Iterable[tuple[str, str]]] = list) -> None:
        self._read = read
        self._naming: dict[str, list[str]] = {}

    @cached_property
    def _calls(self) -> defaultdict[str, list[str]]:
        calls = defaultdict[str, list[str]](list)
        for tool, call in self._read():
            calls[tool.lower()].append(call)
        return calls

    def count(self, some: Sequence[Guard]) -> int:
        """How many calls these guards are tried on."""
        tools = {guard.key if guard.is_tool else "" for guard in some}
        return sum(
            len(calls)
            for tool, calls in self._calls.items()
            if tool in tools or (tool and guards.ANY_TOOL in tools)
        )

    def stopped_by(self, guard: Guard) -> Iterator[Call]:
        needed = _needed(guard)
        if guard.is_tool:
            tools = [tool for tool in self._calls if tool and guard.key in (tool, guards.ANY_TOOL)]
            likely = ((tool, call) for tool in tools for call in self._calls[tool])
        else:
            if (program := guard.key) not in self._naming:
                names_it = re.compile(rf"(?i)(?<![\w-]){re.escape(program)}(?![a-z_-])").search
                likely_ones = (command for command in self._calls[""] if program in command.lower())
                self._naming[program] = list(filter(names_it, likely_ones))
            likely = (("", command) for command in self._naming[program])
        calls = (call_of(tool, call) for tool, call in likely if all(x in call for x in needed))
        return filter(guard.stops, calls)


class Record(NamedTuple):
    """What a guard would have done, had it been there all along."""

    failures: int
    successes: int
    tried: int
    noun: str

    @property
    def is_contradicted(self) -> bool:
        """It would no longer be learned, and not by one stray success alone."""
        return self.successes > 1 + self.failures // _FAILURES_PER_SUCCESS

    def __str__(self) -> str:
        stopped = f"would have stopped {counted(self.failures, 'failure')}"
        if not self.tried:
            return f"{stopped}; no {self.noun} has worked to compare it with"
        worked = f"{counted(self.tried, self.noun)} that worked"
        return f"{stopped}, and {f'{self.successes:,}' if self.successes else 'none'} of {worked}"


def record_of(some: Sequence[Guard], failures: Iterable[Failure], successes: Successes) -> Record:
    stopped = sum(any(_stops(guard, failure) for guard in some) for failure in failures)
    wrongly = sum(
        not any(earlier.stops(call) for earlier in some[:at])
        for at, guard in enumerate(some)
        for call in successes.stopped_by(guard)
    )
    noun = "call" if any(guard.is_tool for guard in some) else "command"
    return Record(stopped, wrongly, successes.count(some), noun)


def is_foreseeable(item: Item) -> bool:
    """Whether the call itself can be at fault, and not the code or the moment."""
    if item.best.is_the_users or item.best.kind == "workflow" or item.clue.kind == "rule":
        return False
    if item.clue.kind == "summary" and not item.remedy.changes_the_call:
        return False
    if item.clue.name == "directory" or item.is_left_standing or item.remedy.does("first"):
        return False
    return not (item.remedy.changes and not item.remedy.changes_the_call and item.likelihood < 0.3)


def learn_guards(item: Item, successes: Successes) -> list[Guard]:
    """None unless the errors name the culprit, or the guards cover half of the sessions."""
    left, found = item.occurrences[:_FAILURES_TRIED], list[Guard]()
    sessions = count_sessions(left)
    lines = {id(failure): clues.get(item.clue, failure.error) for failure, clues in item.found}
    suspicion: dict[Guard, int] = {}
    cures = _cures(item)
    for failure in left:
        for guard, suspect in _shapes(failure, lines[id(failure)], item, cures):
            if sessions >= _SUPPORT[suspect]:
                suspicion[guard] = max(suspect, suspicion.get(guard, 0))
    if _NAMED in suspicion.values():
        # Where errors name the culprit, whatever else the calls share is coincidence.
        suspicion = {guard: suspect for guard, suspect in suspicion.items() if suspect == _NAMED}
    stops = {guard: [f for f in left if _stops(guard, f)] for guard in suspicion}
    while left and len(found) < _MOST_LINES:
        ids = set(map(id, left))
        caught = {guard: [f for f in some if id(f) in ids] for guard, some in stops.items()}

        def merit(guard: Guard, caught: dict[Guard, list[Failure]] = caught) -> tuple[object, ...]:
            size = len(guard.having) + len(guard.without)
            is_named, reach = suspicion[guard] == _NAMED, count_sessions(caught[guard])
            simplicity = size, len(guard.head), item.best not in caught[guard], str(guard)
            return not is_named, -reach, -suspicion[guard], *simplicity

        supported = [g for g in caught if count_sessions(caught[g]) >= _SUPPORT[suspicion[g]]]
        safe = (g for g in sorted(supported, key=merit) if _is_safe(g, stops[g], successes))
        if (best := next(safe, None)) is None:
            break
        found.append(best)
        left = [failure for failure in left if not _stops(best, failure)]
    covered = count_sessions(f for guard in found for f in stops[guard])
    return found if 2 * covered >= sessions or _NAMED in suspicion.values() else []


_COMMON, _UNDONE, _NAMED = range(3)
"""Why a shape is suspected: the failures have it, a fix did away with it, or the error names it."""
_SUPPORT = {_COMMON: 3, _UNDONE: 2, _NAMED: 1}
"""The sessions that it takes to believe each."""


def _is_safe(guard: Guard, stopped: Sequence[Failure], successes: Successes) -> bool:
    allowed = len(stopped) // _FAILURES_PER_SUCCESS
    return all(count < allowed for count, _ in enumerate(successes.stopped_by(guard)))


def _shapes(
    failure: Failure, error: str, item: Item, cures: Sequence[str]
) -> Iterator[tuple[Guard, int]]:
    shapes = (
        _tool_shapes(failure, error) if failure.tool else _command_shapes(failure, error, cures)
    )
    is_about_a_path = symptom(error).template in (NO_PATH, DIRECTORY)
    for guard, suspect in shapes:
        try:
            is_readable = guards.read_guard(str(guard)) == guard and MASK not in str(guard)
        except ValueError:
            continue
        if is_readable:
            # A path that is missing today may be made tomorrow.
            is_doubtful = is_about_a_path and not item.traces[1:]
            yield guard, min(suspect, _UNDONE) if is_doubtful else suspect


def _tool_shapes(failure: Failure, error: str) -> Iterator[tuple[Guard, int]]:
    path, fixed = failure.arguments.get("path", ""), failure.fix_arguments
    if failure.misplaced == "root" and (roots := other_root(path, fixed.get("path", ""))):
        wrong, right = (root.split("/") for root in roots)
        depth = next((n for n, name in enumerate(wrong) if right[n : n + 1] != [name]), len(wrong))
        start = "/".join(wrong[: depth + 1]).partition(" ")[0]
        yield Guard((guards.ANY_TOOL,), (f"path={start}*",), is_tool=True), _NAMED
    elif symptom(error).template in (NO_PATH, DIRECTORY):
        yield Guard((failure.tool,), (f"path={_tail(path)}",), is_tool=True), _NAMED
        return
    for name, value in failure.arguments.items():
        is_undone = bool(fixed) and name not in fixed
        if name != "path" and len(value) < 60:
            suspect = _NAMED if _names(error, value) and not value.isdigit() else _COMMON
            suspect = min(suspect, _NAMED if fixed.get(name) != value else _COMMON)
            yield Guard((failure.tool,), (f"{name}={value}",), is_tool=True), suspect
        if is_undone:
            suspect = _NAMED if _names(error, name) else _UNDONE
            yield Guard((failure.tool,), (f"{name}=",), is_tool=True), suspect


def _command_shapes(
    failure: Failure, error: str, cures: Sequence[str]
) -> Iterator[tuple[Guard, int]]:
    part, fix = failed_and_fixed(failure)
    seen, named = symptom(error), named_in(error)
    if seen.template == NO_MATCHES:
        named = error.rpartition(": ")[2]
    elif seen.template.endswith("option") and len(named) == 1:
        named = f"-{named}"
    for step in guards.all_steps(failure.command):
        if step.program not in error and wrapped(step) != step and named != step.argv[1]:
            continue  # The command behind the wrapper follows.
        features = _features(step, named, is_glob=seen.template == NO_MATCHES)
        is_of_a_command = seen.template == NO_COMMAND or failure.trouble == "usage"
        heads = _heads(step, named if is_of_a_command else "")
        if fix and fix.goal != step.goal:
            heads = {head: max(suspect, _UNDONE) for head, suspect in heads.items()}
        is_blamed = part is not None and step.text == part.text
        if not (is_blamed or _NAMED in (*features.values(), *heads.values())):
            continue
        lacks = tuple(
            c for c in cures if is_blamed and not any(guards.has(w, c) for w in _words(step))
        )
        for name in features:
            if (
                is_blamed
                and fix
                and not any(guards.has(word, name.split()[-1]) for word in _words(fix))
            ):
                features[name] = max(features[name], _UNDONE)
        likeliest = sorted(features, key=lambda name: -features[name])[:_MOST_FEATURES]
        choices = [chosen for size in range(3) for chosen in combinations(likeliest, size)]
        for (head, of_head), chosen in product(heads.items(), choices):
            suspicions = [features[name] for name in chosen]
            suspect = max([of_head, *suspicions])
            if suspect == _NAMED and min(suspicions, default=_NAMED) < _NAMED:
                continue  # Beside the culprit, anything else is incidental.
            in_order = sorted(chosen, key=lambda name: (not assignment(name), name))
            having = tuple(dict.fromkeys(" ".join(in_order).split()))
            # A whole program is ruled out only by name; one of its subcommands, by its record.
            if having or of_head == _NAMED or (is_blamed and _may_be_avoided(step, failure)):
                yield Guard(head, having), suspect
            if lacks:
                yield Guard(head, having, lacks), max(suspect, _UNDONE)


def _may_be_avoided(step: Step, failure: Failure) -> bool:
    """Tests and checks that keep failing still have to be run, unless they cannot even start."""
    cannot_start = failure.trouble in ("tool", "usage")
    is_a_check = step.family in ("test", "check", "format") or failure.trouble in (
        "code",
        "transient",
    )
    return " " in step.goal and (cannot_start or not is_a_check)


def _heads(step: Step, named: str) -> dict[tuple[str, ...], int]:
    if not (goal := tuple(step.goal.split())):
        return {}
    heads = {goal: _COMMON}
    if (first := "".join(step.arguments[:1])) and guards.is_subcommand(first):
        heads[(*goal, first)] = _COMMON
    heads |= {(program_name(word),): _COMMON for word in step.wrappers if word == named}
    return {head: _NAMED if named == head[-1] else _COMMON for head in heads}


def _features(step: Step, named: str, *, is_glob: bool) -> dict[str, int]:
    """What a guard could name in this step, each with why it is suspected."""
    found = {f"{name}={unquoted(v)}": _COMMON for name, v in step.variables if "/" not in v}
    for before, typed in pairwise(("", *step.arguments)):
        # A value is named with its flag, as in `--json merged`.
        word, lead = unquoted(typed), f"{before} " * before.startswith("-")
        if is_glob:
            # A glob for files fails only while there are none. Text that was never meant as one,
            # such as a flag's value, a URL or a folder named `[id]`, always does.
            if typed == named and re.match(r"--?[\w-]+=", word):
                found[f"{word.partition('=')[0]}={guards.GLOB}"] = _NAMED
            elif typed == named and "*" not in word:
                found[guards.GLOB] = _NAMED
        elif word.startswith("-") and word.strip("-"):
            flag = word.partition("=")[0]
            is_named = (bool(named) and named in (flag, flag.lstrip("-"))) or (
                len(named) == 2 and flag[:2] == named
            )
            found[flag] = _NAMED if is_named else _COMMON
        elif named and named in word.split(",") and "/" not in named:
            found[lead + named] = _NAMED
        elif named and "/" in word.rstrip("/") + named and _tail(word) == _tail(named):
            found[_tail(word)] = _NAMED
        for shape in (guards.MULTI_LINE, guards.BACKTICKS):
            found |= {lead + shape: _COMMON} if guards.has(typed, shape) else {}
    return found


def _cures(item: Item) -> list[str]:
    """What any of the cause's fixes added to the same step. A call that has one is let through."""
    cures = Counter[str]()
    corrected = (f for f in item.occurrences[:_FAILURES_TRIED] if f.verdict == "corrected")
    for failure in corrected:
        part, fix = failed_and_fixed(failure)
        if part and fix and part.goal == fix.goal:
            added = compare(part, fix).added_flags
            if item.remedy.does("set"):
                cures.update(f"{name}=" for name in variables_set(failure, part, fix))
            if item.remedy.does("add"):
                cures.update(flag.partition("=")[0] for flag in added)
            if item.remedy.does("launch"):
                cures.update({fix.typed.words[0]} - {part.typed.words[0], "env"})
    return [cure for cure, _ in cures.most_common(_MOST_CURES)]


def _words(step: Step) -> list[str]:
    return [*(f"{name}={value}" for name, value in step.variables), *step.typed.words]


def _names(error: str, word: str) -> bool:
    return len(word) > 1 and bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", error))


def _tail(path: str) -> str:
    return "/".join(re.split(r"[/\\]", path.rstrip("/\\"))[-2:])


def _plain_part(word: str) -> str:
    """Text that a call with this word is sure to have."""
    if word.startswith("<") or len(word) == 2:
        return word[1:] if word.startswith("-") else ""
    return max(re.findall(r"[\w.-]+", word.removesuffix(guards.GLOB)), key=len, default="")


@lru_cache(maxsize=1024)
def _needed(guard: Guard) -> list[str]:
    """Text that every call it stops has. Checking for it spares parsing most calls."""
    subcommands = (word for word in guard.head[1:] if word != "run")
    return [*subcommands, *map(_plain_part, guard.having)]


def _stops(guard: Guard, failure: Failure) -> bool:
    if failure.tool:
        return guard.stops(Call("", failure.tool, failure.arguments))
    command = failure.command
    is_likely = guard.key in command.lower() and all(word in command for word in _needed(guard))
    return is_likely and guard.stops(Call(command))
