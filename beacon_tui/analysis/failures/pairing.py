"""Which later command reached the goal that a failed one had, and why it then worked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from beacon_index.model import Event, Verdict
from beacon_tui.analysis.failures import blame, goals
from beacon_tui.analysis.failures.errors import Error, is_telling, read_error
from beacon_tui.analysis.failures.output_origin import COMMAND, PASSED, origin_of
from beacon_tui.analysis.failures.outputs import is_harness_error
from beacon_tui.analysis.failures.remedies import is_material
from beacon_tui.analysis.shell.commands import ANSWERING, PROBING, Step, steps
from beacon_tui.analysis.shell.launching import is_inline_script, wrapped
from beacon_tui.analysis.shell.writes import is_scratch, joined
from beacon_tui.analysis.words import vocabulary

LOOK_AHEAD = 120
# A changed command is only taken for another go at the same thing while that is fresh.
_NEARBY = 4
_BROKEN_COMMAND = ("shell", "tool", "usage", "access", "network")
_NOTHING_TO_DO = re.compile(r"nothing (?:added )?to commit|no changes added to commit")
_CHECKING_FLAGS = frozenset({"-d", "-l", "--diff", "--exit-code", "--quiet"})
_ONLY_REPORTS = frozenset({"-l", "-d", "--diff", "--check", "--dry-run"})
_CHANGES_DIRECTORY = ("cd", "pushd", "set-location")
_SCRIPT_WRITES = re.compile(
    r"""open\(.{1,200}, ?['"][wa]b?['"]|\.write_(?:text|bytes)\(|writeFile"""
)
_TEST_COUNT = re.compile(r"\b\d{1,6} (?:pass|fail)(?:ed|ing)?\b")
_FOUND_NOTHING = re.compile(r"(?i)\b(?:0|no) (?:issue|error|problem)")
_CURES = re.compile(
    r"kill|\b(?:rm|up|start|restart|stop|down|open|run|serve|dev|login|systemctl)\b"
)
_UNDOING = ("git checkout", "git restore", "git stash", "git revert")
_SETTING_UP = re.compile(
    r"generate|codegen|migrate|\b(?:trust|login|init|setup|seed|up|start|mkdir|chmod|ln|cp|rm|kill)\b"
    r"|git (?:fetch|pull|stash|read-tree|submodule|commit|rebase|merge|reset|config)|build|clean"
)


@dataclass
class Act:
    """A command or an edit. `hidden` is the line that gives away a success as a failure."""

    event: Event
    hidden: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.event.command) and (self.event.outcome == "failed" or bool(self.hidden))

    @property
    def worked(self) -> bool:
        return self.event.outcome == "ok" and not self.hidden

    @property
    def is_convincing(self) -> bool:
        """A count of its lines, or a search that showed none of them, says nothing of a run."""
        for step in (step for step in self.steps if step.filters):
            seeks_trouble = re.search("(?i)err|fail", " ".join(step.operands))
            silent = step.goal in ANSWERING and not self.event.output.strip() and not seeks_trouble
            if step.goal == "wc" or silent:
                return False
        return True

    @property
    def steps(self) -> tuple[Step, ...]:
        return steps(self.event.command) if self.event.command else ()

    @cached_property
    def edits(self) -> bool:
        if self.event.is_edit:
            return self.worked
        return any(map(_writes, self.steps))

    @cached_property
    def error(self) -> Error:
        error = read_error(self.event.output)
        if not self.hidden:
            return error
        # Beside the line that gave it away, a reader's output is only the text that it read.
        only_reads = not origin_of(self.event.command[:COMMAND]).runs
        if is_harness_error(self.hidden) or not is_telling(error.line):
            return read_error(self.hidden)
        return read_error(self.hidden) if only_reads and error.line not in self.hidden else error

    @cached_property
    def part(self) -> Step | None:
        """The step that failed."""
        return blame.blamed(self.steps, self.event.output, self.error)

    @cached_property
    def wanted(self) -> Step | None:
        """The step whose result the failure withheld, seen through any wrapper."""
        return self.part and wrapped(blame.wanted(self.steps, self.part))

    def directory_of(self, step: Step) -> str:
        """Without its drive, which Windows and Git Bash spell differently."""
        return re.sub(r"^(?:\w:|/\w)(?=/)", "", joined(self.event.cwd, step.directory))


