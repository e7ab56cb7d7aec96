"""What every lens takes and returns. A value of None is "not recorded"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from beacon_index.model import Event, Trace
from beacon_tui.analysis.lenses.prices import Price

Value = int | float | bool | str | None
Values = Mapping[str, Value]


@dataclass(frozen=True)
class LensInput:
    trace: Trace
    events: Sequence[Event]
    prices: Mapping[str, Price] = field(default_factory=dict)

    @property
    def native_harness(self) -> str:
        """The harness, if its own session files were read. Telemetry records only a part."""
        return self.trace.harness if "native" in self.trace.channels else ""


class Row(NamedTuple):
    label: str
    event_ids: Sequence[str]
    """Selecting the row opens the first."""
    values: Values
    notes: Sequence[str] = ()
    diff: str = ""


class Section(NamedTuple):
    name: str
    title: str
    rows: Sequence[Row]
    tag: str = ""
    """The value that is drawn before each label."""
    columns: Sequence[str] = ()
    """The values that are drawn after it."""
    chart: Sequence[str] = ()
    """One or two values that are drawn as a stacked bar."""
    recorded: bool = True


class Lens(NamedTuple):
    totals: Values
    headline: Sequence[str]
    """The totals that matter most."""
    sections: Sequence[Section]
    notes: Sequence[str] = ()

    def document(self) -> dict[str, Any]:
        return {
            "totals": dict(self.totals),
            "notes": list(self.notes),
            "sections": [
                {
                    "name": section.name,
                    "title": section.title,
                    "recorded": section.recorded,
                    "rows": [_row_document(row) for row in section.rows],
                }
                for section in self.sections
            ],
        }


def _row_document(row: Row) -> dict[str, Any]:
    return {
        "label": row.label,
        "event_id": row.event_ids[0],
        "event_ids": list(row.event_ids),
        **row.values,
        "notes": list(row.notes),
        **({"diff": row.diff or None} if "added" in row.values else {}),
    }


def count(number: int, recorded: bool) -> int | None:
    """None in place of 0 if the source does not record such things at all."""
    return number if number or recorded else None


def outcome(event: Event) -> str | None:
    return None if event.outcome == "unknown" else event.outcome
