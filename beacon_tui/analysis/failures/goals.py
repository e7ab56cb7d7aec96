"""Whether a later step is after the same thing as one that failed."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from beacon_tui.analysis.failures.blame import is_tidying
from beacon_tui.analysis.failures.errors import Error
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.shell.commands import ANSWERING, Step
from beacon_tui.analysis.shell.launching import is_inline_script, programs_of
from beacon_tui.analysis.words import overlap, vocabulary

_WOULD_NOT_RUN = ("tool", "usage", "shell")
_EVERYTHING = frozenset({".", "./...", "..."})
_TARGET_VARIABLES = ("GOOS=", "GOARCH=", "CARGO_BUILD_TARGET=")
_OTHER_OPERATIONS = frozenset({"--delete", "--dry-run", "--abort", "--list", "--collect-only"})
_PICKS_TESTS = frozenset({"-run", "-k", "-t", "-g", "--grep", "--filter", "--testNamePattern"})
_STOPS_AT_CONFLICTS = frozenset(
    {"git rebase", "git merge", "git pull", "git cherry-pick", "git revert", "git am"}
)
_PAGERS = frozenset({"head", "tail", "less", "more", "nl", "select-object", "out-string"})
_LINE_RANGE = re.compile(r"[\d,$;p ]+p")
_LINTS = re.compile(r"lint|\bvet\b|clippy|ruff|biome")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_FILE_OR_ADDRESS = re.compile(r"https?://[^\s'\"]+|(?<![\w.-])[\w-][\w.-]*\.[a-z]{1,5}(?![\w(./-])")


def reaches(part: Step, step: Step, error: Error, *, nearby: bool) -> bool:
    """The same goal, on the same targets."""
    if part.typed.writes and part.role == "write":
        name, other = (_file_name(one.typed.writes) for one in (part, step))
        return name == other or (nearby and _is_similar_name(name, other))
    if part.role != "work":
        if part.text.split()[:2] == step.text.split()[:2] and not (part.operands or step.operands):
            return True
        return nearby and step.role == part.role and _asks_the_same(part, step, error)
    if step.role != "work":
        return False
    if part.goal != step.goal:
        # `run lint` covers `run lint:go`.
        return part.goal.startswith(f"{step.goal}:")
    if gives_up(part, step, error) or part.family != step.family:
        return False
    if is_inline_script(part):
        alike = overlap(vocabulary(_code(part)), vocabulary(_code(step)))
        return _code(part) == _code(step) or (nearby and alike >= 0.6)
    wanted, given = _targets(part), _targets(step)
    if wanted == given:
        return True
    if part.family in ("test", "check"):
        was_ambiguous = not wanted and error.trouble in ("usage", "path", "other")
        return _covers(given, wanted) or (
            nearby and (was_ambiguous or _is_singled_out(step, error))
        )
    if part.goal in ("git commit", "git push", "git rebase", "git merge"):
        return nearby or overlap(vocabulary(part.text), vocabulary(step.text)) > 0.7
    if _is_another_subcommand(part, step, error):
        return False
    alike = overlap(vocabulary(" ".join(wanted)), vocabulary(" ".join(given)))
    return alike >= 0.75 or (nearby and (alike >= 0.5 or not wanted or not given))


def resumes(part: Step, step: Step, output: str) -> bool:
    """Whether it finishes a merge or a rebase that stopped at a conflict."""
    if part.goal not in _STOPS_AT_CONFLICTS or not re.search("(?i)conflict|not apply", output):
        return False
    if step.goal == "git commit":
        return "rebase" not in part.text and "rebase" not in output
    return step.goal in _STOPS_AT_CONFLICTS and not {"--continue", "--skip"}.isdisjoint(step.flags)


def does_the_same_job(part: Step, step: Step, error: Error) -> bool:
    """Another tool, for want of a rerun of the same."""
    if is_tidying(step) or gives_up(part, step, error):
        return False
    if error.trouble in _WOULD_NOT_RUN and _is_another_way(part, step):
        return True
    if step.role != "work" or part.role != "work":
        return False
    if is_inline_script(part):
        # The code was moved to a file.
        was_mangled = re.search("Syntax|Indentation|PatternError", error.line)
        return bool(was_mangled) and part.program in programs_of(step)
    if step.family == "format" and step.goal.startswith(part.goal) and part.family == "check":
        return True
    if error.trouble == "usage" and part.program == step.program and part.goal != step.goal:
        # Another subcommand is asked about the same numbered thing.
        numbers = {word for word in part.operands[:1] if word.isdigit()}
        if not numbers.isdisjoint(re.findall(r"\w+", " ".join(step.operands[:1]))):
            return True
    if part.goal.endswith(" create") and step.goal.startswith(part.goal.removesuffix("create")):
        # It was there already.
        return step.goal.endswith((" edit", " update"))
    if part.family and part.family == step.family:
        if error.trouble in (*_WOULD_NOT_RUN, "path"):
            return True
        # Other tests passing says nothing of these.
        return part.family != "test" and part.goal != step.goal and _checks_as_much(part, step)
    # Code that would not build has been built once its tests pass.
    if part.family == "check" and step.family == "test" and part.program == step.program:
        return "build" in part.goal or "compile" in part.goal
    if step.family and not part.family and step.goal.rpartition(" ")[2] not in part.text:
        return False
    # The same words under another name: `docker compose up` for `docker-compose up`.
    asked = vocabulary(" ".join(part.arguments)) or vocabulary(part.goal)
    if error.trouble in ("tool", "usage") and overlap(asked, _short_words(step)) >= 0.8:
        return True
    # No other wording helps where it was the code or the connection that failed.
    if error.trouble in ("code", "network", "transient") and part.program == step.program:
        return False
    said, again = (_short_words(one, with_flags=False) for one in (part, step))
    is_rewording = len(said & again) >= 2 and overlap(said, again) >= 0.6
    return is_rewording and part.goal != step.goal and error.trouble != "code"


def gives_up(part: Step, step: Step, error: Error) -> bool:
    """Another operation, another platform, or dropping the option at fault, is no fix."""
    change = compare(part, step)
    if _OTHER_OPERATIONS & set(change.added_flags):
        return True
    retargeted = any(one.startswith(_TARGET_VARIABLES) for one in change.set_variables)
    dropped = any(flag in error.line for flag in change.dropped_flags)
    return (retargeted and error.trouble == "access") or (dropped and error.trouble == "setup")


def runs_fewer_tests(part: Step, step: Step) -> bool:
    if part.family != "test":
        return False
    picks = {flag.partition("=")[0] for flag in step.flags if flag not in part.flags}
    wanted = _targets(part)
    deeper = any(g != w and g.startswith(w) for g in _targets(step) for w in wanted or {""})
    return bool(picks & _PICKS_TESTS) or deeper


def picks_other_tests(part: Step, step: Step, output: str) -> bool:
    """It picks tests by a new pattern, which names none of those in the failed run's output."""
    if part.family != "test":
        return False
    patterns = (
        word
        for flag, word in pairwise(step.arguments)
        if flag in _PICKS_TESTS and word not in part.arguments
    )
    names = re.findall(r"\w{4,}", " ".join(patterns))
    return bool(names) and not any(name in output or name in part.text for name in names)