def is_harmless(act: Act, later: Sequence[Act]) -> bool:
    """Whether the non-zero exit was the answer that the command was run to get."""
    event, trouble = act.event, act.error.trouble
    parts = [step for step in act.steps if step.role != "frame"]
    if not parts or act.hidden:
        return False
    last, works = parts[-1], any(s.role == "work" and not s.filters for s in parts)
    complaints = [line for line in act.error.lines if re.match(r"[\w./-]+ ?: ", line)]
    if _NOTHING_TO_DO.search(event.output):
        return True
    if last.family == "format" and _CHECKING_FLAGS & set(last.flags):
        return True
    if last.goal in PROBING and not works and trouble != "transient":
        return trouble not in _BROKEN_COMMAND or act.error.line.startswith("no matches found")
    if trouble in _BROKEN_COMMAND and (complaints or trouble != "usage") and not _is_match(act):
        return False
    gave_up = act.error.line.startswith("fatal: ")
    answers = [step for step in parts if step.goal in ANSWERING and not gave_up]
    if answers and not works:
        # A search that could not read one of its paths still answers if it printed matches.
        missing_path = trouble == "path" and len(event.output.strip().splitlines()) <= 2
        return last in answers if missing_path and event.exit_code is None else not missing_path
    if (
        last in answers
        and event.exit_code in (1, None)
        and not act.error.lines[1:]
        and trouble == "other"
    ):
        return True
    return act.part is not None and act.part.family == "test" and _is_undone_next(later)


def find_fix(failed: Act, later: Sequence[Act]) -> tuple[int, Step] | None:
    """The index in `later` of the first success at the same goal, and the step that had it."""
    part, wanted, error = failed.part, failed.wanted, failed.error
    if part is None or wanted is None or not _can_be_fixed(failed):
        return None
    related, commands = None, 0
    changed = any(_may_change(step, wanted) for step in _after(failed, part))
    stashed = aborted = False
    for index, act in enumerate(later):
        if act.edits:
            changed, stashed = True, False
        if not act.event.command or act.event.agent != failed.event.agent:
            continue
        nearby = commands < _NEARBY
        is_rerun = act.event.command == failed.event.command
        commands += not is_rerun and (
            wanted.role != "work" or any(s.role == "work" for s in act.steps)
        )
        succeeded = act.worked and (wanted.role != "work" or part.filters or act.is_convincing)
        for typed in blame.attempts(act.steps):
            step = wrapped(typed)
            # With the changes stashed, a check that passes has checked the old code.
            if succeeded and not (stashed and wanted.family in ("test", "check")):
                is_same = goals.reaches(wanted, step, error, nearby=nearby)
                if is_same or (not aborted and goals.resumes(wanted, step, failed.event.output)):
                    counts = changed or not _only_looks_again(failed, act, typed)
                    counts &= not goals.picks_other_tests(wanted, step, failed.event.output)
                    if counts and (fix := _fixing_step(failed, act, typed)):
                        return index, fix
                elif nearby and not related and goals.does_the_same_job(wanted, step, error):
                    fix = _fixing_step(failed, act, typed)
                    related = (index, fix) if fix else None
            changed |= _may_change(step, wanted)
            stashed = _is_stashed_after([step], stashed)
            aborted |= "--abort" in step.flags
    return related


def _fixing_step(failed: Act, fix: Act, step: Step) -> Step | None:
    """The step of the fix that answers to the one that failed. `step` got what was wanted."""
    part = failed.part
    assert part is not None
    if part.goal in _CHANGES_DIRECTORY:
        moves = [s for s in fix.steps[: fix.steps.index(step)] if s.goal in _CHANGES_DIRECTORY]
        return moves[-1] if moves else step
    before = blame.pipeline(failed.steps, part)
    is_filter = part.filters and before[0].role != "frame"
    if is_filter or (wrapped(part).role == "look" and failed.error.trouble == "usage"):
        after = blame.pipeline(fix.steps, step)
        seen_through = [wrapped(one) for one in after]
        found = goals.stand_in(wrapped(part), [wrapped(one) for one in before], seen_through)
        return found and after[seen_through.index(found)]
    return step


def _only_looks_again(failed: Act, again: Act, step: Step) -> bool:
    """With nothing changed, a rerun that shows less output or fewer tests proves nothing."""
    part, trouble = failed.part, failed.error.trouble
    if part is None or part.filters or part.role != "work" or _is_escalation(failed, again):
        return False
    if trouble in ("shell", "tool", "usage", "path") or _has_moved(failed, again, step):
        return False
    was, now = wrapped(part), wrapped(step)
    if goals.runs_fewer_tests(was, now) and was.variables == now.variables and trouble != "other":
        return True
    if is_material(was, now, trouble, about_code=trouble == "code"):
        return False
    before, after = (blame.pipeline(a.steps, s)[1:] for a, s in ((failed, part), (again, step)))
    if not after or [s.text for s in before] == [s.text for s in after]:
        return False
    is_check = was.family in ("test", "check") or trouble == "code"
    ending = again.event.output[-1000:].splitlines()[-5:]
    passed = any(PASSED.match(line) or _FOUND_NOTHING.search(line) for line in ending)
    return is_check and not passed


