"""Advice for the causes that an error explains by itself, whatever the tool."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from beacon_index.model import Failure, Kind, one_line
from beacon_index.text import symptoms
from beacon_index.text.code import code_span
from beacon_tui.analysis.causes.clues import OFFLINE, failed_and_fixed
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.drafts.lint_examples import usual_exception, usual_fix
from beacon_tui.analysis.failures.outputs import is_harness_error
from beacon_tui.analysis.failures.places import other_root
from beacon_tui.analysis.shell.commands import is_wrapper
from beacon_tui.analysis.shell.portable import Portable

_NO_SUCH_TEXT = re.compile(
    r"(?i)string to replace not found|failed to find expected lines|could not find (?:the )?"
    r"(?:string|oldString|text)|0 occurrences found"
)
_HOOK_REWROTE = re.compile("files were modified by this hook")
_NAMES_LISTED = 3


class Advice(NamedTuple):
    titles: Sequence[str]
    """From the fullest to the shortest."""
    action: str
    """Empty if nothing is known to help."""
    kind: Kind = "gotcha"
    when: str = ""
    """Empty for "before running" the command that fails."""
    names_the_call: bool = False
    """The action says what fails, so the error can follow without that."""


def code(text: str) -> str:
    return code_span(one_line(text, 300))


def listed(names: Sequence[str], joint: str = "and") -> str:
    *first, last = names
    return f"{', '.join(first)} {joint} {last}" if first else last


def portable_for(failure: Failure, item: Item) -> Portable:
    trace = item.known_traces[failure.trace_id]
    return Portable(trace.cwd, trace.project.path)


def commands_of(item: Item, portable: Portable) -> list[str]:
    """The few that the cause breaks most often."""
    names = [portable.text(command_name(one)) for one in item.occurrences[:50] if one.goal]
    return sorted(dict.fromkeys(names), key=names.count, reverse=True)[:_NAMES_LISTED]


def command_name(failure: Failure) -> str:
    if is_harness_error(failure.error):
        return failure.error.split()[0]  # The harness's tool failed, whatever it was running.
    # A task runner needs its `run`, which the goal leaves out.
    spelled = failure.goal.replace(" ", " run ", 1)
    return spelled if spelled in failure.part else failure.goal


def step_name(failure: Failure, portable: Portable) -> str:
    part, _ = failed_and_fixed(failure)
    return portable.name(part) if part else failure.goal


def unsolved_name(failure: Failure, portable: Portable) -> str:
    """What a draft with no advice calls the command, in its title and in its text."""
    return portable.text(command_name(failure)) or step_name(failure, portable)


def known_advice(item: Item, portable: Portable) -> Advice | None:
    return next(filter(None, (advise(item, portable) for advise in _KNOWN)), None)


def _unmatched_glob(item: Item, portable: Portable) -> Advice | None:
    if item.symptom.template != symptoms.NO_MATCHES:
        return None
    example = next(filter(None, (_quoted(one, portable) for one in item.occurrences)), "")
    return Advice(
        ["Quote glob patterns: this shell rejects one that matches no file"],
        "The shell aborts a command whose unquoted glob matches nothing. Quote patterns that are "
        f"meant for the program, {f'as in {code(example)}, ' * bool(example)}and do not glob for "
        "files that may be absent.",
        when="before passing *, ? or [ to a command",
        names_the_call=True,
    )


def _quoted(failure: Failure, portable: Portable) -> str:
    """Only a flag's value. Quoting a glob for files would not make them exist."""
    pattern = failure.error.rpartition(": ")[2]
    if found := re.fullmatch(r"(--?[\w-]+=)(.{1,40})", pattern):
        return portable.text(f"{found[1]}'{found[2]}'")
    found = re.search(rf" (--?[\w-]{{4,}} ){re.escape(pattern)}", failure.command)
    return portable.text(f"{found[1]}'{pattern}'") if found and len(pattern) <= 40 else ""