def stand_in(part: Step, before: Sequence[Step], after: Sequence[Step]) -> Step | None:
    """The step of the pipeline `after` that does what `part` was to do in the pipeline `before`.

    If `part` was only left out, there is none: what it was to show was never seen.
    """
    active = [step for step in after if _only_pages(part) or not _only_pages(step)]
    had = {step.program for step in before if step != part and not _only_pages(step)}
    new = [step for step in active if step.program not in had and step.role != "frame"]
    same = [s for s in active if s.program == part.program and s.filters == part.filters]
    if same and same[0].argv == part.argv and after[0].argv != before[0].argv:
        return after[0]  # The filter was only given something that it could not read.
    if chosen := same or [step for step in new if step.filters] or new:
        return chosen[0]
    # An option of the source can do a filter's work, as `--jq` does.
    return after[0] if compare(before[0], after[0]).added_flags and after[0] in active else None


def _checks_as_much(part: Step, step: Step) -> bool:
    """A build says nothing of a linter's findings, nor one linter of another's."""
    if not _LINTS.search(part.goal):
        return True
    # A task, or a tool's subcommand, may well run the same linter.
    return bool(_LINTS.search(step.goal)) and " " in part.goal + step.goal


def _short_words(step: Step, *, with_flags: bool = True) -> set[str]:
    """Leaves out messages and scripts, which can mention anything."""
    words = [*step.launcher.split(), *step.arguments] if with_flags else step.operands
    return vocabulary(" ".join([step.goal, *(word for word in words if " " not in word)]))