def is_another_go(failed: Act, other: Act) -> bool:
    """Whether a second failure was an attempt at the same thing by other means."""
    one, two, error = failed.wanted, other.wanted, failed.error
    if one is None or two is None or goals.gives_up(one, two, error):
        return False
    if not _can_be_fixed(failed) or _is_aside(failed) != _is_aside(other):
        return False
    return goals.reaches(one, two, error, nearby=True) or one.family == two.family != ""


def explain(failed: Act, fix: Act, step: Step, between: Sequence[Act]) -> tuple[Verdict, list[Act]]:
    """The verdict, and the acts in between that mattered."""
    if failed.part is None:
        return "corrected", []
    part, again, trouble = wrapped(failed.part), wrapped(step), failed.error.trouble
    if not _has_moved(failed, fix, step) and trouble != "path":
        again = again._replace(directory=part.directory)  # A `cd` to where it already was.
    edits = [act for act in between if act.edits or _restores_code(act.steps, failed)]
    unseen = [*_after(failed, failed.part), *fix.steps[: fix.steps.index(step)]]
    edited = bool(edits) or (step.role != "write" and any(map(_writes, unseen)))
    edited = edited or _restores_code(unseen, failed)
    if goals.resumes(part, again, failed.event.output):
        return ("edited", edits) if edited else ("corrected", [])
    preparing = [a for a in between if a.event.outcome == "ok" and _prepares(a.steps, failed)]
    before = {s.goal for s in failed.steps}
    inline = [s for s in fix.steps[: fix.steps.index(step)] if s.goal not in before]
    # In a long run of checks, a line about access or the network is often beside the point.
    checked = part.family in ("test", "check") or bool(_TEST_COUNT.search(failed.event.output))
    was_confined = trouble in ("access", "network") and _is_escalation(failed, fix)
    about_code = trouble == "code" or (
        edited
        and not was_confined
        and (trouble == "other" or (checked and trouble in ("transient", "access", "network")))
    )
    if is_material(part, again, trouble, about_code=about_code) or _is_rewritten(part, again):
        return "corrected", []
    reworded = (fix.event.command, fix.event.cwd) != (failed.event.command, failed.event.cwd)
    if trouble in ("shell", "path") and reworded and not edited and not preparing:
        return "corrected", []
    if _is_escalation(failed, fix) and not about_code:
        return "retried", []
    others = [act for act in between if act.worked and _other_work(act, part)]
    # Only freeing or starting something cures a lock, a time-out or a refused connection.
    if trouble in ("transient", "network") and not about_code:
        cures = [act for act in others if any(_CURES.search(s.goal) for s in act.steps)]
        return ("prepared", cures[-1:]) if cures else ("retried", [])
    is_other_command = part.goal != again.goal or _has_moved(failed, fix, step)
    if is_other_command and not edited and not preparing:
        return "corrected", []
    if (preparing or _prepares(inline, failed)) and not (edited and about_code):
        return "prepared", preparing[-3:]
    if edited:
        return "edited", edits
    # With the code as it was, a change in the command is what mattered. Which tests ran is not.
    if part.family != "test" and is_material(part, again, trouble, about_code=False):
        return "corrected", []
    return ("prepared", others[-1:]) if others else ("retried", [])


def _can_be_fixed(failed: Act) -> bool:
    """No command mends the harness's own error, or a check that was run to try the old code."""
    part, wanted = failed.part, failed.wanted
    if part is None or wanted is None or wanted.role == "frame":
        return False
    on_old_code = _is_stashed_after(failed.steps[: failed.steps.index(part)], False)
    is_baseline = on_old_code and wanted.family in ("test", "check")
    return not (is_baseline or is_harness_error(failed.error.line))


def _is_stashed_after(some: Sequence[Step], stashed: bool) -> bool:
    for step in map(wrapped, some):
        if step.goal == "git stash" and {"list", "show", "drop"}.isdisjoint(step.operands):
            stashed = {"pop", "apply"}.isdisjoint(step.operands)
    return stashed


def _is_aside(failed: Act) -> bool:
    """It was a filter or a `cd` that failed, and not the step that they served."""
    return failed.part is not None and wrapped(failed.part) != failed.wanted


