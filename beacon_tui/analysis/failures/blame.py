"""Which step of a command line failed, and which step's result was wanted."""

import re
from collections.abc import Sequence
from functools import cache

from beacon_tui.analysis.failures.errors import Error
from beacon_tui.analysis.failures.output_origin import ends
from beacon_tui.analysis.failures.outputs import inline_crash
from beacon_tui.analysis.shell.commands import Step, program_name
from beacon_tui.analysis.shell.launching import is_inline_script, programs_of, wrapped
from beacon_tui.analysis.shell.parsing import unquoted

_MISSING_PROGRAM = re.compile(
    r"command not found: (\S+)|([^\s:]+): (?:command )?not found|'([^\s']+)' is not recognized"
)
_SPEAKER = re.compile(r"(?:\(eval\):|zsh:)?([^\s:]+) ?:")
_OPTION = re.compile(r"(?<![\w-])--?\w[\w-]*|(?<=option -- )'?\w")
_TEST_FAILURE = re.compile(r"FAIL|\bfail(?:ed|ing|ures?)\b|Assertion|panic")
_ABOUT_ITS_WORDS = ("shell", "tool", "usage", "access", "path")
_FEEDERS = ("echo", "printf", "yes")
_TIDYING = frozenset({"rm", "rmdir", "remove-item", "kill", "pkill", "git stash", "git restore"})


def blamed(steps: Sequence[Step], output: str, error: Error) -> Step | None:
    """The step that the error names, or else the last one that the output mentions."""
    suspects = _named(steps, output, error)
    if error.trouble in _ABOUT_ITS_WORDS:
        others = [step for step in steps if step.role != "frame" and not is_tidying(step)]
        quoted = max(suspects or others, key=lambda s: _quoted_length(s, error), default=None)
        if quoted and _quoted_length(quoted, error):
            return quoted
        # A line stops at the first step that cannot run.
        mentioned = (s for s in attempts(steps) if _is_mentioned(s, error.line))
        if suspects := suspects or [s for s in mentioned if not is_tidying(s)]:
            return suspects[0]
    ending = output[-20_000:]
    likely = "test" if _TEST_FAILURE.search(ending) else "check" if error.trouble == "code" else "-"
    ending = ending.lower()

    mentions = cache(lambda task: _last_mention(task, ending))

    def likelihood(step: Step) -> tuple[bool, bool, int, bool]:
        inner = wrapped(step)
        task, family = inner.goal.rpartition(" ")[2], inner.family
        # Findings about the code, with no word of a failed test, are not the tests'.
        is_plausible = not (family == "test" and likely == "check")
        return f'"{task}"' in error.line, is_plausible, mentions(task), family == likely

    return max(reversed(suspects or _purposeful(steps)), key=likelihood, default=None)


def wanted(steps: Sequence[Step], part: Step) -> Step:
    """The step that `part` served: the one that it filters, or that a `cd` came before."""
    if part.role == "frame":
        return next(iter(_purposeful(steps[steps.index(part) :])), part)
    source = pipeline(steps, part)[0]
    return part if source.role == "frame" else source


def pipeline(steps: Sequence[Step], step: Step) -> Sequence[Step]:
    """The step with all that pipes join it to."""
    start = end = steps.index(step)
    while start and steps[start].filters:
        start -= 1
    while end + 1 < len(steps) and steps[end + 1].filters:
        end += 1
    return steps[start : end + 1]


def attempts(steps: Sequence[Step]) -> list[Step]:
    """The steps run for their own sake. In `echo y | install`, that is the one after the pipe."""
    return [
        step
        for before, step in zip((None, *steps), steps, strict=False)
        if step.role != "frame" and (not step.filters or (before and before.goal in _FEEDERS))
    ]


def is_tidying(step: Step) -> bool:
    return wrapped(step).goal in _TIDYING


def _named(steps: Sequence[Step], output: str, error: Error) -> list[Step]:
    """The steps whose program is missing, or wrote the error."""
    if found := _MISSING_PROGRAM.search(error.line) or _SPEAKER.match(error.line):
        name = program_name(found[found.lastindex or 0])
        if named := [s for s in steps if name in (*programs_of(s), *s.goal.split())]:
            return named
    if error.trouble == "shell" and (equals := re.match(r"=+(?= not found)", error.line)):
        # zsh takes a word that starts with `=` for the name of a program.
        return [step for step in steps if f"={equals[0]}" in step.arguments]
    scripts = [step for step in steps if is_inline_script(step)]
    crash = inline_crash(ends(output).splitlines()) if scripts else ""
    return scripts if crash and error.line[:40] in crash else []


def _quoted_length(step: Step, error: Error) -> int:
    """The length of the longest of its words that the error repeats."""
    line = error.line.lower()
    words = [unquoted(word).lower() for word in (*step.arguments, step.typed.writes)]
    if step.argv[0] != step.program:
        words.append(step.argv[0].lower())
    lengths = [len(word) for word in words if len(word) > 5 and word in line]
    if error.trouble == "usage":
        options = ["-" + o.lstrip("'") if o[0] != "-" else o for o in _OPTION.findall(error.line)]
        lengths += [len(o) for o in options if any(flag.startswith(o) for flag in step.flags)]
    return max(lengths, default=0)


def _is_mentioned(step: Step, line: str) -> bool:
    names = "|".join(map(re.escape, [step.program, *step.wrappers[:1]]))
    return bool(re.search(rf"(?<![\w.-])(?:{names})(?![\w./-])", line.lower()))


def _last_mention(word: str, output: str) -> int:
    if word not in output:  # Spares compiling a pattern.
        return -1
    mentions = re.finditer(rf"(?<![\w./-]){re.escape(word)}", output)
    return max((mention.start() for mention in mentions), default=-1)


def _purposeful(steps: Sequence[Step]) -> list[Step]:
    tried = attempts(steps)
    work = [step for step in tried if step.role == "work"]
    return [step for step in work if not is_tidying(step)] or work or tried or list(steps)