def _only_pages(step: Step) -> bool:
    if step.program == "sed":
        return any(map(_LINE_RANGE.fullmatch, step.operands[:1]))
    return step.program in _PAGERS or (step.program == "cat" and set(step.flags) <= {"-n"})


def _is_another_way(part: Step, step: Step) -> bool:
    """Another program put to the same file or address, as `wget` for `curl`."""
    if part.program == step.program or step.role == "write" or step.family != part.family:
        return False
    if step.program == "git" or (step.goal in ANSWERING) != (part.goal in ANSWERING):
        return False
    comparable = part.role == step.role or is_inline_script(step)
    subjects = set(_FILE_OR_ADDRESS.findall(" ".join(part.operands)))
    return comparable and not subjects.isdisjoint(_FILE_OR_ADDRESS.findall(_code(step)))


def _is_another_subcommand(part: Step, step: Step, error: Error) -> bool:
    """Of a program whose subcommands we do not know. One that it rejected has to change."""
    first, second = ("".join(one.arguments[:1]) for one in (part, step))
    are_words = _SUBCOMMAND.fullmatch(first) and _SUBCOMMAND.fullmatch(second)
    return bool(are_words) and " " not in part.goal and first != second and first not in error.line


def _asks_the_same(part: Step, step: Step, error: Error) -> bool:
    wanted, given = (vocabulary(" ".join(one.operands)) for one in (part, step))
    if part.goal == step.goal and not (wanted or given):
        return True
    if part.goal in ANSWERING:
        return overlap(_sought(part), _sought(step)) >= 0.6
    if step.goal in ANSWERING or (part.program == step.program and part.goal != step.goal):
        return False
    # Files in one folder share most of their path, so only their names tell them apart.
    names, others = _file_names(part), _file_names(step)
    if not names:
        return overlap(wanted, given) >= 0.6
    if error.trouble == "path":
        names = {name for name in names if name in error.line} or names
        return any(_is_similar_name(name, other) for name in names for other in others)
    return not names.isdisjoint(others)


def _file_names(step: Step) -> set[str]:
    paths = step.operands[step.program in ("sed", "awk", "jq") :]
    return set(map(_file_name, paths)) - {"", "."}


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1][:200]


def _is_similar_name(name: str, other: str) -> bool:
    one, two = (text.lower().rpartition(".")[0] or text.lower() for text in (name, other))
    is_within = min(len(one), len(two)) > 3 and (one in two or two in one)
    return is_within or SequenceMatcher(None, one, two).ratio() > 0.8


def _code(step: Step) -> str:
    return " ".join([*step.operands, step.typed.heredoc])[:4000]


def _sought(search: Step) -> set[str]:
    return next(filter(None, map(vocabulary, search.operands)), set())


def _targets(step: Step) -> set[str]:
    return (
        {
            re.sub(r"^\./|/?\.\.\.$|[/\\]$", "", word)
            for word in step.operands
            if not re.fullmatch(r"\d+[sm]?", word)
        }
        - {""}
        - _EVERYTHING
    )


def _covers(given: set[str], wanted: set[str]) -> bool:
    """Whether a run of `given` includes what was wanted. With no targets, it runs everything."""
    if not given or not wanted:
        return not given
    inside = [any(w.startswith(g) or g.startswith(w) for g in given) for w in wanted]
    paths = {target for target in given if "/" in target or "." in target}
    return all(inside) or (any(inside) and paths == given)


def _is_singled_out(step: Step, error: Error) -> bool:
    """The test that failed in a larger run, run on its own."""
    failing = " ".join(error.lines)
    return any(len(word) > 5 and word in failing for word in step.operands)
