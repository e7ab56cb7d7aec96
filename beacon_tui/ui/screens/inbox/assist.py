"""The dialogs that score a session, find its lessons, and improve drafts."""

import os
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from beacon_adapters.llm.evaluator import choose
from beacon_index.model import Trace, UserError, one_line
from beacon_index.model.text import counted
from beacon_tui.lessons.assist import drafting, evaluate
from beacon_tui.lessons.assist.consent import Disclosure
from beacon_tui.lessons.assist.improving import Improvement, Improving
from beacon_tui.lessons.assist.records import Evaluation
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import lessons
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.inbox.consent import ConsentScreen

_ASKS_FIRST = " Nothing is sent until you agree to the endpoint, the text and the cost."
_BAR = 20


class EvaluateScreen(ConsentScreen[None]):
    PURPOSE = (
        "Scores the session with Jev or SubQ. A good one gets a draft in the inbox." + _ASKS_FIRST
    )

    def __init__(self, trace: Trace) -> None:
        super().__init__(f"Evaluate “{one_line(trace.title, 50)}”")
        self._trace = trace

    def prepare(self) -> tuple[Disclosure, list[RenderableType]]:
        workspace, evaluator = self.state.workspace, choose(os.environ)
        self._plan = evaluate.plan(workspace, evaluator, [self._trace], again=True, running=True)
        if self._plan.skipped:
            raise UserError(f"This session cannot be scored: {self._plan.skipped[0][1]}.")
        [submission] = self._plan.submissions
        if (earlier := submission.earlier) is None or earlier.error:
            return self._plan.disclosure, []
        since = "with the same text" if submission.is_answered else "with other text or elsewhere"
        return self._plan.disclosure, [Text(f"Scored before, {since}:"), _scores(earlier)]

    async def send(self) -> None:
        [result] = [x async for x in evaluate.run(self.state.workspace, self._plan, self.report)]
        if result.error:
            raise UserError(result.error)
        self.say(_scores(result))
        self.state.reload()


class FindLessonsScreen(ConsentScreen[None]):
    PURPOSE = "Asks your model for the session's lessons. They wait in the inbox." + _ASKS_FIRST

    def __init__(self, trace: Trace) -> None:
        super().__init__(f"Find lessons in “{one_line(trace.title, 50)}”")
        self._trace = trace

    def prepare(self) -> tuple[Disclosure, list[RenderableType]]:
        self._question = drafting.ask_to_find(self.state.workspace, self._trace)
        return drafting.disclosure_of(self.state.workspace, [self._question]), []

    async def send(self) -> None:
        workspace = self.state.workspace
        found, dropped = await drafting.find(workspace, self._question, self._trace, self.report)
        waiting = sum(lesson.state == "candidate" for lesson, _ in found)
        headline = f"{counted(waiting, 'candidate')} in the inbox." if found else "No lesson found."
        parts: list[RenderableType] = [Text(headline)]
        parts += [draw.flat(why, "warning") for why in dropped]
        for lesson, suggestion in found:
            state = lesson.state if lesson.state == "candidate" else f"already {lesson.state}"
            parts += [
                draw.section(state.upper()),
                lessons.lesson(lesson.content, lesson.project.name),
            ]
            parts += _grounds(suggestion)
        self.say(*parts)
        self.state.reload()


class ImproveScreen(ConsentScreen[list[Improvement]]):
    """Returns the improvements if the user accepts them. It stores nothing."""

    PURPOSE = (
        "Asks your model, or an installed agent with no tools, for better words, and shows the "
        "difference." + _ASKS_FIRST
    )
    BINDINGS = [
        bind("accept", "a", "accept the difference", footer=True),
        bind("other-model", "o", "ask another model or agent"),
    ]

    def __init__(self, entries: Sequence[Entry]) -> None:
        title = f"“{one_line(entries[0].content.title, 50) or 'the draft'}”"
        super().__init__(f"Improve {counted(len(entries), 'draft') if entries[1:] else title}")
        self._entries = entries
        self._writers: list[drafting.Writer] = []
        self._improved: list[Improvement] = []

    def prepare(self) -> tuple[Disclosure, list[RenderableType]]:
        self._writers = self._writers or drafting.writers(self.state.workspace)
        self._improving = Improving(self.state.workspace, self._entries, self._writers[0])
        remarks: list[RenderableType] = [draw.flat(x, "warning") for x in self._improving.left_out]
        if self._writers[1:]:
            remarks.append(Text(f"{self.key('other-model')} asks another model instead.", "muted"))
        return self._improving.disclosure, remarks

    async def send(self) -> None:
        self._improved, problems = await self._improving.run(self.report)
        parts: list[RenderableType] = [draw.flat(f"✗ {why}", "failed") for why in problems]
        for number, (entry, suggestion) in enumerate(self._improved, start=1):
            if self._entries[1:]:
                parts += [draw.BLANK] * bool(parts)
                parts.append(draw.flat(f"{number}. {entry.content.title}", "heading"))
            parts += [lessons.difference(entry.content, suggestion.content), *_grounds(suggestion)]
        accept = "accept all" if self._improved[1:] else "accept"
        self.say(*parts, keys=f"{self.key('accept')} {accept}", close="keep yours")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "accept":
            return bool(self._improved)
        if action == "other_model":
            return self.is_offering and bool(self._writers[1:])
        return super().check_action(action, parameters)

    def action_accept(self) -> None:
        self.dismiss(self._improved)

    def action_other_model(self) -> None:
        self._writers.append(self._writers.pop(0))
        self.offer_afresh()


def _scores(evaluation: Evaluation) -> RenderableType:
    rows = (
        Text.assemble(f"{name:20} {number:.2f} ", ("━" * round(number * _BAR), "accent"))
        for name, number in (evaluation.probabilities | {"score": evaluation.score}).items()
    )
    return Group(
        *rows, draw.flat(evaluation.reason, "ok" if evaluation.candidate_id else "warning")
    )


def _grounds(suggestion: drafting.Suggestion) -> Iterator[RenderableType]:
    yield draw.BLANK
    if suggestion.caution:
        yield draw.flat(suggestion.caution, "warning")
    for cited in suggestion.cited:
        told = f"{cited.outcome or cited.type.replace('_', ' ')}: {one_line(cited.content, 90)}"
        yield draw.hanging(Text(f"cites #{cited.number}", "muted"), draw.flat(told))
