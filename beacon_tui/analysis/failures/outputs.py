"""Find a failure in the output of a command that was recorded as a success.

A pipe or a `;` hides the exit code of what came before it. The output still tells, but the
same words appear in source code and old logs, so a line counts only if the command could
have said it itself.
"""

import re

from beacon_index.text.characters import strip_escapes
from beacon_tui.analysis.failures import output_rules
from beacon_tui.analysis.failures.output_origin import (
    COMMAND,
    LINE,
    PASSED,
    either,
    ends,
    origin_of,
)
from beacon_tui.analysis.failures.pattern_set import PatternSet
from beacon_tui.analysis.failures.text_rules import any_of

_LAST_LINES = 3


_TROUBLE = (
    r"no such |not found|not recognized|not permitted|not a |not balanced|denied|cannot |can't "
    r"|could ?n[o']t |unable to |invalid |illegal |unknown |unrecognized |unmatched |unterminated "
    r"|unexpected |unbound |no matches|bad |is a directory|error|fail"
)
_SUSPICIOUS = either(
    _TROUBLE,
    r"err[!_]|fatal|panic|exception|traceback|conflict|rejected|segmentation|would |exit",
    r"problem|issue|\*\*\*|\.go:\d|pattern |go: |categoryinfo|rc ?[=: ] ?\d|invalidoperation",
    r"not ok |assert |\.pyi?:\d|no module"
    r"|no solution|stopped|graphql: |http [45]|curl: |node\.js v",
    r"×|erro[\[ ]|fata[\[ ]|unrecognised |-e(?::| line )\d",
)
_WORTH_READING = PatternSet([_SUSPICIOUS])

# Go's tools write no "error". A search prints the same shape, so this needs a Go tool running.
_GO_DIAGNOSTIC = re.compile(r"(?:\S+: )?\S+\.go:\d+:\d+: \S")
_GO_TOOL = re.compile(r"\bgo +(?:build|vet|test|run|install|tool)\b|lint|staticcheck")
_GIT_REFUSAL = either(
    r"fatal: |CONFLICT \(| ! \[(?:remote )?rejected\]",
    r"error: (?:failed to push|pathspec|Your local changes|could not apply|cannot |patch failed)",
)
_SHELL_REFUSAL = either(
    r"(?:\S*/)?(?:ba|z|da|k|fi)?sh(?:\.exe)?:(?: ?(?:line )?\d+:)? (?P<said>.*)",
    r"\(eval\):(?:\w+:)?\d+: (?P<evaluated>.*)",
)
_WINDOWS_REFUSAL = either(
    r".*is not recognized as (?:an internal or external|(?:the|a) name of a cmdlet)",
    r"\s+\+ CategoryInfo +: (?!NotSpecified)",  # NotSpecified only wraps a program's stderr.
    r"(?:ParserError|InvalidOperation|MethodInvocationException): ",
)
_COMPLAINT = re.compile(r"(?:\S*/)?(?P<program>[\w.-]+) ?: (?!warning|\d+ )(?P<said>.*)")
_MAY_REFUSE = either(
    *(p.pattern for p in (_SHELL_REFUSAL, _GIT_REFUSAL, _WINDOWS_REFUSAL)), r"[^ ]+ ?: "
)
_IS_TROUBLE = re.compile(_TROUBLE, re.IGNORECASE)
# A reader that closed its pipe early, or a search that met one closed door, did its job.
_BENIGN = re.compile(r"(?i)broken pipe|write error|setlocale|job control|process group|\(ignored\)")
_SEARCH_NOISE = re.compile(r"(?i)permission denied|not permitted|is a directory")
_SEARCHERS = frozenset({"find", "grep", "rg", "du"})

_CRASH = any_of(output_rules.CRASHES)
_INLINE_CRASH = any_of(output_rules.INLINE_CRASHES)
_LAST_WORDS = any_of(output_rules.LAST_WORDS)
_HARNESS_ERROR = any_of(output_rules.HARNESS_ERRORS)
_REJECTED_WORD = any_of(output_rules.REJECTED_WORDS)
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception)(?: \[\w+\])?: \S")
_EXPLAINS = re.compile(r"(?i)usage:|(?:run|try|see) .*help|\s+(?:-->|tip:|hint:|caused by)")
_STACK_FRAME = re.compile(r"\s+at ")
_ECHOED_STATUS = re.compile(
    r"(?i)[\w =-]{0,30}?(?<![a-z])(?:exit(?:[ _]?(?:code|status))?"
    r"|rc) ?[=: ] ?(?!141)[1-9]\d{0,2}[ =-]*$"
)


