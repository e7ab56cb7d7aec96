"""Who could have written a command's output: a program at work, or one that quotes old text.

Apart from `outputs`, whose many patterns take a hook too long to compile.
"""

import re
from typing import NamedTuple

from beacon_index.text.characters import strip_escapes

# Every pattern sees a bounded number of bounded lines, whatever the output holds.
_HEAD, _TAIL, LINE, COMMAND = 3000, 6000, 300, 8000


def either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


PASSED = either(
    r".*\b[1-9]\d* (?:passed|passing|pass)\b|OK(?:$| \()|ok\s+\S|PASS\b|[#ℹ] fail 0",
    r".*(?:\b0 failures|Failed: +0|BUILD SUCCESS|Build succeeded)",
)
_HEREDOC = re.compile(r"""(?s)(?<!<)<<-? ?['"]?(\w+)\b['"]?([^\n]*).*?(?:\n[ \t]*\1\b|\Z)""")
_INNER_SHELL = re.compile(r"\b(?:(?:ba|z)?sh -l?c|(?:pwsh|powershell)\S{0,4} -Command) +['\"]")
_QUOTED = re.compile(r"""\\.|'[^']*'?|"(?:\\.|[^"\\])*"?|(?<!\S)#[^\n]*""", re.S)
_SEPARATOR = re.compile(r"(\|\||&&|\$\(|[|;\n()`])")
_PREFIX = re.compile(
    r"\$?[\w:]+=.*|\$\w+|-.*|\d+\w?|[={}!&]"
    r"|if|then|else|elif|do|while|until|sudo|env|time|timeout|xargs"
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
    "cd pushd popd ls pwd echo printf wc find fd which test [ [[ true false for done fi export set "
    "sleep mkdir rm cp mv touch tee tr stat file du date dirname basename read '' write-host "
    "write-output set-location get-childitem test-path".split()
)


class Speakers(NamedTuple):
    """Who could have written the output."""

    programs: frozenset[str]
    runs: bool  # Something does work of its own.
    quotes: bool  # Something prints text that was written earlier.


def speaks_for_itself(command: str, output: str) -> bool:
    """An error in this output would be the command's own, not quoted or provoked by a test."""
    speakers = speakers_of(command[:COMMAND])
    lines = (line[:LINE] for line in strip_escapes(ends(output)).splitlines())
    return speakers.runs and not speakers.quotes and not any(map(PASSED.match, lines))


def ends(output: str) -> str:
    if len(output) <= _HEAD + _TAIL:
        return output
    # The middle of a line could pass for the start of one.
    return output[:_HEAD] + "\n" + output[-_TAIL:].partition("\n")[2]


def speakers_of(command: str) -> Speakers:
    bare = _HEREDOC.sub(r"\2", command)
    if inner := _INNER_SHELL.search(bare):
        opening = inner[0][-1]
        bare = bare[: inner.start()] + bare[inner.end() :].replace(opening, "", 1)
    pieces = _SEPARATOR.split(_QUOTED.sub(_unquoted, bare))
    programs: set[str] = set()
    runs = quotes = False
    joints = ["", *pieces[1::2], ""]
    for before, piece, after in zip(joints, pieces[::2], joints[1:], strict=False):
        words = piece.lower().split()
        start = next((i for i, word in enumerate(words) if not _PREFIX.fullmatch(word)), None)
        if start is None:
            continue
        program = re.split(r"[/\\]", words[start])[-1].removesuffix(".exe")
        call = " ".join([program, *words[start + 1 :]])[:LINE]
        # A failure that `||` provides for was a question, and "no" is an answer.
        if after != "||":
            programs.add(program)
        if before == ")" or program in _CHORES:
            continue
        if program in _READERS or _READING_SUBCOMMAND.match(call):
            quotes |= before != "|"
        elif not (before == "|" and quotes):  # What quoted text is piped into may only reshape it.
            runs = True
    return Speakers(frozenset(programs), runs, quotes)


def _unquoted(found: re.Match[str]) -> str:
    if found[0] == "\\\n" or found[0][0] == "#":
        return " "
    return found[0] if found[0][0] == "\\" and found[0][1].isalnum() else "''"
