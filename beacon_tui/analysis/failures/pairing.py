"""Which later command reached the goal that a failed one had, and why it then worked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from beacon_index.model import Event, Verdict
from beacon_tui.analysis.failures.errors import Error, read_error
from beacon_tui.analysis.failures.remedies import compare, is_material
from beacon_tui.analysis.shell.commands import ANSWERING, PROBING, Step, purposeful, steps
from beacon_tui.analysis.words import overlap, vocabulary

LOOK_AHEAD = 120
# A changed command is only taken for another go at the same thing while that is fresh.
_NEARBY = 4
_BROKEN_COMMAND = ("shell", "tool", "usage", "access", "network")
_NOTHING_TO_DO = re.compile(r"nothing (?:added )?to commit|no changes added to commit")
_CHECKING_FLAGS = frozenset({"-d", "-l", "--diff", "--exit-code", "--quiet"})
_EVERYTHING = frozenset({".", "./...", "..."})
_TARGET_VARIABLES = ("GOOS=", "GOARCH=", "CARGO_BUILD_TARGET=")
_OTHER_OPERATIONS = frozenset({"--delete", "--dry-run", "--abort", "--list", "--collect-only"})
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

    @property
    def edits(self) -> bool:
        if self.event.is_edit:
            return self.worked
        return any(step.role == "write" for step in self.steps)

    @cached_property
    def error(self) -> Error:
        error = read_error(self.event.output)
        return error if error.lines or not self.hidden else Error([self.hidden], "other")

    @cached_property
    def part(self) -> Step | None:
        """The step that failed: the one that the error names, else the last that was heard of."""
        candidates = purposeful(self.event.command)
        if self.error.trouble in ("shell", "tool", "usage", "access", "path"):
            named = (s for s in steps(self.event.command) if s.role != "frame" and not s.filters)
            line = self.error.line.lower()
            for step in named:
                quoted = any(len(word) > 5 and word.lower() in line for word in step.arguments)
                if quoted or re.search(rf"(?<![\w.-]){re.escape(step.program)}(?![\w./-])", line):
                    return step
        output = self.event.output[-20_000:].lower()
        return max(
            reversed(candidates),
            key=lambda s: output.rfind(s.goal.rpartition(" ")[2]),
            default=None,
        )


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
    part = failed.part
    if part is None:
        return None
    related, commands = None, 0
    for index, act in enumerate(later):
        if not act.event.command or act.event.agent != failed.event.agent:
            continue
        nearby = commands < _NEARBY
        is_rerun = act.event.command == failed.event.command
        commands += not is_rerun and (
            part.role != "work" or any(s.role == "work" for s in act.steps)
        )
        if not (act.worked and (part.role != "work" or act.is_convincing)):
            continue
        for step in (step for step in act.steps if not step.filters):
            if _reaches(failed, part, step, nearby):
                return index, step
            if related is None and _does_the_same_job(failed, part, step, nearby):
                related = (index, step)
    return related


def is_another_go(failed: Act, other: Act) -> bool:
    """Whether a second failure was an attempt at the same thing by other means."""
    one, two = failed.part, other.part
    if one is None or two is None or _gave_up(failed, one, two):
        return False
    return _reaches(failed, one, two, nearby=True) or one.family == two.family != ""


def explain(failed: Act, fix: Act, step: Step, between: Sequence[Act]) -> tuple[Verdict, list[Act]]:
    """The verdict, and the acts in between that mattered."""
    part, trouble = failed.part, failed.error.trouble
    edits = [act for act in between if act.edits]
    edited = bool(edits) or (fix.edits and step.role != "write")
    preparing = [act for act in between if act.event.outcome == "ok" and _prepares(act.steps, part)]
    before = {s.goal for s in failed.steps}
    inline = [s for s in fix.steps[: fix.steps.index(step)] if s.goal not in before]
    # In a long run of checks, a line about access or the network is often beside the point.
    checked = part is not None and part.family in ("test", "check")
    about_code = trouble == "code" or (
        edited
        and (trouble == "other" or (checked and trouble in ("transient", "access", "network")))
    )
    if part is None or is_material(part, step, trouble, about_code=about_code):
        return "corrected", []
    reworded = (fix.event.command, fix.event.cwd) != (failed.event.command, failed.event.cwd)
    if trouble in ("shell", "path") and reworded and not edited and not preparing:
        return "corrected", []
    if fix.event.decision == "escalated" != failed.event.decision and not about_code:
        return "retried", []
    others = [act for act in between if act.worked and _other_work(act, part)]
    # Only freeing or starting something cures a lock, a time-out or a refused connection.
    if trouble in ("transient", "network") and not about_code:
        cures = [act for act in others if any(_CURES.search(s.goal) for s in act.steps)]
        return ("prepared", cures[-1:]) if cures else ("retried", [])
    if trouble == "code" and not edited and part.goal != step.goal and not preparing:
        return "corrected", []
    if (preparing or _prepares(inline, part)) and not (edited and about_code):
        return "prepared", preparing[-3:]
    if edited:
        return "edited", edits
    return ("prepared", others[-1:]) if others else ("retried", [])


def _other_work(act: Act, part: Step | None) -> list[Step]:
    """Steps that may have changed something. Tests do not, and git's chores matter only to git."""
    return [
        step
        for step in act.steps
        if step.role == "work"
        and step.family not in ("test", "check")
        and not (part and step.goal == part.goal)
        and (step.program not in ("git", "gh") or (part and part.program == step.program))
        and step.goal != "git add"
    ]