def _wrong_directory(item: Item, _: Portable) -> Advice | None:
    if item.clue != ("setting", "directory"):
        return None
    return Advice(
        ["Start commands with an absolute cd: the working directory drifts"],
        "The shell's working directory carries over between calls, so a relative path that "
        "exists is often looked for in the wrong place. Begin with a `cd` to the absolute "
        "directory that the command needs.",
        when="before using a relative path or a relative cd",
        names_the_call=True,
    )


def _wrong_root(item: Item, portable: Portable) -> Advice | None:
    best = item.best
    roots = other_root(best.arguments.get("path", ""), best.fix_arguments.get("path", ""))
    if item.clue != ("setting", "root"):
        return None
    wrong = f", not from {code(portable.text(roots[0]))}" if roots else ""
    return Advice(
        ["Copy the start of an absolute path from the working directory"],
        "Calls have failed on a mistyped path to a file that exists. Start absolute paths from "
        f"the session's working directory, exactly as it is given{wrong}.",
        when="before giving a tool an absolute path",
        names_the_call=True,
    )


def _no_network(item: Item, portable: Portable) -> Advice | None:
    is_sandbox = item.harness and any(failure.escalated for failure in item.occurrences)
    if not (item.clue.name.startswith(OFFLINE) and is_sandbox):
        return None
    return Advice(
        ["Ask to run commands that need the network outside the sandbox"],
        f"The sandbox has no network, which has broken "
        f"{listed(list(map(code, commands_of(item, portable))))}. Ask for escalated permissions "
        "for such a command; changing it does not help.",
        when="before a command that needs the network",
        names_the_call=True,
    )


def _forbidden_by_sandbox(item: Item, portable: Portable) -> Advice | None:
    escalated = any(failure.escalated for failure in item.occurrences)
    if item.symptom.template != symptoms.FORBIDDEN or not (item.harness and escalated):
        return None
    if item.remedy.does("set"):
        return None
    name, subject = commands_of(item, portable)[0], item.symptom.subject
    needs = "listen on a port" if subject in ("bind", "listen") else f"use {code(subject)}"
    return Advice(
        [f"Ask to run {name} outside the sandbox", "Ask to run it outside the sandbox"],
        f"The sandbox does not let {code(name)} {needs}. Ask for escalated permissions to run "
        "it; the code is not at fault.",
        names_the_call=True,
    )


def _missing_program(item: Item, portable: Portable) -> Advice | None:
    program, (part, fix) = item.symptom.subject, failed_and_fixed(item.best)
    if item.symptom.template != symptoms.NO_COMMAND or item.remedy.does("first"):
        return None
    is_replaced = fix and part and part.goal == fix.goal and fix.wrappers
    if is_wrapper(program) and not is_replaced:
        action = f"There is no {code(program)} command here. Run the command without it."
        title = f"Do not use {program}: it is not installed"
        return Advice([title], action, when=f"before using {code(program)}", names_the_call=True)
    if fix and item.remedy.changes_the_call:
        return None
    return Advice(
        [f"Do not rely on {program}: it is not on the PATH"],
        f"There is no {code(program)} command on the PATH here, and no substitute has been seen "
        "to work." * bool(item.traces[1:]),
        when=f"before running {code(portable.text(program))}",
        names_the_call=True,
    )


def _directory_as_file(item: Item, _: Portable) -> Advice | None:
    if item.symptom.template != symptoms.DIRECTORY or not (path := _path(item)):
        return None
    return Advice(
        [f"{path} is a directory, not a file", "List a directory before reading from it"],
        f"{code(path)} is a directory. List it, and read the file in it that you need.",
        when=f"before reading {code(path)}",
        names_the_call=True,
    )


def _missing_path(item: Item, portable: Portable) -> Advice | None:
    if item.symptom.template != symptoms.NO_PATH or not item.traces[1:] or not _path(item):
        return None
    if item.remedy.does("first") or item.remedy.does("enter"):
        return None
    path = portable.text(symptoms.named_in(item.error))
    path = _path(item) if path.startswith(("/", "~")) else path
    fixed = (failure for failure in item.occurrences if "path" in failure.fix_arguments)
    found = {portable_for(f, item).text(f.fix_arguments["path"]) for f in fixed}
    instead = f" Use {code(min(found))}." if len(found) == 1 else ""
    return Advice(
        [f"Do not look for {path}: it does not exist", f"{_path(item)} does not exist"],
        f"Agents keep assuming that there is a {code(path)}, and there is none.{instead}",
        when=f"before using {code(path)}",
        names_the_call=True,
    )


