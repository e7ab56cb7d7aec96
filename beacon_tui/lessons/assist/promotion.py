"""Turns a session that scored well into a candidate with a draft that can be approved as it is."""

from collections.abc import Mapping
from typing import NamedTuple

from beacon_index.model import Content, Event, Lesson, Project, Trace, one_line
from beacon_tui.analysis.causes.ranking import causes, ranked
from beacon_tui.analysis.drafts.drafting import draft_from_item
from beacon_tui.analysis.drafts.known import code
from beacon_tui.analysis.shell.commands import steps
from beacon_tui.analysis.shell.portable import Portable
from beacon_tui.lessons.review.causes import causes_in
from beacon_tui.lessons.review.judged import Judged
from beacon_tui.lessons.review.queue import copy_evidence, story
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.lessons.wording import objection
from beacon_tui.workspace import Workspace

LEAST_SUCCESS, LEAST_SCORE = 0.5, 0.6
MARK = "evaluated"
_MOST_STEPS = 6


class Promotion(NamedTuple):
    reason: str
    candidate_id: str = ""


def promote(
    workspace: Workspace,
    trace: Trace,
    project: Project,
    probabilities: Mapping[str, float],
    score: float,
) -> Promotion:
    if (success := probabilities["task_success"]) < LEAST_SUCCESS:
        return Promotion(
            f"Not promoted: task_success is {_under(success)}, under {LEAST_SUCCESS:.2f}."
        )
    if round(score, 9) < LEAST_SCORE:
        weakest = min(probabilities, key=lambda name: probabilities[name])
        return Promotion(
            f"Not promoted: the score is {_under(score)}, under {LEAST_SCORE:.2f}; "
            f"{weakest} is lowest, at {probabilities[weakest]:.2f}."
        )
    store = workspace.lessons
    with store.db.transaction():
        lesson = _from_a_fix(workspace, trace, project) or _from_steps(workspace, trace, project)
        if lesson is None:
            return Promotion("Not promoted: it scores well, but has no fix or step to draft from.")
        if not lesson.revision:
            marked = lesson.model_copy(update={"origin": "evaluator"})
            [lesson] = store.record("create", [marked], workspace.clock())
    where = "waits in the inbox" if lesson.state == "candidate" else f"is already {lesson.state}"
    return Promotion(f"Promoted: “{lesson.content.title}” {where}.", lesson.id)


def _under(number: float) -> str:
    """Rounded down, so that 0.499 is not shown as the threshold that it missed."""
    return f"{int(round(number * 100, 6)) / 100:.2f}"


def _from_a_fix(workspace: Workspace, trace: Trace, project: Project) -> Lesson | None:
    """The inbox's own draft for the best fix, or the lesson that was already made from it."""
    history = workspace.history
    failures = [
        failure
        for failure in history.failures(trace.id, min_score=0.01, kinds=None)
        if (failure.fix_event_id or failure.is_the_users) and not failure.reverted_by
    ]
    judged, worked = Judged(workspace), causes_in(workspace).successes(project.id, "")
    for item in ranked(causes(failures, {trace.id: trace.model_copy(update={"project": project})})):
        if made := judged.lessons(item):
            return workspace.lessons.find(made[0].id)
        content = draft_from_item(item, worked)
        if not objection(content):
            evidence = copy_evidence(history, trace.id, story(item.best))
            marked = content.model_copy(update={"tags": [*content.tags, MARK]})
            return Review(workspace).sketch(marked, project, [evidence], sorted(item.keys))
    return None


def _from_steps(workspace: Workspace, trace: Trace, project: Project) -> Lesson | None:
    """Where nothing had to be fixed, the lesson is how the work was done."""
    history, portable = workspace.history, Portable(trace.cwd, trace.project.path)
    events = history.events_of_type(trace.id, ["command", "file"])
    done = {step: event.id for event in events if (step := _step(event, portable))}
    if not done:
        return None
    last, task = list(done.items())[-_MOST_STEPS:], portable.text(trace.title)
    numbered = (f"{number}. {step}" for number, (step, _) in enumerate(last, start=1))
    content = Content(
        title=one_line(f"Steps for: {task}", 79),
        kind="workflow",
        applicability=f"when given a task like “{one_line(task, 160)}”",
        body="\n".join(["These steps finished it last time:", *numbered]),
        tags=[MARK],
    )
    evidence = copy_evidence(history, trace.id, [event_id for _, event_id in last])
    return Review(workspace).sketch(content, project, [evidence])


def _step(event: Event, portable: Portable) -> str:
    """Empty for what only looked around, and for a script, which one line would garble."""
    if event.outcome != "ok" or "\n" in event.command.strip():
        return ""
    if event.is_edit and event.path:
        return f"Change {code(portable.text(event.path))}."
    acts = any(step.role in ("work", "write") for step in steps(event.command))
    return f"Run {code(portable.text(event.command))}." if acts else ""
