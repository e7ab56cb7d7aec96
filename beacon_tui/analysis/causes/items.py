"""A cause as the inbox shows it: its occurrences, whom it concerns, and its rank."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from beacon_index.model import SECOND, Failure, Project, Trace, digest
from beacon_index.model.failures import count_sessions
from beacon_index.model.text import amount, counted, duration
from beacon_index.model.times import day_of
from beacon_index.text.symptoms import (
    ANY,
    DIRECTORY,
    FAILED_TEST,
    NO_COMMAND,
    NO_MATCHES,
    NO_PATH,
    Symptom,
    named_in,
    symptom,
)
from beacon_index.text.words import words
from beacon_tui.analysis.causes.cautions import cautions_for
from beacon_tui.analysis.causes.clues import OFFLINE, Clue, failed_and_fixed, harness_of
from beacon_tui.analysis.causes.grouping import Occurrence
from beacon_tui.analysis.causes.remedy import Remedy, common_remedy
from beacon_tui.analysis.causes.scores import WORTH_REVIEW

_HOW = {
    "setup": "needed setting up",
    "access": "was not permitted",
    "tool": "could not be run",
    "usage": "was called wrongly",
    "network": "had no connection",
    "shell": "tripped the shell",
    "transient": "was flaky",
}
_BY_KIND = {
    "correction": "you corrected the agent",
    "instruction": "you gave a standing instruction",
    "denial": "you refused a call",
    "workflow": "a routine that works",
}
_PREFERRED = ("words", "setting", "family", "error", "rule", "summary", "remedy")
# These come with the system, so their absence or dialect is the same in every project.
_SYSTEM_PROGRAMS = frozenset(
    """timeout cat sed awk grep find ls date stat readlink realpath xargs head tail du ps tac nproc
    sha256sum md5sum base64 mktemp watch free ss ip rg jq tree wget""".split()
)
# The harness has said what to do, or the call was garbled. A lesson would add nothing.
_NEEDS_NO_LESSON = re.compile(
    r"[.;,] (?:[Pp]lease )?(?:Read|Use|Try|To replace|Provide|set) |No changes to make"
    r"|could not be parsed|Sibling tool call"
)
_OUTSIDE_THE_CODE = ("shell", "tool", "usage", "access", "network")
_PLACE = re.compile(r"^\S+ ")
_FINDING = re.compile(r"(?:\S*[/\\])?([^\s/\\:]+):\d+(:\d+.*)")
_MONTH = 30 * 86_400 * SECOND
_MOST_ERRORS = 8


@dataclass(frozen=True)
class Item:
    """One cause. A verdict on any of its keys holds for it, so the verdict lasts as it grows."""

    found: Sequence[Occurrence]
    known_traces: Mapping[str, Trace]
    latest: int = 0
    """When the user last worked. The item's age is counted from then."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Item) and (self.found, self.score) == (other.found, other.score)

    def as_of(self, traces: Mapping[str, Trace], latest: int) -> "Item":
        """The same cause in a longer history. Of all that is known of it, only the score ages."""
        item = Item(self.found, traces, latest)
        vars(item).update(vars(self) | vars(item))
        vars(item).pop("score", None)
        return item

    @cached_property
    def id(self) -> str:
        failure, clues = min(self.found, key=lambda x: (x.failure.timestamp, x.failure.event_id))
        project = self.known_traces[failure.trace_id].project
        return _item_id(project.id, next(iter(clues)).key)

    @property
    def possible_ids(self) -> set[str]:
        """It had one of these before an earlier session was read, or before it was merged."""
        return {_item_id(trace.project.id, key) for trace in self.traces for key in self.keys}

    @cached_property
    def keys(self) -> frozenset[str]:
        """Without the lines that any failure of the command has, unless there is nothing else."""
        general = ("summary",) if self.clue.kind != "summary" else ()
        return frozenset(
            clue.key
            for _, clues in self.found
            for place, clue in enumerate(clues)
            if clue.kind not in general or not place
        )

    @cached_property
    def remedy(self) -> Remedy:
        leading = [failure for failure, clues in self.found if self.clue in clues]
        remedy = common_remedy([failure for failure, _ in self.found])
        if remedy.example in leading or not (shown := common_remedy(leading)).changes_the_call:
            return remedy if remedy.changes or remedy.example in leading else common_remedy(leading)
        return shown if set(shown.changes) & set(remedy.changes) else remedy

    @property
    def best(self) -> Failure:
        return self.remedy.example

    @cached_property
    def occurrences(self) -> list[Failure]:
        """The best first, then the likeliest lessons and the newest."""
        failures = (failure for failure, _ in self.found)
        return sorted(
            failures, key=lambda f: (f is not self.best, -f.lesson_score, -f.timestamp, f.event_id)
        )

    @cached_property
    def traces(self) -> list[Trace]:
        return [self.known_traces[x] for x in dict.fromkeys(f.trace_id for f in self.occurrences)]

    @cached_property
    def sessions(self) -> int:
        return len(self.traces)

    @property
    def project(self) -> Project:
        return self.traces[0].project

    @cached_property
    def clue(self) -> Clue:
        """The one that names the cause."""
        return self._ranked_clues[0]

    @cached_property
    def error(self) -> str:
        """The telling line, from the best occurrence if that has it."""
        found = self.with_usual_message if self.clue.kind == "rule" else self.found
        lines = [(f is not self.best, c[self.clue]) for f, c in found if self.clue in c]
        return min(lines, key=lambda found: (found[0], len(found[1]), found[1]))[1]

    @cached_property
    def symptom(self) -> Symptom:
        return symptom(self.error)

    @cached_property
    def errors(self) -> list[str]:
        """A line for each error by which the cause is known, the commonest first."""
        lines = {self.symptom: self.error}
        for clue in self._ranked_clues:
            is_shared = self._sessions_with[clue] > 1 and clue.kind not in ("summary", "remedy")
            for failure, clues in self.found:
                if (line := clues.get(clue)) and (is_shared or line == failure.error):
                    lines.setdefault(symptom(line), line)
        named = [seen for seen in lines if seen.template == self.symptom.template and seen.subject]
        if self.best.kind == "call" and self.clue.kind == "family" and named[2:]:
            # A tool that has refused three names in these words will refuse others.
            return [self.error.replace(named_in(self.error), ANY)]
        return list(filter(None, lines.values()))[:_MOST_ERRORS]

    @cached_property
    def harness(self) -> str:
        """The one harness whose sandbox or own tool is the cause, if there is one."""
        harnesses = {harness_of(failure) for failure, clues in self.found if self.clue in clues}
        in_sandbox = any(f.escalated for f in self.occurrences) or harnesses == {"codex_cli"}
        is_confined = self.best.trouble == "access" or self.clue.name.startswith(OFFLINE)
        is_its_tool = self.best.kind == "call" and self.clue.kind == "family"
        is_its_own = (in_sandbox and is_confined) or (is_its_tool and " " not in self.best.goal)
        return min(harnesses) if len(harnesses) == 1 and is_its_own else ""

    @cached_property
    def is_of_the_machine(self) -> bool:
        """It will happen in any project: the system or the shell is the cause, or it has."""
        if self.symptom.template == NO_COMMAND:
            is_system = self.symptom.subject in _SYSTEM_PROGRAMS
        else:
            program = self.clue.name.partition(":")[0]
            is_system = self.clue.kind == "family" and program in _SYSTEM_PROGRAMS
        projects = {trace.project.id for trace in self.traces}
        keeps_tripping = self.best.trouble == "shell" and self.sessions > 1
        is_the_shell = self.symptom.template == NO_MATCHES or keeps_tripping
        return is_system or is_the_shell or len(projects) > 1

    @cached_property
    def may_be_of_the_machine(self) -> bool:
        """So the same cause in another project is the same item."""
        if self.clue.kind in ("summary", "rule"):
            return False
        is_outside = self.best.kind == "call" or self.best.trouble in _OUTSIDE_THE_CODE
        return is_outside and self.symptom.template not in (NO_PATH, DIRECTORY)

    @cached_property
    def is_unsolved(self) -> bool:
        return not self.best.is_the_users and not any(f.fix_event_id for f in self.occurrences)

    @cached_property
    def is_left_standing(self) -> bool:
        """Session after session met this complaint about the same file."""
        located = {
            (found[0].replace("\\", "/").rpartition("/")[2], failure.trace_id)
            for failure, clues in self.found
            if (found := re.match(r"\S+\.\w+(?=:\d+:\d|\(\d+,\d)", clues.get(self.clue, "")))
        }
        in_one_file = max(Counter(name for name, _ in located).values(), default=0)
        sessions = self.sessions
        edited = count_sessions(f for f in self.occurrences if f.verdict == "edited")
        is_a_test = self.symptom.template == FAILED_TEST and not self.remedy.changes_the_call
        is_a_finding = self.clue.kind == "rule" or is_a_test
        is_one_file = self.clue.kind == "error" and in_one_file >= max(3, 0.8 * sessions)
        is_one_finding = self.clue.kind == "rule" and self._met_one_finding >= max(3, sessions / 3)
        return is_one_file or is_one_finding or (is_a_finding and sessions > max(2, 2 * edited))

    @cached_property
    def cautions(self) -> list[str]:
        """For what the fixes did that the failed calls had not."""
        part, fix = failed_and_fixed(self.best)
        ran = [*self.best.preparation, *([fix.text] if fix else [])]
        before = cautions_for([part.text] if part else [])
        is_advised = self.remedy.changes_the_call and not self.best.is_the_users
        return [one for one in cautions_for(ran) if one not in before and is_advised]

    @cached_property
    def likelihood(self) -> float:
        """How likely it is to be a lesson. Coming back is better evidence than any rule."""
        best, sessions = self.best, self.sessions
        if sessions == 1 or best.is_the_users or best.kind == "workflow":
            return max(failure.lesson_score for failure in self.occurrences)
        share = Counter(failure.verdict for failure in self.occurrences)
        edited, retried = (share[verdict] / len(self.found) for verdict in ("edited", "retried"))
        if best.kind == "call" and self.clue.kind == "family":
            return 0.1 if _NEEDS_NO_LESSON.search(self.error) or retried > 0.5 else 0.55
        if self.is_left_standing or (self.clue.kind == "setting" and edited < 0.5):
            return 0.6
        if self.clue.kind == "rule":
            return 0.4 if sessions > 3 and self._has_one_message else 0.25
        if best.trouble in _OUTSIDE_THE_CODE and self.clue.kind != "summary" and edited < 0.5:
            return max(best.lesson_score, 0.7)
        if self.remedy.changes_the_call and edited < 0.5:
            return max(best.lesson_score, 0.6 if self.clue.kind != "summary" else 0.4)
        is_about_code = edited >= 0.5 or best.trouble == "code"
        if is_about_code:
            return 0.05
        return 0.5 if self.clue.kind != "summary" else 0.3 if sessions > 2 else 0.2

    @cached_property
    def is_promising(self) -> bool:
        """Likely to be a lesson, or happening too often to be ignored."""
        if self.traces[1:] and not self.best.is_the_users:
            return self.likelihood > 0.2
        lasting = self.best.trouble not in ("code", "path", "other")
        persistent = len(self.found) >= 3 and lasting and self.best.verdict != "edited"
        return self.likelihood >= WORTH_REVIEW or persistent

    @cached_property
    def cost(self) -> tuple[int, int]:
        return cost_of(self.occurrences)

    @cached_property
    def days(self) -> int:
        return len({day_of(failure.timestamp) for failure in self.occurrences})

    @cached_property
    def score(self) -> float:
        """What it is likely to cost again: by sessions and days, time lost, and how lately."""
        if self.best.kind == "workflow":
            return round(min(self.sessions / 1000, 0.1), 3)
        seconds, tokens = self.cost
        recurrence = math.log2(self.sessions) + math.log(self.days * len(self.found)) / 10
        expense = (math.log1p(seconds / 60) + math.log1p(tokens / 10_000)) / 25
        age = max(self.latest - max(failure.timestamp for failure in self.occurrences), 0)
        recency = 0.8 + 0.2 / (1 + age // _MONTH)
        trust = 0.5 if self.cautions else 1
        return round(self.likelihood * (1 + recurrence + expense) * recency * trust, 3)

    @cached_property
    def seen(self) -> str:
        count, sessions = len(self.found), self.sessions
        if sessions == 1:
            return "seen once" if count == 1 else f"{count} times in 1 session"
        harnesses = {trace.harness for trace in self.traces}
        seen = f"in {sessions} sessions over {counted(self.days, 'day')}"
        return f"{seen}, in {len(harnesses)} harnesses" if len(harnesses) > 1 else seen

    @cached_property
    def reason(self) -> str:
        seconds, tokens = (0, 0) if self.best.is_the_users else self.cost
        costs = [
            duration(seconds * 1000) * (seconds >= 10),
            f"{amount(tokens)} tokens" * (tokens >= 1000),
        ]
        cost = " and ".join(filter(None, costs))
        return "; ".join(filter(None, [self.seen, self._what(), cost and f"cost {cost}"]))

    @cached_property
    def with_usual_message(self) -> list[Occurrence]:
        """A linter's name can stand for dozens of checks. These broke the commonest of them."""
        alike: defaultdict[tuple[str, ...], list[Occurrence]] = defaultdict(list)
        for one in self.found:
            if line := one.clues.get(self.clue):
                alike[tuple(words(_PLACE.sub("", line))[:2])].append(one)
        return max(
            (alike[opening] for opening in sorted(alike)),
            key=lambda some: (
                count_sessions(f for f, _ in some),
                any(f is self.best for f, _ in some),
            ),
        )

    @property
    def _has_one_message(self) -> bool:
        return 2 * count_sessions(failure for failure, _ in self.with_usual_message) > self.sessions

    @property
    def _met_one_finding(self) -> int:
        """The most sessions that left one finding as it was. Only its line number may differ."""
        met = {
            (found.groups(), failure.trace_id)
            for failure, clues in self.found
            if (found := _FINDING.match(clues.get(self.clue, "")))
            if not any(fix.rule == self.clue.name for fix in failure.lint_fixes)
        }
        return max(Counter(finding for finding, _ in met).values(), default=0)

    @cached_property
    def _sessions_with(self) -> Counter[Clue]:
        met = {(clue, failure.trace_id) for failure, clues in self.found for clue in clues}
        return Counter(clue for clue, _ in met)

    @cached_property
    def _ranked_clues(self) -> list[Clue]:
        leads = Counter[Clue]()
        for failure, clues in self.found:
            leads[next(iter(clues))] += 1 + round(100 * failure.lesson_score)

        def order(clue: Clue) -> tuple[object, ...]:
            sessions, rank = self._sessions_with[clue], _PREFERRED.index(clue.kind)
            is_rare = 4 * sessions < max(self._sessions_with.values())
            is_weak = clue.kind == "summary"
            is_cause = clue.kind in ("setting", "rule")
            return (
                clue.kind == "remedy",
                is_rare,
                is_weak,
                not is_cause,
                -sessions,
                -leads[clue],
                rank,
                clue,
            )

        return sorted(self._sessions_with, key=order)

    def _what(self) -> str:
        best = self.best
        if best.kind in _BY_KIND:
            return _BY_KIND[best.kind]
        if self.is_unsolved:
            return "no known fix"
        if best.reverted_by:
            return "its fix was reverted"
        if self.clue.kind == "rule":
            return "broke a lint rule"
        if not self.remedy.changes:
            return "its fixes differ"
        if self.remedy.does("edit"):
            return "passed after edits"
        if self.likelihood < 0.2:
            return "a small mistake"
        plain = {"prepared": "needed setting up", "retried": "passed on a retry"}
        return _HOW.get(best.trouble) or plain.get(best.verdict, "a changed call worked")


def cost_of(failures: Sequence[Failure]) -> tuple[int, int]:
    """Seconds and tokens. Attempts at one fix overlap, so the earliest counts for all."""
    stories: dict[object, tuple[int, int]] = {}
    for one in failures:
        story = (one.trace_id, one.fix_event_id)
        stories[story] = max(stories.get(story, (0, 0)), (one.seconds, one.tokens))
    return sum(cost[0] for cost in stories.values()), sum(cost[1] for cost in stories.values())


def _item_id(project_id: str, key: str) -> str:
    return f"item_{digest(project_id, key)}"