def _path(item: Item) -> str:
    return "/".join(re.split(r"[/\\]", symptoms.named_in(item.error).rstrip("/\\"))[-2:])


def _old_complaint(item: Item, portable: Portable) -> Advice | None:
    if not item.is_left_standing:
        return None
    name = commands_of(item, portable)[0]
    if item.symptom.template == symptoms.FAILED_TEST:
        test = symptoms.named_in(item.error)
        return Advice(
            [f"{test} may fail without your change", f"{name} has a test that already fails"],
            f"{code(test)} has failed in session after session, mostly with no edit that fixed it. "
            "Check whether it already fails, or is flaky, before blaming your change.",
            when=f"when {code(name)} fails",
            names_the_call=True,
        )
    if item.clue.kind == "rule":
        what = f"{symptoms.named_in(item.error)} violations"
    else:
        what = "an error in " + re.split(r"[/\\]", re.split(r"[:(]", item.error)[0])[-1]
    return Advice(
        [f"{name} already reports {what}", f"{name} already reports old errors"],
        f"{code(name)} has reported {what} in session after session, so do not assume that "
        "your change is the cause. Deal with the findings on lines that you changed, and do not "
        "chain other commands behind it with `&&`.",
        names_the_call=True,
    )


def _lint_rule(item: Item, portable: Portable) -> Advice | None:
    if item.clue.kind != "rule" or item.remedy.does("first") or item.remedy.does("enter"):
        return None
    rule = symptoms.named_in(item.error)
    action = f"The linter enforces {code(rule)} here, and new code often breaks it."
    alike = [failure for failure, _ in item.with_usual_message]
    if fix := usual_fix(alike, item.clue.name):
        action += f" A typical fix is {code(fix.after)} instead of {code(fix.before)}."
    if exception := usual_exception(alike, item.clue.name):
        action += f" A deliberate exception is marked like this: {code(exception)}."
    return Advice(
        [f"Write code that passes the {rule} lint rule"],
        action,
        "convention",
        when=f"when writing code that {code(commands_of(item, portable)[0])} checks",
        names_the_call=True,
    )


def _rewritten_by_hook(item: Item, _: Portable) -> Advice | None:
    rewritten = [f for f in item.occurrences if any(map(_HOOK_REWROTE.search, f.lines))]
    if 2 * len(rewritten) <= len(item.found) or item.remedy.does("first"):
        return None
    return Advice(
        ["When a commit hook rewrites files, stage them and commit again"],
        "A commit hook fixes files and then fails the commit. Stage the files that it changed, "
        "and run the same commit again.",
        when="when `git commit` fails in a hook",
        names_the_call=True,
    )


def _edit_mismatch(item: Item, _: Portable) -> Advice | None:
    if item.best.kind != "call" or not _NO_SUCH_TEXT.search(item.error):
        return None
    tool = item.best.goal
    # A patch matches whole lines, so it cannot leave their indentation out.
    piece = "a short, unique piece with no leading whitespace"
    anchor = "a few whole lines" if "expected lines" in item.error else piece
    return Advice(
        [f"Anchor {tool} on a short piece of text, copied exactly"],
        f"{tool} needs the old text exactly as the file has it now, indentation included. Read "
        f"the lines again, and anchor on {anchor}.",
        when=f"before calling {tool}",
        names_the_call=True,
    )


_KNOWN: tuple[Callable[[Item, Portable], Advice | None], ...] = (
    _unmatched_glob,
    _wrong_directory,
    _wrong_root,
    _no_network,
    _forbidden_by_sandbox,
    _missing_program,
    _directory_as_file,
    _missing_path,
    _old_complaint,
    _lint_rule,
    _rewritten_by_hook,
    _edit_mismatch,
)
