"""Which lessons a moment calls for, and the record that they were given."""

import sqlite3
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from beacon_adapters.harnesses.hooks import Moment, UnanswerableError, reply
from beacon_index.checkout.projects import absolute, locate
from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Hit, LessonIndex, Strictness
from beacon_index.recall.project_map import ProjectMap
from beacon_index.recall.uses import Occasion, claim, end_context
from beacon_index.text.symptoms import with_path
from beacon_tui.hook.gate import Gate
from beacon_tui.hook.wording import context, notice

_MOST_LESSONS = {"failure": 1, "task": 2, "start": 5}


def give(
    connection: sqlite3.Connection,
    moment: Moment,
    send: Callable[[str], None],
    home: Path | str | None,
) -> None:
    moment = moment._replace(directory=absolute(moment.directory))
    trigger = moment.trigger
    assert trigger != "call"
    if moment.is_fresh:
        end_context(connection, moment.harness, moment.session_id, moment.agent)
    gate, project_map = Gate(connection, moment, home), ProjectMap(connection)
    hits = _hits(LessonIndex(connection), project_map.scope_at(moment.directory), moment, gate)
    passed = filter(None, (gate.outgoing(hit.lesson_id) for hit in hits))
    # Chosen before asking what the session has had, or each repeat would bring a worse match.
    chosen = list(islice(passed, _MOST_LESSONS[trigger]))
    if not chosen:
        raise UnanswerableError("; ".join(gate.reasons) or "no lesson applies")
    has_more = trigger == "start" and any(passed)
    others = len(hits) - len(chosen) - gate.withheld if has_more else 0
    project_id = locate(moment.directory).id
    occasion = Occasion("hook", trigger, project_id, moment.harness, moment.session_id)
    at = time.time_ns() // 1000
    connection.execute("BEGIN IMMEDIATE")
    # A reply that cannot be written is rolled back, and so is not counted as given.
    with connection:
        new = []
        for lesson in chosen:
            # A warning at the start does not use up the lesson: its failure still brings it.
            is_warning = trigger == "start" and not lesson.always
            if claim(connection, lesson.lesson_id, occasion, at, moment.agent + "^" * is_warning):
                new.append(lesson)
        if not new:
            raise UnanswerableError("this session has had the lessons that apply")
        project_map.remember(moment.directory, may_run_git=False)
        send(reply(moment, context(trigger, new, others), notice(trigger, new)))


def _hits(index: LessonIndex, projects: set[str], moment: Moment, gate: Gate) -> list[Hit]:
    if moment.trigger == "start":
        return index.most_needed(projects)
    if moment.trigger == "task":
        return index.find(RecallQuery(moment.text), projects, Strictness.UNASKED, gate.outgoing)
    if moment.tool and moment.outcome != "failed":
        raise UnanswerableError("the tool did not fail")
    path = moment.arguments.get("file_path") or moment.arguments.get("path")
    output = with_path(moment.text, path) if isinstance(path, str) else moment.text
    question = RecallQuery(output, moment.command or moment.tool)
    hits = index.find(question, projects, Strictness.UNASKED, gate.outgoing)
    return hits if hits and _has_failed(moment) else []


def _has_failed(moment: Moment) -> bool:
    """Asked only once a lesson matches, since reading a command costs more than the search."""
    if moment.outcome == "failed":
        return True
    from beacon_tui.analysis.failures.output_origin import speaks_for_itself

    if moment.outcome == "unknown" and speaks_for_itself(moment.command, moment.text):
        return True
    from beacon_tui.analysis.failures.outputs import shows_failure

    return bool(shows_failure(moment.command, moment.text))
