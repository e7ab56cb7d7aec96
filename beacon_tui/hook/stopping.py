"""Stops a call that a guard matches, once. Most calls match none, and end at the first query."""

import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress

from beacon_adapters.harnesses.hooks import Moment, UnanswerableError, denial
from beacon_index.recall.guards import Attempt, is_repeat, likely, record_stop
from beacon_index.recall.quick import has_table

_COMMAND_READ = 20_000
_MOST_LESSONS = 3


def stop(connection: sqlite3.Connection, moment: Moment, send: Callable[[str], None]) -> None:
    # An agent may describe a repeated call in other words.
    arguments = {name: value for name, value in moment.arguments.items() if name != "description"}
    call = moment.command.strip() or f"{moment.tool} {json.dumps(arguments, sort_keys=True)}"
    found = likely(connection, call[:_COMMAND_READ]) if has_table(connection, "guards") else []
    if not (matching := _matching(found, moment) if found else {}):
        raise UnanswerableError("no guard matches")

    from zlib import crc32

    from beacon_index.checkout.projects import absolute
    from beacon_index.recall.project_map import ProjectMap
    from beacon_tui.hook.gate import Gate
    from beacon_tui.hook.wording import context, notice

    moment = moment._replace(directory=absolute(moment.directory))
    here = {None, *ProjectMap(connection).scope_at(moment.directory)}
    gate = Gate(connection, moment)
    passed = (gate.outgoing(name) for name, project in matching.items() if project in here)
    if not (lessons := list(filter(None, passed))[:_MOST_LESSONS]):
        raise UnanswerableError("; ".join(gate.reasons) or "no guard applies here")
    digest = f"{crc32(call.encode(errors='replace')):x}.{len(call)}"
    now = time.time_ns() // 1000
    attempt = Attempt(moment.harness, moment.session_id, digest, moment.call_id, now)
    # The stop is stored before it is sent. One that was not stored would come at every try.
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        insists = is_repeat(connection, attempt)
        for lesson in () if insists else lessons:
            record_stop(connection, lesson.lesson_id, attempt)
    if insists:
        raise UnanswerableError("this call was stopped once already")
    send(denial(moment, context("call", lessons), notice("call", lessons)))


def _matching(found: list[tuple[str, str, str | None]], moment: Moment) -> dict[str, str | None]:
    """By lesson, its project."""
    from beacon_tui.analysis.shell.guards import Call, read_guard, tool_arguments

    call = Call(moment.command, moment.tool, tool_arguments(moment.arguments))
    matching = {}
    for guard, lesson_id, project_id in found:
        with suppress(ValueError):
            if read_guard(guard).stops(call):
                matching[lesson_id] = project_id
    return matching
