"""What each filter's value selects, and the values that could be meant."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime, time, timedelta
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from tantivy import FieldType, Query, Searcher

from beacon_index.history import History
from beacon_index.model import EVENT_TYPES, SECOND, one_line
from beacon_index.search.catalogue import Listed, listed
from beacon_index.search.schema import SCHEMA, any_of, one_of
from beacon_index.search.syntax import FILTERS, Term, scan
from beacon_index.text.characters import folded

_TYPES = {
    "prompt": "user_message",
    "reply": "agent_message",
    "thinking": "agent_reasoning",
    "command": "command",
    "edit": "edit",
    "read": "read",
    "tool": "tool_call",
} | {name: name for name in EVENT_TYPES if name != "token_usage"}
_STATES = ("failed", "ok", "denied", "cancelled", "running", "unknown", "subagent")
_TIMES = ("today", "yesterday", "1h", "7d", "30d")
_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 604800, "mo": 2592000, "y": 31536000}
_AGO = re.compile(rf"(\d{{1,5}})({'|'.join(_UNITS)})")
_MOST_OFFERED = 8


class Completion(NamedTuple):
    label: str
    query: str
    """The whole query, once it is taken."""


class Filters:
    """Holds for one state of the index and the history."""

    def __init__(self, searcher: Searcher, history: History) -> None:
        self._searcher, self._history = searcher, history

    def query(self, term: Term, now: int) -> Query | None:
        """None if one of the values means nothing."""
        options = [self._one(term.name, folded(value), now) for value in term.values]
        known = [option for option in options if option is not None]
        return any_of(known) if len(known) == len(options) else None

    def remark(self, term: Term) -> str:
        """Why a filter was searched for as text."""
        known = ", ".join(islice(self._values(term.name, ""), _MOST_OFFERED))
        if term.name in ("since", "until"):
            why = "is not a time; try 2h, 7d, yesterday or 2026-01-31"
        elif term.name == "file":
            why = "matches no file that was read or changed"
        else:
            why = "matches nothing" + f"; try {known}" * bool(known)
        return f"{one_line(term.as_text().text, 40)} {why}."

    def among(self, trace_ids: Collection[str]) -> Query:
        return one_of("trace", [trace.row for trace in self._traces if trace.id in trace_ids])

    def completions(self, text: str) -> list[Completion]:
        """What the last term could become, the likeliest first."""
        terms = scan(text)
        if not terms or terms[-1].end < len(text) or terms[-1].closed:
            return []
        last = terms[-1]
        head = text[: last.start + last.excluded]
        if not last.name:
            names = [name for name in FILTERS if name.startswith(last.text.lower())]
            return [] if last.quoted else [Completion(f"{n}:", f"{head}{n}:") for n in names]
        typed = last.text if last.quoted else last.text.rpartition(",")[2]
        head += f"{last.name}:{last.text.removesuffix(typed)}"
        values = (value for value in self._values(last.name, folded(typed)) if value != typed)
        return [
            Completion(value, head + (f'"{value}"' if re.search(r"[\s,]", value) else value))
            for value in islice(values, _MOST_OFFERED)
        ]

    def _one(self, name: str, value: str, now: int) -> Query | None:
        if name in ("since", "until"):
            return _period(name, value, now)
        field = {"harness": "trace", "project": "trace", "file": "file"}.get(name, "kind")
        found: list[int] | list[str]
        if name == "harness":
            harnesses = _meant(value, self._values(name, ""), str.startswith)
            found = [trace.row for trace in self._traces if trace.harness in harnesses]
        elif name == "project":
            projects = {trace.project for trace in self._traces}
            names = _meant(value, (n for p in projects for n in (p.name, p.id, p.path)), _has)
            meant = {p for p in projects if names & {p.name, p.id, p.path}}
            found = [trace.row for trace in self._traces if trace.project in meant]
        elif name == "file":
            value = value.replace("\\", "/").removeprefix("./")
            found = [path for path, lower in self._files.items() if _has(lower, value)]
        elif name == "type":
            found = [_TYPES[kind] for kind in _meant(value, _TYPES, str.startswith)]
        else:
            found = list(_meant(value, _STATES, str.startswith))
        return one_of(field, found) if found else None

    def _values(self, name: str, typed: str) -> Iterator[str]:
        values: Iterable[str] = _TIMES
        if name == "harness":
            values = (trace.harness for trace in self._traces)
        elif name == "project":
            values = (trace.project.name for trace in self._traces)
        elif name == "file":
            values = (_ending(path, typed) for path, lower in self._files.items() if typed in lower)
        elif name in ("type", "is"):
            values = _TYPES if name == "type" else _STATES
        return (v for v in dict.fromkeys(values) if v and folded(v).startswith(typed))

    @cached_property
    def _traces(self) -> list[Listed]:
        return listed(self._history)

    @cached_property
    def _files(self) -> dict[str, str]:
        """Each path with the form that it is compared in, the most touched first."""
        counted = sorted(self._searcher.terms_with_prefix("file", ""), key=lambda pair: -pair[1])
        return {path: folded(path).replace("\\", "/") for path, _ in counted}


def _meant(value: str, names: Iterable[str], fits: Callable[[str, str], bool]) -> set[str]:
    """The names that are the value, or else those that it is a part of."""
    known = set(names)
    exact = {name for name in known if folded(name) == value}
    return exact or {name for name in known if fits(folded(name), value)}


def _has(name: str, value: str) -> bool:
    return value in name or ("*" in value and fnmatchcase(name, f"*{value}"))


def _ending(path: str, typed: str) -> str:
    """A path from the last folder or name that starts as typed."""
    path = path.replace("\\", "/")
    return path[max(f"/{path}".lower().rfind(f"/{typed}"), 0) :]


def _period(name: str, value: str, now: int) -> Query | None:
    """Days are local, and `until` takes in the whole of its day."""
    days = {"today": 0, "yesterday": 1}
    try:
        if ago := _AGO.fullmatch(value):
            seconds = now / SECOND - int(ago[1]) * _UNITS[ago[2]]
        else:
            midnight = datetime.combine(datetime.fromtimestamp(now / SECOND), time())
            moment = (
                midnight - timedelta(days[value])
                if value in days
                else datetime.fromisoformat(value.upper())
            )
            seconds = (moment + timedelta(name == "until" and ":" not in value)).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    edge = max(int(seconds * 1000), 1)  # An undated event has the time 0, and is in no period.
    first, last = (edge, 2**62) if name == "since" else (1, edge)
    return Query.range_query(SCHEMA, "time", FieldType.Integer, first, last, include_upper=False)