def shows_failure(command: str, output: str) -> str:
    """The line which shows that the command, or a part of it, failed; "" if none does."""
    text = strip_escapes(ends(output))
    if not _WORTH_READING.matching(text.lower()):
        return ""
    command = command[:COMMAND]
    origin = origin_of(command)
    lines = [line[:LINE].rstrip() for line in text.splitlines() if line.strip()]
    if not origin.quotes and lines and is_harness_error(lines[0]):
        return lines[0]
    found = _verdict(command, lines) if origin.runs else ""
    if not found:
        # Passing tests provoke errors on purpose, so those are as second-hand as a quotation.
        second_hand = origin.quotes or any(map(PASSED.match, lines))
        found = _refusal(command, lines, origin.programs, second_hand)
        found = found or _rejection(command, lines)
        if not found and origin.runs and not second_hand:
            found = _crash(command, lines)
        if not found and origin.has_inline_script:
            found = inline_crash(lines)
    return found.strip()


def is_harness_error(line: str) -> bool:
    return bool(_HARNESS_ERROR.match(line))


def inline_crash(lines: list[str]) -> str:
    """The error that ended code typed into the command. Such a trace is never from an old log."""
    for index, line in enumerate(lines):
        if _INLINE_CRASH.match(line):
            # Node names the exception before the frames of its trace.
            nearby = reversed(lines[:index]) if _STACK_FRAME.match(line) else lines[index:]
            return next(filter(_EXCEPTION.match, nearby), line)
    return ""


def _verdict(command: str, lines: list[str]) -> str:
    # Compiled when first needed, which in a hook is seldom.
    verdict = any_of(output_rules.VERDICTS)
    runs_go = bool(_GO_TOOL.search(command))
    for line in lines:
        said = verdict.match(line) or (runs_go and _GO_DIAGNOSTIC.match(line))
        # A commit message or an echo comes back as it was typed.
        if said and (len(line) < 12 or line.strip() not in command):
            return line
    if "$?" in command or "PIPESTATUS" in command or "LASTEXITCODE" in command:
        return next(filter(_ECHOED_STATUS.match, lines), "")
    return ""


def _refusal(command: str, lines: list[str], programs: frozenset[str], second_hand: bool) -> str:
    """The shell, or a program that the command names, objecting in its own name."""
    for index, line in enumerate(lines):
        if not _MAY_REFUSE.match(line) or _BENIGN.search(line) or line in command:
            continue
        # An objection comes before or after quoted text; one in the middle is part of it.
        at_edge = min(index, len(lines) - 1 - index) < _LAST_LINES
        if shell := _SHELL_REFUSAL.match(line):
            said = shell["said"] or shell["evaluated"] or ""
            # A command that does not parse prints nothing else.
            is_ours = not second_hand or len(lines) == 1 or _names_part_of(command, said)
            if is_ours and _IS_TROUBLE.search(said):
                return line
        elif _GIT_REFUSAL.match(line):
            if "git" in programs and (at_edge or not second_hand):
                return line
        elif _WINDOWS_REFUSAL.match(line):
            if not second_hand or _names_part_of(command, line):
                return line
        elif (own := _COMPLAINT.match(line)) and own["program"].lower() in programs:
            is_noise = own["program"] in _SEARCHERS and _SEARCH_NOISE.search(line)
            if _IS_TROUBLE.search(own["said"]) and not is_noise:
                return line
    return ""


def _names_part_of(command: str, said: str) -> bool:
    return any(part.strip() in command for part in said.split(": ") if len(part.strip()) > 1)


def _rejection(command: str, lines: list[str]) -> str:
    """An opening line that turns down a word of this very command, even of one that only reads."""
    for line in lines[:_LAST_LINES]:
        said = _REJECTED_WORD.match(line)
        if said and said["phrase"].lower() not in command.lower():
            # `-n` is how a program that knows no `-name` reports it.
            ending = "" if said["word"].startswith("-") else r"\b"
            if re.search(rf"(?<![\w./-])-*{re.escape(said['word'])}{ending}", command):
                return line
    return ""


def _crash(command: str, lines: list[str]) -> str:
    lines = [line for line in lines if line not in command and not _STACK_FRAME.match(line)]
    for index, line in enumerate(lines):
        if _CRASH.match(line):
            # Python names the exception after its trace, Node before its sign-off.
            nearby = lines if line.startswith("Node") else lines[index:]
            return next(filter(_EXCEPTION.match, nearby), line)
    # A program that carried on after an error has coped with it.
    # Unless it opened with one, and a page of usage or context follows.
    last = lines[-_LAST_LINES:]
    if len(lines) > 1 and _EXPLAINS.match(lines[1]):
        last = [lines[0], *last]
    return next((line for line in last if _EXCEPTION.match(line) or _LAST_WORDS.match(line)), "")
