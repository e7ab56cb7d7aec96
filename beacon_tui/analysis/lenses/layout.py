"""Any lens as lines of text, for the command line and the screen alike."""

from rich.text import Text

from beacon_index.model.text import amount
from beacon_index.text.visible import visible
from beacon_tui.analysis.lenses.shape import Lens, Row, Section, Value

NOT_RECORDED = "not recorded"
_NAMES = {
    "cost_usd": "cost",
    "untrusted_input": "untrusted",
    "sensitive_access": "sensitive",
    "consequential_actions": "consequential",
    "new_tokens": "new",
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache read",
    "cache_creation_input_tokens": "cache write",
    "reasoning_output_tokens": "reasoning, in output",
    "mcp_calls": "MCP calls",
    "duration_ms": "duration, ms",
    "unasked": "nobody asked",
}
_INKS = {
    **dict.fromkeys(("added", "created", "ok", "allowed"), "ok"),
    **dict.fromkeys(("removed", "deleted", "failed", "denied"), "failed"),
    **dict.fromkeys(("modified", "asked", "cancelled"), "warning"),
    "cost_usd": "accent",
}
_UNITS = {"calls": "{}×", "failed": "{} failed", "added": "+{}", "removed": "-{}"}
_BARS = (("█", "accent"), ("░", "muted"))


def name_of(key: str) -> str:
    return _NAMES.get(key, key.replace("_", " "))


def in_full(key: str, value: Value) -> str:
    if value is None:
        return NOT_RECORDED
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return _flat(value)
    if key == "cost_usd":
        return f"${value:,.4f}" if 0 < value < 0.1 else f"${value:,.2f}"
    return f"{value:,}"


def headline(lens: Lens) -> Text:
    parts = []
    for key in lens.headline:
        value = lens.totals[key]
        ink = "muted" if value is None else "failed" if value is True else "bold"
        parts.append(Text.assemble((f"{name_of(key)} ", "muted"), (in_full(key, value), ink)))
    return Text(" · ", "muted").join(parts)


def heading(section: Section) -> str:
    if not section.rows:
        return f"{section.title}: {'none' if section.recorded else NOT_RECORDED}"
    legend = (
        f"  {bar} {name_of(key)}" for key, (bar, _) in zip(section.chart, _BARS, strict=False)
    )
    return f"{section.title} ({len(section.rows):,}){''.join(legend)}"


class Table:
    """Lines up the rows of one section."""

    def __init__(self, section: Section) -> None:
        self.section = section
        rows = section.rows
        self._tag = max((_cell(section.tag, row).cell_len for row in rows), default=0)
        # The totals say when a whole column was not recorded.
        known = [key for key in section.columns if any(r.values[key] is not None for r in rows)]
        self._widths = {key: max(_cell(key, row).cell_len for row in rows) for key in known}
        self._longest = max((sum(self._parts(row)) for row in rows), default=0)

    def line(self, row: Row, width: int) -> Text:
        left, right = Text(), Text()
        if self.section.tag:
            left = _cell(self.section.tag, row)
            left.truncate(self._tag + 1, pad=True)
        if self._longest:
            right = Text.assemble(" ", self._bar(row, min(width // 3, 30)))
        for key, cells in self._widths.items():
            cell = _cell(key, row)
            right = Text.assemble(right, " " * (cells + 1 - cell.cell_len), cell)
        room = max(width - left.cell_len - right.cell_len, 8)
        label = Text(_flat(row.label))
        if label.cell_len > room and "/" in row.label and " " not in row.label:
            label = Text(f"…{label.plain[1 - room :]}")  # A path's end says the most.
        label.truncate(room, overflow="ellipsis", pad=True)
        return Text.assemble(left, label, right)

    def _parts(self, row: Row) -> list[float]:
        return [max(float(row.values[key] or 0), 0) for key in self.section.chart]

    def _bar(self, row: Row, cells: int) -> Text:
        bar, reached = Text(), 0.0
        for part, (glyph, ink) in zip(self._parts(row), _BARS, strict=False):
            reached += part
            end = round(reached / self._longest * cells)
            bar.append(glyph * (end - len(bar)), ink)
        bar = bar or Text("▏" if reached else "", "muted")
        bar.truncate(cells, pad=True)
        return bar


def _cell(key: str, row: Row) -> Text:
    value = row.values.get(key)
    if value is None:
        # Added and removed lines are missing together, and once is enough to say so.
        return Text(NOT_RECORDED if key != "removed" else "", "muted")
    if isinstance(value, str):
        return Text(_flat(value), _INKS.get(value, "tool"))
    shown = amount(int(value)) if key == "tokens" else in_full(key, value)
    return Text(_UNITS.get(key, "{}").format(shown), _INKS.get(key, "") if value else "muted")


def _flat(text: str) -> str:
    return visible(" ".join(text.split()))
