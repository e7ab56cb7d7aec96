"""The calls that worked. What they share with the failures cannot be why those failed."""

import json
from collections.abc import Iterator, Sequence

from beacon_index.model import CALL_TYPES, Event, Failure
from beacon_index.model.failures import Success
from beacon_index.text.symptoms import symptom
from beacon_tui.analysis.failures.errors import read_error
from beacon_tui.analysis.failures.output_origin import PASSED, ends
from beacon_tui.analysis.shell.commands import steps
from beacon_tui.analysis.shell.guards import Call, tool_arguments

_COMMAND_KEPT = 2000


def find_successes(events: Sequence[Event], failures: Sequence[Failure]) -> Iterator[Success]:
    failed = {failure.event_id for failure in failures}
    for event in events:
        if event.type not in CALL_TYPES or event.outcome != "ok" or event.id in failed:
            continue
        if event.command and _may_hide_a_failure(event):
            continue
        if event.command:
            yield Success(event.id, "", event.command[:_COMMAND_KEPT], _complaints(event))
        elif event.tool:
            yield Success(event.id, event.tool, json.dumps(arguments_of(event)), "")


def arguments_of(event: Event) -> dict[str, str]:
    return tool_arguments(event.arguments) | ({"path": event.path} if event.path else {})


def call_of(tool: str, call: str) -> Call:
    return Call(tool=tool, arguments=json.loads(call)) if tool else Call(call)


def _may_hide_a_failure(event: Event) -> bool:
    return "2>/dev/null" in event.command and ("||" in event.command or not event.output.strip())


def _complaints(event: Event) -> str:
    """Only where success is certain: a pipe may hide a real failure, unless tests say they pass."""
    parts = steps(event.command)
    if not any(step.role == "work" and not step.filters for step in parts):
        return ""
    output = ends(event.output)
    is_certain = len(parts) == 1 or any(map(PASSED.match, output.splitlines()[-8:]))
    lines = read_error(output).complaints if is_certain else ()
    return "\n".join(sorted({symptom(line).template for line in lines[:50]} - {""}))
