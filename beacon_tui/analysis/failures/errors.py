"""The lines of a command's output that are the error, its kind, and a signature to know it by."""

import re
from collections import defaultdict
from typing import NamedTuple

from beacon_index.model import digest
from beacon_index.model.failures import Trouble
from beacon_index.text.symptoms import RULE, lines_of, plain, symptom
from beacon_tui.analysis.failures.pattern_set import PatternSet

_MOST_LINES = 3
_MOST_KINDS = 8
# In order of precedence: each names a cause that explains whatever else went wrong after it.
_TROUBLES: dict[Trouble, re.Pattern[str]] = {
    "shell": re.compile(
        r"no matches found: |parse error near|syntax error near|unexpected EOF while"
        r"|bad substitution"
        r"|unmatched [\"'`]|: =+ not found|ParserError"
        r"|not a valid statement separator|event not found"
    ),
    "tool": re.compile(
        r"(?i)command not found|: not found$|is not recognized as|executable (?:file )?not found"
        r"|executable doesn't exist|unknown command|missing script|no rule to make target"
        r"|could not determine executable|exec format error"
    ),
    "access": re.compile(
        r"(?i)operation not permitted|permission denied|\bE(?:ACCES|PERM)\b|read-only file system"
        r"|access (?:to the path .* )?is denied|not (?:trusted|authenticated|logged in)"
        r"|must be run as root|are you root|dubious ownership|externally-managed|sandbox.*den"
    ),
    "network": re.compile(
        r"(?i)no such host|could not (?:be )?resolve|failure in name resolution|getaddrinfo"
        r"|\bE(?:NOTFOUND|CONNREFUSED|AI_AGAIN)\b|connection refused|network is unreachable"
        r"|(?:error|failed to|cannot|unable to|could not) connect|certificate verify"
    ),
    "transient": re.compile(
        r"(?i)\.lock'?: file exists|timed out|(?:handshake|i/o) timeout|timeout of \d+|rate limit"
        r"|connection reset|agent refused|try again later|address already in use"
        r"|\bEBUSY\b|database is locked"
    ),
    "usage": re.compile(
        r"(?i)(?:unknown|unrecognized|invalid|illegal|unexpected|no such|bad) (?:json )?"
        r"(?:option|flag|switch|arguments?|field|shorthand|subcommand|choice)\b(?! \w+ in struct)"
        r"|flag provided but not defined|not expected in this context|^usage: |MethodInvocation"
        r"|parameter cannot be found|required (?:arguments?|flag)|requires an argument"
    ),
    "setup": re.compile(
        r"ModuleNotFoundError|No module named|Cannot find (?:module"
        r"|package) '(?![./]|\w:)|missing go\.sum"
        r"|\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b.{0,40}\b(?:not set|not defined|must be set"
        r"|is required|missing)"
        r"|(?i:missing|set(?:ting)?|KeyError:) .{0,30}\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b"
        r"|environment variable "
        r"|(?i:not installed|did you (?:mean|forget) to (?:run|install)|(?:please"
        r"|try) run(?:ning)? )"
        r"|(?i:requires (?:python|node|go|java)|unsupported engine"
        r"|lockfile.*out of date|no such table)"
    ),
    "code": re.compile(
        r"^\W{0,4}(?:FAIL|FAILED|CONFLICT)\b|AssertionError|\berror(?: [A-Z]{1,3}\d+|\[E\d+\])"
        r"|^panic: "
        r"|^\S+\.\w+:\d+(?::\d+)?:? \S|\b[1-9]\d* (?:tests? )?(?:failed|failing|errors?|issues?)\b"
    ),
    "path": re.compile(
        r"(?i)no such file or directory|does not exist|cannot find (?:the )?(?:path|file|module)"
        r"|directory not found|did not match any|not a git repository|\bENOENT\b|can't open file"
        r"|\bno (?:\w+ )?(?:files|tests) (?:in|found)\b"
    ),
}
_EXCEPTION = re.compile(r"^\W{0,4}(?:E\s+)?[\w.]*(?:Error|Exception): \S")
_LABELLED = re.compile(r"(?i)(?:^|[\s:\]=])(?:error|fatal|panic)(?:\[\w+\]| \w+\d+)?[: ] ?\S")
_TROUBLED = re.compile(
    r"(?i)\b(?:cannot|can't|could not|unable to|failed|not found|refused|rejected|denied|timeout"
    r"|is not an?|no matching|unsupported|invalid)\b"
)
# Wrappers repeat that something failed without saying what.
_ECHO = re.compile(
    r"(?i)ELIFECYCLE|task failed|exit (?:status|code):? \d+\W*$|^make.*Error \d+|complete log of"
    r"|failed to push some|^\W*warn(?:ing)?\b|level=warn|^\W*(?:ok|pass(?:ed)?|✓|✔)\s|^[$>] "
    r"|^hint: "
)
_MARKED = re.compile(r"^[×✖✗] \w|^- files were modified|^\d+:\d+ +error |^\S+\.\w+:\d+:\d+ \w")
# Source code, a diff or a search's hit, which may well have the words of an error.
_QUOTED_CODE = re.compile(
    r"^(?:\S+[:-])?\d+(?:[:-](?:\t| {2}|[^\s\d])|\t| +[│|])"
    r"|^(?:[+>│]|\| [^A-Z]|//|# |\* |-\s(?!files were))"
    r"|[{;,(]$| := "
    r"|^(?:return|func|if|raise|throw|def|const)\b|\w\(\W?\".*\)$"
)
_OPENS_AS_AN_ERROR = re.compile(r"(?:\S+: )?(?:error|fatal|[\w.]*(?:Error|Exception)): ")
_SIEVE = PatternSet(
    [_MARKED, _QUOTED_CODE, _ECHO, _EXCEPTION, _LABELLED, _TROUBLED, *_TROUBLES.values()]
)
_INCIDENTAL = re.compile(
    r"(?<![\w.~@:-])[\w.~@:-]*+[/\\][^\s:'\"]*|(?<![\w-])[\w-]+\.[a-z]{1,4}(?=[:(]\d)"
    r"|\b[0-9a-f-]{7,}\b|\d+"
)
_SHELL_PREFIX = re.compile(r"^(?:\S*\b(?:ba|z)?sh|\(eval\)):(?: line)? ?\d*:? ")


