"""The index's fields, and events and sessions as documents of them.

Text is cut into words here, by the embedded index's rules, so that both find the same events.
"""

from collections.abc import Iterable
from typing import Any, Literal

from beacon_adapters.forwarders import base
from beacon_index.model import Event, Trace, digest, rfc3339
from beacon_index.text.characters import folded
from beacon_index.text.searchable import plain_path, search_text, words
from beacon_index.text.symptoms import Symptom, symptom

Json = dict[str, Any]
# Raise it when the fields or the words change: an index of another format is then refused.
FORMAT = "beacon-tui 1"
SESSION_PREFIX = "session-"
_LONGEST_KEYWORD = 4000
_MOST_ERRORS = 4000
_KEYWORD = {"type": "keyword", "ignore_above": _LONGEST_KEYWORD}
_SUBSTRINGS = {"type": "wildcard", "doc_values": True}
MAPPING: Json = {
    "_meta": {"format": FORMAT},
    "dynamic": False,
    "properties": {
        **dict.fromkeys("key sort session trace harness project".split(), _KEYWORD),
        "machine": {"type": "keyword", "normalizer": "lowercase"},
        "time": {"type": "long"},
        "@timestamp": {"type": "date"},
        # Of events.
        **dict.fromkeys("order kind file path".split(), _KEYWORD),
        "words": {"type": "text", "analyzer": "whitespace"},
        "parts": {"type": "text", "analyzer": "whitespace", "index_options": "docs"},
        # Of sessions.
        "errors": _KEYWORD,
        "summary": _SUBSTRINGS,
        "title": _SUBSTRINGS,
    },
}
"""Each document also has a `payload`, the event or the summary as JSON, which is not indexed."""


def of_sort(sort: Literal["event", "usage", "session"]) -> Json:
    return {"term": {"sort": sort}}


def in_session(key: object) -> Json:
    """A session's events, with their usage."""
    return {"bool": {"filter": {"term": {"session": key}}, "must_not": of_sort("session")}}


def event_key(machine: str, stable_id: str) -> str:
    return f"{digest(machine.lower(), length=12)}-{stable_id}"


def session_key(machine: str, stable_id: str) -> str:
    return SESSION_PREFIX + event_key(machine, stable_id)


def error_key(seen: Symptom) -> str:
    """A session has this key if `seen` covers one of its symptoms."""
    return digest(*seen)


def of_event(
    machine: str, stable_id: str, trace: Trace, event: Event, place: tuple[int, int, int]
) -> Json:
    moment, turn, position = (f"{number + 2**63:016x}" for number in place)
    document = _belonging(machine, trace) | _dated(event.timestamp)
    document["key"], document["sort"] = event_key(machine, stable_id), "usage"
    document["order"] = f"{moment}{turn}{event.agent[:200]}\0{position}{event.id[:200]}"
    document["payload"] = event.model_dump_json(
        exclude_defaults=True, exclude={"origins", "sighting"}
    )
    if event.type == "token_usage":
        return document
    _, kinds, text, parts, paths = search_text(event)
    return document | {
        "sort": "event",
        "kind": kinds.split(),
        "words": " ".join(words(text)),
        "parts": parts,
        "path": sorted(paths),
        "file": sorted(map(plain_path, paths)),
    }


def of_session(machine: str, trace: Trace, error_lines: Iterable[str]) -> Json:
    trace = trace.model_copy(update={"machines": [machine]})
    seen = [one for one in map(symptom, dict.fromkeys(error_lines)) if one.template]
    errors = (error_key(form) for one in seen for form in (one, Symptom(one.template)))
    shared = _belonging(machine, trace)
    return {
        **shared,
        **_dated(trace.updated_at),
        "key": shared["session"],
        "sort": "session",
        "errors": list(dict.fromkeys(errors))[-_MOST_ERRORS:],
        "summary": _flat(trace.summary_text),
        "title": _flat(f"{trace.name}\n{trace.prompt}"),
        "payload": trace.model_dump_json(exclude_defaults=True),
    }


def _belonging(machine: str, trace: Trace) -> Json:
    """The fields that a session shares with its events."""
    return {
        "machine": machine,
        "session": session_key(machine, base.session_key(trace.id)),
        "trace": trace.id,
        "harness": trace.harness,
        "project": f"{trace.project.id}\n{trace.project.path}",
    }


def _dated(moment: int) -> Json:
    """`@timestamp` is for dashboards."""
    return {"time": moment // 1000} | ({"@timestamp": rfc3339(moment)} if moment > 0 else {})


def _flat(text: str) -> str:
    return folded(text).replace("\n", " ")[:_LONGEST_KEYWORD]