def _reaches(failed: Act, part: Step, step: Step, nearby: bool) -> bool:
    if part.role != "work":
        if part.text.split()[:2] == step.text.split()[:2] and not (part.operands or step.operands):
            return True
        return nearby and step.role == part.role and _asks_the_same(part, step)
    if step.role != "work":
        return False
    if part.goal != step.goal:
        # `run lint` covers `run lint:go`.
        return part.goal.startswith(f"{step.goal}:")
    if _gave_up(failed, part, step) or part.family != step.family:
        return False
    wanted, given = _targets(part), _targets(step)
    if wanted == given:
        return True
    if part.family in ("test", "check"):
        was_ambiguous = not wanted and failed.error.trouble in ("usage", "path", "other")
        return _covers(given, wanted) or (
            nearby and (was_ambiguous or _is_singled_out(step, failed))
        )
    if part.goal in ("git commit", "git push", "git rebase", "git merge"):
        return nearby or overlap(vocabulary(part.text), vocabulary(step.text)) > 0.7
    alike = overlap(vocabulary(" ".join(wanted)), vocabulary(" ".join(given)))
    return alike >= 0.75 or (nearby and (alike >= 0.5 or not wanted or not given))


def _gave_up(failed: Act, part: Step, step: Step) -> bool:
    """Another operation, another platform, or dropping the option at fault, is no fix."""
    change = compare(part, step)
    if _OTHER_OPERATIONS & set(change.added_flags):
        return True
    retargeted = any(one.startswith(_TARGET_VARIABLES) for one in change.set_variables)
    dropped = any(flag in failed.error.line for flag in change.dropped_flags)
    return (retargeted and failed.error.trouble == "access") or (
        dropped and failed.error.trouble == "setup"
    )


def _does_the_same_job(failed: Act, part: Step, step: Step, nearby: bool) -> bool:
    """Another tool, for want of a rerun of the same."""
    if step.role != "work" or part.role != "work" or not nearby or _gave_up(failed, part, step):
        return False
    if part.family and part.family == step.family:
        # Other tests passing says nothing of these, unless it was the tool that would not run.
        other_tool = part.family != "test" and part.goal != step.goal
        return other_tool or failed.error.trouble in ("tool", "usage", "path", "shell")
    # Code that would not build has been built once its tests pass.
    if part.family == "check" and step.family == "test" and part.program == step.program:
        return "build" in part.goal or "compile" in part.goal
    # The same words under another name: `docker compose up` for `docker-compose up`.
    asked = vocabulary(" ".join(part.arguments)) or vocabulary(part.goal)
    same_arguments = overlap(asked, vocabulary(step.text)) >= 0.8
    if failed.error.trouble in ("tool", "usage") and same_arguments:
        return True
    said, again = (vocabulary(" ".join([s.goal, *s.operands])) for s in (part, step))
    is_rewording = len(said & again) >= 2 and overlap(said, again) >= 0.6
    return is_rewording and part.goal != step.goal and failed.error.trouble != "code"


def _asks_the_same(part: Step, step: Step) -> bool:
    wanted, given = (vocabulary(" ".join(one.operands)) for one in (part, step))
    if part.goal == step.goal and not (wanted or given):
        return True
    if part.goal in ANSWERING:
        return overlap(_sought(part), _sought(step)) >= 0.6
    return step.goal not in ANSWERING and overlap(wanted, given) >= 0.6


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


def _is_singled_out(step: Step, failed: Act) -> bool:
    """The test that failed in a larger run, run on its own."""
    failing = " ".join(failed.error.lines)
    return any(len(word) > 8 and word in failing for word in step.operands)


def _prepares(some: Sequence[Step], part: Step | None) -> bool:
    return any(
        step.role == "work"
        and not (part and step.goal == part.goal)
        and (step.family in ("install", "format") or bool(_SETTING_UP.search(step.goal)))
        for step in some
    )


def _is_match(act: Act) -> bool:
    """The telling line is only text that a search found."""
    return bool(re.match(r"[\w./-]+\.\w+:\d+[:-]", act.error.line))


def _is_undone_next(later: Sequence[Act]) -> bool:
    """Code is sometimes broken on purpose, to see a test fail, and put back at once."""
    return any(step.goal in _UNDOING for act in later[:1] for step in act.steps[:3])


def preparation(failed: Act, fix: Act, step: Step, between: Sequence[Act]) -> list[str]:
    """The commands that set things up. If the error asked for one of them, only that."""
    ran = [*(s for act in between for s in act.steps), *fix.steps[: fix.steps.index(step)]]
    worked = {*(s for act in between if not act.failed for s in act.steps), *fix.steps}
    done = [s for s in ran if _prepares([s], failed.part)]
    asked = [s for s in done if " " in s.goal and f"`{s.goal}" in failed.event.output[-4000:]]
    said = vocabulary(" ".join(failed.error.lines))
    named = [s for s in done if s in worked and vocabulary(" ".join(s.operands)) & said]
    likely = [s for s in done if s in worked and s.program not in ("git", "rm")]
    chosen = asked[:1] or named[-1:] or likely[-2:] or [s for s in done if s in worked][-1:]
    chosen = (
        chosen or [s for act in between if act.worked for s in _other_work(act, failed.part)][-1:]
    )
    return list(dict.fromkeys(s.text for s in chosen))
