"""Who could have written a command's output: a program at work, or one that quotes old text.

This is kept out of `outputs`, whose many patterns take the hook too long to compile.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from beacon_index.text.characters import strip_escapes
from beacon_tui.analysis.shell.commands import Step, steps
from beacon_tui.analysis.shell.launching import is_inline_script, programs_of, wrapped
from beacon_tui.analysis.shell.parsing import simple_commands

# Every pattern sees a bounded number of bounded lines, whatever the output holds.
_HEAD, _TAIL, LINE, COMMAND = 3000, 6000, 300, 8000


def either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


PASSED = either(
    r".*\b[1-9]\d* (?:passed|passing|pass)\b|OK(?:$| \()|ok\s+\S|PASS\b|[#ℹ] fail 0",
    r".*(?:\b0 failures|Failed: +0|BUILD SUCCESS|Build succeeded)",
)
_READERS = frozenset(
    "cat bat head tail less more sed awk grep egrep rg ag jq yq nl cut sort uniq diff strings zcat "
    "xxd man journalctl dmesg get-content gc type select-string sqlite3".split()
)
_READING_SUBCOMMAND = either(
    r"git\b.* (?:log|show|diff|grep|blame|cat-file|reflog)\b",
    r"(?:gh|glab) (?:api|\w+ (?:view|list|diff|checks|watch|trace))\b|go (?:doc|list|env)\b",
    r"(?:.*[ /])?beacon(?:-tui)? (?:.* )?(?:memory|inbox|traces|hook)\b",  # Lessons quote errors.
    r"\S+ (?:\S+ )*(?:logs?|--help|help)(?: |$)",
)
# These run no tests and build nothing, so no toolchain's verdict is theirs.
_CHORES = frozenset(
    "cd pushd popd ls pwd echo printf wc find fd which test true false set exit "
    "sleep mkdir rm cp mv touch tee tr stat file du date dirname basename read write-host "
    "write-output set-location get-childitem test-path".split()
)


class Origin(NamedTuple):
    """Who could have written the output."""

    programs: frozenset[str]
    runs: bool  # Something does work of its own.
    quotes: bool  # Something prints text that was written earlier.
    has_inline_script: bool


def speaks_for_itself(command: str, output: str) -> bool:
    """An error in this output would be the command's own, not quoted or provoked by a test."""
    origin = origin_of(command[:COMMAND])
    lines = (line[:LINE] for line in strip_escapes(ends(output)).splitlines())
    return origin.runs and not origin.quotes and not any(map(PASSED.match, lines))


def ends(output: str) -> str:
    if len(output) <= _HEAD + _TAIL:
        return output
    # The middle of a line could pass for the start of one.
    return output[:_HEAD] + "\n" + output[-_TAIL:].partition("\n")[2]


def origin_of(command: str) -> Origin:
    programs: set[str] = set()
    runs = quotes = has_inline_script = False
    for step in _with_substitutions(command):
        # A failure that `||` provides for was a question, and "no" is an answer.
        if not step.typed.has_fallback:
            programs |= programs_of(step)
        has_inline_script |= is_inline_script(step)
        if step.program in _CHORES or step.program.startswith("$"):
            continue
        # A quoted argument is data, whatever subcommand it mentions.
        words = (word for word in step.argv[1:] if word[0] not in "'\"")
        call = " ".join([step.program, *words]).lower()[:LINE]
        if _READERS & {step.program, wrapped(step).program} or _READING_SUBCOMMAND.match(call):
            quotes |= not step.filters
        elif not (step.filters and quotes):  # What quoted text is piped into may only reshape it.
            runs = True
    return Origin(frozenset(programs), runs, quotes, has_inline_script)


def _with_substitutions(command: str) -> Iterator[Step]:
    yield from steps(command)
    for inner in (line for simple in simple_commands(command) for line in simple.substitutions):
        # `$(cat <<EOF …)` is the usual way to write a commit message, and reads no old text.
        yield from (step for step in steps(inner) if not step.typed.heredoc)
