"""Scoring sessions: first what would be sent, then, once the user agrees, sending it."""

import json
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import NamedTuple

from beacon_adapters.http import ServiceError, UnusableError
from beacon_adapters.llm import evaluator as wire
from beacon_adapters.llm.evaluator import Evaluator
from beacon_adapters.llm.service import Report
from beacon_index.model import Project, Trace, digest
from beacon_index.model.text import counted
from beacon_tui.lessons.assist import excerpts
from beacon_tui.lessons.assist.consent import Disclosure, dollars
from beacon_tui.lessons.assist.excerpts import Excerpt
from beacon_tui.lessons.assist.promotion import promote
from beacon_tui.lessons.assist.records import Evaluation, Records
from beacon_tui.lessons.retrieval.documents import Document, present
from beacon_tui.workspace import Workspace

_AROUND_EVENTS = 5000
"""Bytes kept for the questions and the trace's names."""
_LAYOUT = 160
"""Bytes for an event's indentation, and the marker of a gap before it."""
_MOST_FAILURES_RUNNING = 3
UNCHANGED = "it has not changed since it was evaluated"


class Submission(NamedTuple):
    trace: Trace
    body: str
    blank: Evaluation
    earlier: Evaluation | None

    @property
    def is_answered(self) -> bool:
        earlier = self.earlier
        return bool(earlier and not earlier.error and earlier.request == self.blank.request)


class EvaluationPlan(NamedTuple):
    evaluator: Evaluator
    submissions: list[Submission]
    skipped: list[tuple[Trace, str]]

    @property
    def cost(self) -> float:
        return round(self.evaluator.cost_per_trace * len(self.submissions), 10)

    @property
    def disclosure(self) -> Disclosure:
        bodies = [submission.body for submission in self.submissions]
        return Disclosure(self.evaluator.service, bodies, f"about {dollars(self.cost)}")


def plan(
    workspace: Workspace,
    evaluator: Evaluator,
    traces: Sequence[Trace],
    *,
    project: Project | None = None,
    again: bool = False,
    running: bool = False,
) -> EvaluationPlan:
    """`again` takes in what has been answered before, and `running` what is still being written."""
    planned = EvaluationPlan(evaluator, [], [])
    for trace in traces:
        if trace.is_live(workspace.clock()) and not running:
            planned.skipped.append((trace, "it is still being written"))
        elif not trace.has_text:
            planned.skipped.append((trace, "none of its text was recorded"))
        else:
            submission = _submission(workspace, evaluator, trace, project or trace.project)
            if submission.is_answered and not again:
                planned.skipped.append((trace, UNCHANGED))
            else:
                planned.submissions.append(submission)
    return planned


async def run(
    workspace: Workspace, planned: EvaluationPlan, report: Report
) -> AsyncIterator[Evaluation]:
    """Each result is stored as it comes, so that a run which stops loses nothing."""
    records, failures = Records(workspace.places.data), 0
    for trace, body, blank, earlier in planned.submissions:
        try:
            scores = wire.read_scores(await planned.evaluator.service.post(body, report))
        except UnusableError as error:
            failures += 1
            result = blank.model_copy(update={"error": workspace.redactor.text(str(error))})
        else:
            failures = 0
            promotion = promote(workspace, trace, blank.project, scores.probabilities, scores.score)
            cost = {"cost": scores.cost or planned.evaluator.cost_per_trace}
            result = blank.model_copy(update=scores._asdict() | promotion._asdict() | cost)
        result.updated_at = workspace.clock()
        if not (result.error and earlier and not earlier.error):
            records.save(result)
        yield result
        if failures == _MOST_FAILURES_RUNNING:
            raise ServiceError(f"{failures} sessions in a row failed: {result.error}")


def _submission(
    workspace: Workspace, evaluator: Evaluator, trace: Trace, project: Project
) -> Submission:
    chosen = excerpts.of_session(workspace, trace, wire.MOST_BYTES - _AROUND_EVENTS, _size)
    title, clean = excerpts.title_of(workspace, trace), excerpts.cleaner(workspace)
    projection = {
        "trace_id": clean(trace.id)[:200],
        "title": title,
        "harness": trace.harness,
        "repository": clean(trace.project.id)[:200],
        "events": list(_with_gaps(chosen, trace.events)),
    }
    body, now = wire.request_body(evaluator.service, projection), workspace.clock()
    evaluation_id = f"eval_{digest(project.id, trace.id, wire.RUBRIC_HASH, length=32)}"
    earlier = Records(workspace.places.data).find(evaluation_id)
    blank = Evaluation(
        id=evaluation_id,
        project=project,
        trace_id=trace.id,
        title=title,
        harness=trace.harness,
        event_ids=[excerpt.id for excerpt in chosen],
        evaluator=evaluator.label,
        rubric_hash=wire.RUBRIC_HASH,
        request=digest(evaluator.label, body),
        created_at=earlier.created_at if earlier else now,
        updated_at=now,
    )
    return Submission(trace, body, blank, earlier)


def _with_gaps(chosen: Sequence[Excerpt], total: int) -> Iterator[Document]:
    last = 0
    for excerpt in [*chosen, None]:
        number = excerpt.number if excerpt else total + 1
        if (gap := number - last - 1) > 0:
            yield {"number": 0, "type": "omitted", "summary": f"{counted(gap, 'event')} left out"}
        if excerpt:
            yield _event(excerpt)
        last = number


def _event(excerpt: Excerpt) -> Document:
    return present(
        number=excerpt.number,
        type=excerpt.type,
        action=excerpt.action,
        title=excerpt.outcome,
        content=excerpt.content,
        summary=excerpt.result,
    )


def _size(excerpt: Excerpt) -> int:
    return len(json.dumps(_event(excerpt), ensure_ascii=False).encode(errors="replace")) + _LAYOUT