def _is_escalation(failed: Act, again: Act) -> bool:
    return again.event.decision == "escalated" != failed.event.decision


def _is_rewritten(part: Step, step: Step) -> bool:
    """Another script is typed into the command, or the text goes to another file."""
    code = [(one.operands, one.typed.heredoc) for one in (part, step)]
    return (is_inline_script(part) and code[0] != code[1]) or (
        part.role == "write" and part.typed.writes != step.typed.writes
    )


def _has_moved(failed: Act, again: Act, step: Step) -> bool:
    return failed.part is not None and failed.directory_of(failed.part) != again.directory_of(step)


def _after(act: Act, step: Step) -> Sequence[Step]:
    """The steps that ran after it. A failure that the exit code shows has ended the line."""
    return act.steps[act.steps.index(step) + 1 :] if act.hidden else ()


def _writes(step: Step) -> bool:
    code = " ".join([*step.arguments, step.typed.heredoc]) if is_inline_script(step) else ""
    return step.role == "write" or bool(_SCRIPT_WRITES.search(code[:COMMAND]))


def _restores_code(some: Sequence[Step], failed: Act) -> bool:
    """Putting a file back is an edit, where it was the code that failed."""
    return failed.error.trouble == "code" and any(
        (step.goal in ("cp", "mv") and not is_scratch("".join(step.operands[-1:])))
        or step.goal == "git restore"
        or (step.goal == "git checkout" and "--" in step.arguments)
        or (step.goal == "git stash" and not {"pop", "apply"}.isdisjoint(step.operands))
        for step in some
    )


def _may_change(step: Step, wanted: Step) -> bool:
    is_other_work = step.role == "work" and step.goal != wanted.goal and not step.filters
    return _writes(step) or (is_other_work and wrapped(step).family not in ("test", "check"))


def _other_work(act: Act, part: Step | None) -> list[Step]:
    """Steps that may have changed something. Tests do not, and git's chores matter only to git."""
    return [
        step
        for step in map(wrapped, act.steps)
        if step.role == "work"
        and not (step.filters or _only_reports(step))
        and step.family not in ("test", "check")
        and not (part and step.goal == part.goal)
        and (step.program not in ("git", "gh") or (part and part.program == step.program))
        and step.goal != "git add"
    ]


def _only_reports(step: Step) -> bool:
    flags = set(step.flags)
    return step.family == "format" and bool(flags & _ONLY_REPORTS) and "-w" not in flags


def _prepares(some: Sequence[Step], failed: Act) -> bool:
    ran_anyway = set(failed.steps)
    return any(
        step.role == "work"
        and not (failed.wanted and step.goal == failed.wanted.goal)
        and not (step.filters or _only_reports(step) or step in ran_anyway)
        # Neither a new folder nor a build that only checks the code mends it.
        and not (
            failed.error.trouble == "code" and (step.family == "check" or step.goal == "mkdir")
        )
        and (step.family in ("install", "format") or bool(_SETTING_UP.search(step.goal)))
        for step in map(wrapped, some)
    )


def _is_match(act: Act) -> bool:
    """The telling line is only text that a search found."""
    return bool(re.match(r"[\w./-]+\.\w+:\d+[:-]", act.error.line))


def _is_undone_next(later: Sequence[Act]) -> bool:
    """Code is sometimes broken on purpose, to see a test fail, and put back at once."""
    undoing = [step for act in later[:1] for step in act.steps[:3] if step.goal in _UNDOING]
    # Stashing the changes is the opposite: it asks whether the test failed without them too.
    return bool(undoing) and not _is_stashed_after(undoing[:1], False)


def preparation(failed: Act, fix: Act, step: Step, between: Sequence[Act]) -> list[str]:
    """The commands that set things up. If the error asked for one of them, only that."""
    ran = [*(s for act in between for s in act.steps), *fix.steps[: fix.steps.index(step)]]
    worked = {*(s for act in between if not act.failed for s in act.steps), *fix.steps}
    done = [s for s in ran if _prepares([s], failed)]
    asked = [s for s in done if " " in s.goal and f"`{s.goal}" in failed.event.output[-4000:]]
    said = vocabulary(" ".join(failed.error.lines))
    named = [s for s in done if s in worked and vocabulary(" ".join(s.operands)) & said]
    likely = [s for s in done if s in worked and s.program not in ("git", "rm")]
    chosen = asked[:1] or named[-1:] or likely[-2:] or [s for s in done if s in worked][-1:]
    chosen = (
        chosen or [s for act in between if act.worked for s in _other_work(act, failed.part)][-1:]
    )
    return list(dict.fromkeys(s.text for s in chosen))
