"""Advice from what a cause's fixes have in common, and from what its failed calls share."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from beacon_index.text import symptoms
from beacon_tui.analysis.causes.clues import failed_and_fixed, folder_of, rejecting_program
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.drafts.known import (
    Advice,
    code,
    command_name,
    commands_of,
    listed,
    unsolved_name,
)
from beacon_tui.analysis.shell.commands import Step, steps
from beacon_tui.analysis.shell.guards import MULTI_LINE, Guard
from beacon_tui.analysis.shell.launching import is_inline_script
from beacon_tui.analysis.shell.portable import Portable

_WOULD_NOT_RUN = ("tool", "usage", "shell", "setup", "access", "network")
_MOST_LISTED = 4


def learned_advice(item: Item, guards: Sequence[Guard], portable: Portable) -> Advice:
    part, fix = failed_and_fixed(item.best)
    if item.best.kind == "call":
        advice = _for_a_tool(item, guards, portable)
    else:
        is_by_shape = any(MULTI_LINE in guard.having for guard in guards)
        advice = _from_the_guard(guards) if is_by_shape else _rejected_arguments(item, portable)
        if advice is None and part and fix and item.remedy.changes:
            advice = _from_the_fixes(item, part, _as_agreed(item, part, fix), portable)
        advice = advice or _from_the_guard(guards)
    if advice:
        return advice
    name = unsolved_name(item.best, portable)
    titles = [f"{name} keeps failing" if item.found[1:] else f"When {name} fails"]
    if others := [other for other in commands_of(item, portable) if other != name]:
        titles.insert(0, f"{listed([name, *others])} keep failing")
    return Advice(titles, "", "debugging_pattern", f"when {code(name)} fails")


def _for_a_tool(item: Item, guards: Sequence[Guard], portable: Portable) -> Advice | None:
    best, tool = item.best, item.best.goal
    when = f"before calling {tool}"
    wrong = list(dict.fromkeys(word for guard in guards for word in guard.having))
    changed = {
        name: portable.text(" ".join(value.split()))
        for name, value in best.fix_arguments.items()
        if best.arguments.get(name) != value and name != "description"
        if not wrong or any(word.startswith(f"{name}=") for word in wrong)
    }
    shown = " ".join(f"{name}={_opening(value)}" for name, value in list(changed.items())[:2])
    worked = f"A call with {code(shown)} then worked." if shown else ""
    if wrong and (mended := _values_that_worked(item, wrong, portable))[1:]:
        worked = f"Calls with {listed(list(map(code, mended)))} then worked."
    if wrong:
        avoided, spans = listed(wrong, "or"), listed(list(map(code, wrong)), "or")
        values = (word.partition("=")[2].lower() for word in wrong)
        if not (worked or any(value in item.symptom.subject for value in values)):
            # The error does not blame the argument, so the call may work on another day.
            titles = [f"{tool} with {avoided} keeps failing here", f"{tool} keeps failing here"]
            action = (
                f"{tool} has kept failing here with {spans}. Use another way, unless you have "
                "dealt with what the error describes."
            )
            return Advice(titles, action, when=when, names_the_call=True)
        action = f"Do not call {tool} with {spans}."
        titles = [
            f"Do not call {tool} with {avoided}",
            f"Check the {wrong[0].partition('=')[0]} that you give {tool}",
        ]
        return Advice(titles, f"{action} {worked}".strip(), when=when, names_the_call=True)
    if not (worked and item.remedy.changes_the_call):
        return None
    names = listed(list(changed)[:2])
    return Advice(
        [f"Check the {names} that you give {tool}", f"Check {tool}'s arguments"], worked, when=when
    )


def _values_that_worked(item: Item, wrong: Sequence[str], portable: Portable) -> list[str]:
    """What the fixes gave for the arguments that are guarded against."""
    names = {word.partition("=")[0] for word in wrong} - {"path"}
    given = (
        f"{name}={_opening(portable.text(value))}"
        for failure in item.occurrences
        for name, value in failure.fix_arguments.items()
        if name in names and failure.arguments.get(name) != value
    )
    return list(dict.fromkeys(given))[:_MOST_LISTED]


def _opening(value: str) -> str:
    return value if len(value) <= 60 else f"{value[:60].rpartition(' ')[0] or value[:60]} …"


def _rejected_arguments(item: Item, portable: Portable) -> Advice | None:
    """A program has named an option or a subcommand that it does not have."""
    if item.clue.kind != "family" or item.best.trouble != "usage":
        return None
    typed = commands_of(item, portable)
    lines = [
        (clues[item.clue], failure.command)
        for failure, clues in item.found
        if item.clue in clues and portable.text(command_name(failure)) in typed
    ]
    named = [_as_typed(line, command) for line, command in lines if symptoms.symptom(line).subject]
    named = [word for word in named if any(word in command for _, command in lines)]
    if not named:
        return None
    words = sorted(dict.fromkeys(named), key=named.count, reverse=True)[:_MOST_LISTED]
    program, (part, fix) = rejecting_program(item.best), failed_and_fixed(item.best)
    others = {name.split()[0] for name in typed} - {program.split()[0]}
    if len(others) > 1 and item.traces[1:] and not typed[0].startswith(program):
        return Advice(
            [f"{listed(typed)} are run through {program}, which rejects their flags"],
            f"Here {listed(list(map(code, typed)))} are handed to {code(program)}, which does not "
            f"accept {listed(list(map(code, words)), 'or')}. Leave such flags out, or use another "
            "tool.",
            when=f"before passing flags to {listed(list(map(code, typed)), 'or')}",
            names_the_call=True,
        )
    action = f"{code(program)} does not accept {listed(list(map(code, words)), 'or')} here."
    titles = [f"Do not pass {listed(words, 'or')} to {program}", f"Check the flags of {program}"]
    if part and fix and fix.role != "frame" and item.best.verdict == "corrected":
        run = _briefly(fix, part, portable)
        if part.text.endswith(f" {fix.text}") or part.text.startswith(f"{program} {fix.program} "):
            titles = [f"Run {fix.program} directly, not as {program} {fix.program}"]
            action += f" Leave {code(program)} off, as in {code(run)}."
        elif (usual := _usual_substitutes(item, portable))[1:]:
            action += f" {listed(list(map(code, usual)))} have each worked."
        elif item.remedy.changes_the_call and run != program:
            action += f" Use {code(run)}." if item.remedy.does("add") else f" {code(run)} worked."
    return Advice(titles, action, when=f"before running {code(program)}", names_the_call=True)


def _usual_substitutes(item: Item, portable: Portable) -> list[str]:
    """What two or more sessions ran in its place, the commonest first."""
    corrected = (failure for failure in item.occurrences[:50] if failure.verdict == "corrected")
    pairs = ((*failed_and_fixed(failure), failure.trace_id) for failure in corrected)
    ran = {(_briefly(fix, part, portable), session) for part, fix, session in pairs if part and fix}
    sessions = Counter(command for command, _ in sorted(ran))
    return [command for command, count in sessions.most_common(_MOST_LISTED) if count > 1]


def _as_typed(line: str, command: str) -> str:
    """An error may leave the dashes off the option that it names, or give only its first letter."""
    named = symptoms.named_in(line)
    if re.fullmatch(r"-[a-z]", named) and named not in command.split():
        return found[1] if (found := re.search(rf" ({named}[a-z]{{3,}})\b", command)) else named
    return f"-{named}" if len(named) == 1 else f"--{named}" if f" --{named}" in command else named


def _as_agreed(item: Item, part: Step, fix: Step) -> Step:
    """Without what only this fix added, and with placeholders for the names of that day."""
    if not item.traces[1:]:
        return fix
    agreed = {*item.remedy.names("add"), *item.remedy.names("set")}
    added = (f for f in fix.flags if f not in part.flags and part.goal == fix.goal)
    incidental = {flag for flag in added if flag.partition("=")[0] not in agreed}
    others = [
        f"{f.part} {f.fix_part}" for f in item.occurrences if f.trace_id != item.best.trace_id
    ]
    late = []
    for before, word in pairwise(("", *fix.arguments[fix.early :])):
        if word in incidental or (before in incidental and word not in part.arguments):
            continue
        is_usual = word.startswith("-") or word in agreed or any(word in text for text in others)
        is_a_value = before.startswith("-") and fix.family == "test"
        late.append(word if is_usual or is_a_value else "<path>" if "." in word else "<name>")
    variables = tuple(one for one in fix.variables if one in part.variables or one[0] in agreed)
    arguments = (*fix.arguments[: fix.early], *(word for word, _ in groupby(late)))
    return fix._replace(arguments=arguments, variables=variables)


def _from_the_fixes(item: Item, part: Step, fix: Step, portable: Portable) -> Advice | None:
    remedy, name, other = item.remedy, portable.name(part), portable.name(fix)
    run, after = code(_briefly(fix, part, portable)), f"when {code(name)} fails"
    if goals := remedy.names("first"):
        prepared = (step for text in item.best.preparation for step in steps(text)[-1:])
        first = [step for step in prepared if step.goal in goals]
        commands = [portable.command(step) for step in first]
        titles = [" and ".join(commands), " and ".join(dict.fromkeys(map(portable.name, first)))]
        action = f"{', then '.join(map(code, commands))}, then {run}."
        if item.cautions:
            titles = [f"If {name} fails this way, run {title}" for title in titles]
            return Advice(
                titles, f"Only after this error, run {action}", "debugging_pattern", after
            )
        return Advice(
            [f"Run {title} before {other}" for title in titles], f"Run {action}", "workflow"
        )
    if remedy.does("escalate"):
        action = f"Ask to run {run} with escalated permissions, outside the sandbox."
        return Advice([f"Ask to run {name} outside the sandbox"], action)
    if remedy.does("retry") and item.best.trouble in ("transient", "network"):
        action = f"Run {run} again before changing anything: it passed on a retry."
        return Advice([f"Retry {name} before looking for a fault"], action, when=after)
    if titles := _titles(item, part, fix, portable):
        if item.cautions:
            action = f"Only after this error, {run} gets past it."
            brief = titles[0].removesuffix(f" to {name}")
            last_resort = f"If {name} fails this way, {brief[0].lower()}{brief[1:]}"
            return Advice([last_resort, f"If {name} fails this way"], action, when=after)
        folder = "".join(remedy.names("enter"))
        return Advice(titles, f"Run {run} from {code(folder)}." if folder else f"Run {run}.")
    return None


def _titles(item: Item, part: Step, fix: Step, portable: Portable) -> list[str]:
    remedy, name, other = item.remedy, portable.name(part), portable.name(fix)
    added, dropped = (
        portable.text(" ".join(flag for flag in flags if flag.partition("=")[0] in names))
        for flags, names in (
            (fix.arguments, remedy.names("add")),
            (part.flags, remedy.names("drop")),
        )
    )
    if is_inline_script(part) and not (remedy.does("launch") or remedy.does("set")):
        return []  # What changed was the script.
    kept = portable.text(" ".join(f"{n}={v}" for n, v in fix.variables if (n, v) in part.variables))
    if names := remedy.names("set"):
        assignments = " ".join(f"{n}={value}" for n, value in fix.variables if n in names)
        return [f"Set {x} to run {other}" for x in (portable.text(assignments), listed(names))]
    if names := remedy.names("unset"):
        return [f"Do not set {listed(names, 'or')} for {name}"]
    if folders := remedy.names("enter"):
        return [f"Run {name} from {folders[0]}"]
    if remedy.does("launch") and part.goal == fix.goal and fix.wrappers:
        was, now = (portable.text(" ".join(s.wrappers).removesuffix(" --")) for s in (part, fix))
        return [f"Use {now} instead of {was}" if was else f"Run {part.program} through {now}"]
    is_a_substitute = item.best.by_hand or item.best.trouble in _WOULD_NOT_RUN or item.sessions > 1
    if item.best.trouble == "usage" and dropped and part.program == fix.program:
        is_a_substitute = item.best.by_hand  # A flag was wrong, and not the subcommand.
    if remedy.does("launch") and (part.goal == fix.goal or is_a_substitute):
        return [
            f"Use {other} instead of {name} {dropped}".strip(),
            f"Use {other} instead of {name}",
        ]
    if part.goal != fix.goal:
        return []  # That another command worked says nothing of why this one failed.
    if part.family == "format" and dropped and not added:
        return [f"Run {other} before {name} {dropped}"]
    if added and dropped:
        return [f"Use {added} instead of {dropped} with {name}", f"Pass {added} to {name}"]
    if added or dropped:
        plain = f"Pass {added} to {name}" if added else f"Do not pass {dropped} to {name}"
        return [f"{plain} with {kept}", plain][not kept :]
    if not remedy.does("reword") or folder_of(part) != folder_of(fix):
        return []
    run, tried = portable.command(fix, like=part), portable.command(part)
    if part.operands and not fix.operands:
        return [f"Run {run} with no path argument"]
    # Several fixes that each changed other words have nothing to teach.
    fixes = {failure.fix_part for failure in item.occurrences if failure.fix_part}
    if run == tried or re.search(r"…|\$", run) or (item.traces[1:] and len(fixes) > 1):
        return []
    return [f"Run {run}, not {tried}", f"Use {run}", f"Change the arguments of {name}"]


def _from_the_guard(guards: Sequence[Guard]) -> Advice | None:
    """No fix is agreed on, but the history shows which calls fail."""
    if not guards:
        return None
    shape = str(guards[0]._replace(having=tuple(w for w in guards[0].having if w != MULTI_LINE)))
    if MULTI_LINE in guards[0].having:
        action = (
            f"{code(shape)} fails here when its argument has several lines. Put the text in a "
            "file and pass that, or keep it on one line."
        )
        title = f"Do not give {shape} an argument of several lines"
    else:
        action, title = f"Do not run {code(shape)}: it has never worked here.", f"Avoid {shape}"
    return Advice([title], action, when=f"before running {code(shape)}", names_the_call=True)


def _briefly(fix: Step, part: Step, portable: Portable) -> str:
    """What a command only looked at that day is no part of the lesson."""
    if fix.role == "work":
        return portable.command(fix, like=part)
    kept = (w for w in fix.arguments if w in fix.flags or (len(w) < 4 and w not in part.arguments))
    flags = (re.sub(r"=.{20,}", "=…", flag) for flag in kept)
    return portable.text(" ".join([fix.launcher, *flags]))
