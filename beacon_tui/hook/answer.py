"""Which lessons a moment calls for, and the record that they were given."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path

from beacon_adapters.harnesses.hooks import Moment, UnanswerableError, read_moment, reply
from beacon_index.checkout.projects import absolute, locate
from beacon_index.recall import Hit, LessonIndex, Occasion, RecallQuery, Strictness, claim
from beacon_index.recall.project_map import ProjectMap
from beacon_index.recall.quick import open_existing
from beacon_tui.directories import data_directory
from beacon_tui.hook.gate import Gate
from beacon_tui.hook.wording import context

_MOST_LESSONS = {"failure": 1, "task": 2, "start": 5}


def answer(
    harness: str,
    payload: str,
    home: Path | str | None,
    data: Path | str | None,
    send: Callable[[str], None],
) -> None:
    """Sends one reply, or raises the reason for silence."""
    moment = read_moment(harness, json.loads(payload))
    moment = moment._replace(directory=absolute(moment.directory))
    if moment.trigger == "call":
        raise UnanswerableError("no guard applies")
    with closing(open_existing(data_directory(home, data) / "lessons.db")) as connection:
        gate = Gate(connection, moment.directory)
        project_map = ProjectMap(connection)
        projects = project_map.scope_at(moment.directory)
        hits = _hits(LessonIndex(connection), projects, moment, gate)
        passed = filter(None, (gate.outgoing(hit.lesson_id) for hit in hits))
        # Chosen before asking what the session has had, or each repeat would bring a worse match.
        chosen = list(islice(passed, _MOST_LESSONS[moment.trigger]))
        if not chosen:
            raise UnanswerableError("; ".join(gate.reasons) or "no lesson applies")
        has_more = moment.trigger == "start" and any(passed)
        others = len(hits) - len(chosen) - gate.withheld if has_more else 0
        project_id = locate(moment.directory).id
        occasion = Occasion("hook", moment.trigger, project_id, harness, moment.session_id)
        at = time.time_ns() // 1000
        connection.execute("BEGIN IMMEDIATE")
        # A reply that cannot be written is rolled back, and so is not counted as given.
        with connection:
            new = [lesson for lesson in chosen if claim(connection, lesson.lesson_id, occasion, at)]
            if not new:
                raise UnanswerableError("this session has had the lessons that apply")
            project_map.remember(moment.directory, may_run_git=False)
            send(reply(moment, context(moment.trigger, new, others)))


def _hits(lesson_index: LessonIndex, projects: set[str], moment: Moment, gate: Gate) -> list[Hit]:
    if moment.trigger == "start":
        return lesson_index.always(projects)
    if moment.trigger == "task":
        return lesson_index.find(
            RecallQuery(moment.text), projects, Strictness.UNASKED, gate.outgoing
        )
    question = RecallQuery(moment.text, moment.command)
    hits = lesson_index.find(question, projects, Strictness.UNASKED, gate.outgoing)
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
