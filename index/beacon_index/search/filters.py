"""What each filter's value selects, and the values that could be meant."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time, timedelta
from fnmatch import fnmatchcase
from itertools import islice
from typing import Generic, NamedTuple

from beacon_index.model import EVENT_TYPES, SECOND, one_line
from beacon_index.search.engine import Engine, Q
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


class Filters(Generic[Q]):
    def __init__(self, engine: Engine[Q]) -> None:
        self._engine = engine

    def query(self, term: Term, now: int) -> Q | None:
        """None if one of the values means nothing."""
        options = [self._one(term.name, folded(value), now) for value in term.values]
        known = [option for option in options if option is not None]
        return self._engine.any_of(known) if len(known) == len(options) else None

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

    def _one(self, name: str, value: str, now: int) -> Q | None:
        engine = self._engine
        if name in ("since", "until"):
            period = _period(name, value, now)
            return engine.between(*period) if period else None
        if name == "harness":
            harnesses = _meant(value, self._values(name, ""), str.startswith)
            return engine.of_harnesses(harnesses) if harnesses else None
        if name == "project":
            projects = set(engine.projects())
            names = _meant(value, (n for p in projects for n in (p.name, p.id, p.path)), has_part)
            meant = {p for p in projects if names & {p.name, p.id, p.path}}
            return engine.of_projects(meant) if meant else None
        if name == "file":
            return engine.of_files(value.replace("\\", "/").removeprefix("./"))
        if name == "type":
            kinds = [_TYPES[kind] for kind in _meant(value, _TYPES, str.startswith)]
        else:
            kinds = list(_meant(value, _STATES, str.startswith))
        return engine.of_kinds(kinds) if kinds else None

    def _values(self, name: str, typed: str) -> Iterator[str]:
        values: Iterable[str] = _TIMES
        if name == "harness":
            values = self._engine.harnesses()
        elif name == "project":
            values = (project.name for project in self._engine.projects())
        elif name == "file":
            values = (_ending(path, typed) for path in self._engine.files(typed))
        elif name in ("type", "is"):
            values = _TYPES if name == "type" else _STATES
        return (v for v in dict.fromkeys(values) if v and folded(v).startswith(typed))


def _meant(value: str, names: Iterable[str], fits: Callable[[str, str], bool]) -> set[str]:
    """The names that are the value, or else those that it is a part of."""
    known = set(names)
    exact = {name for name in known if folded(name) == value}
    return exact or {name for name in known if fits(folded(name), value)}


def has_part(name: str, value: str) -> bool:
    return value in name or ("*" in value and fnmatchcase(name, f"*{value}"))


def _ending(path: str, typed: str) -> str:
    """A path from the last folder or name that starts as typed."""
    path = path.replace("\\", "/")
    return path[max(f"/{path}".lower().rfind(f"/{typed}"), 0) :]


def _period(name: str, value: str, now: int) -> tuple[int, int] | None:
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
    return (edge, 2**62) if name == "since" else (1, edge)