class Error(NamedTuple):
    """`lines` has the most telling line first."""

    lines: list[str]
    trouble: Trouble
    complaints: tuple[str, ...] = ()
    """Every line that reads as an error."""

    @property
    def line(self) -> str:
        return self.lines[0] if self.lines else ""

    def other_kinds(self) -> list[str]:
        """A line for each kind of error that `lines` leaves out."""
        kinds = {symptom(line): line for line in reversed(self.complaints[:100])}
        known = set(map(symptom, self.lines))
        rest = [(seen, line) for seen, line in reversed(kinds.items()) if seen not in known]
        rest.sort(key=lambda found: found[0].template != RULE)
        return [_tidy(line) for seen, line in rest if seen.is_particular][:_MOST_KINDS]


def read_error(output: str) -> Error:
    lines = lines_of(output)
    telling: list[str] = []
    having: dict[re.Pattern[str], list[str]] = defaultdict(list)
    for line in lines:
        matched = _SIEVE.matching(line)
        is_quoted = _QUOTED_CODE in matched and not _OPENS_AS_AN_ERROR.match(line)
        if _ECHO not in matched and not is_quoted:
            telling.append(line)
            for pattern in matched:
                having[pattern].append(line)
    # Python puts its error last; most other tools put it first.
    stated = [*reversed(having[_EXCEPTION]), *having[_LABELLED]]
    trouble: Trouble = "other"
    causes: list[str] = []
    for kind, pattern in _TROUBLES.items():
        if causes := having[pattern]:
            trouble = kind
            break
    if trouble == "code" and (lost := list(filter(_TROUBLES["path"].search, telling[:2]))):
        # A tool that cannot find its input says so first, and then reports a failed run.
        trouble, causes = "path", lost
    best = [line for line in stated if line in causes]
    order = (stated, causes) if trouble == "code" else (best, causes, stated)
    ranked = [line for group in order for line in group] + having[_MARKED] + having[_TROUBLED]
    chosen = list(dict.fromkeys(ranked or _unmarked(telling or lines)))[:_MOST_LINES]
    others = dict.fromkeys([*ranked, *(line for group in having.values() for line in group)])
    return Error(list(map(_tidy, chosen)), trouble, tuple(others))


def _unmarked(lines: list[str]) -> list[str]:
    """A short message begins with its point. A long log ends with it."""
    return lines[:1] if len(lines) <= _MOST_LINES else lines[-1:]


def read_tool_error(output: str) -> Error:
    """A tool says what is wrong first, and may then repeat what it was given."""
    error, first = read_error(output), plain(output.strip().partition("\n")[0])
    if (len(first.split()) < 3 and ": " not in first) or (first.endswith(":") and error.lines[1:]):
        return error
    return Error([_tidy(first)], read_error(first).trouble)


def _tidy(line: str) -> str:
    """A long line loses its middle, since the cause or the rule's name is at its end."""
    line = _SHELL_PREFIX.sub("", " ".join(line.split()))
    if len(line) <= 240:
        return line
    return f"{line[:140].rpartition(' ')[0]} … {line[-100:].partition(' ')[2]}"


def is_telling(line: str) -> bool:
    """False for the last line of an output in which no line reads as an error."""
    return any(pattern not in (_ECHO, _QUOTED_CODE) for pattern in _SIEVE.matching(line))


def error_line(output: str) -> str:
    return read_error(output).line


def signature(error: str, goal: str) -> str:
    """The first release grouped failures by this, and its verdicts are filed under it."""
    return digest(_INCIDENTAL.sub("_", error).lower() if error else goal)
