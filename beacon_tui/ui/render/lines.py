"""The parts of an event's row in the timeline."""

from bisect import bisect_left, bisect_right

from rich.text import Text

from beacon_index.model import Failure, Line, Trace
from beacon_index.model.text import counted, duration
from beacon_tui.ui.outline.catalogue import EDIT, Catalogue
from beacon_tui.ui.outline.folding import Fold, Level
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.events import GLYPHS

_KINDS = {
    "agent_message": ("agent", "agent"),
    "agent_reasoning": ("think", "muted"),
    "tool_call": ("tool", "tool"),
    "tool_result": ("tool", "tool"),
    "mcp": ("mcp", "tool"),
    "approval": ("ask", "warning"),
    "error": ("error", "failed"),
    "token_usage": ("usage", "muted"),
}
_TITLE_STYLES = {"user_message": "bold", "agent_message": "", "command": "", "error": "failed"}


def kind_of(line: Line, trace: Trace | None, *, is_harmless: bool = False) -> Text:
    """Five cells that say what an event is and, for a command, how it ended."""
    if is_harmless:
        return Text("$ ·  ", "muted")
    if line.type == "command":
        glyph, style = GLYPHS[line.outcome]
        code = f" {line.exit_code}" if line.exit_code and 0 < line.exit_code < 10 else ""
        return Text.assemble(("$ ", "muted"), (f"{glyph}{code}".ljust(3), style))
    if line.type == "file":
        return Text("read ", "muted") if line.label == "read" else Text("edit ", "accent")
    if line.type == "user_message":
        return Text("user " if trace and trace.machine else "you  ", "user")
    name, style = _KINDS.get(line.type, ("·", "muted"))
    return Text(name.ljust(5), style)


def margin(catalogue: Catalogue, position: int) -> str:
    """The bracket that joins each failure to its fix."""
    starts, ends = catalogue.pair_starts, catalogue.pair_ends
    before = bisect_left(starts, position), bisect_left(ends, position)
    after = bisect_right(starts, position), bisect_right(ends, position)
    above, below = before[0] > before[1], after[0] > after[1]
    if before == after:
        return "│" if below else " "
    return "├" if above and below else "╭" if below else "╰"


def folded(catalogue: Catalogue, position: int, fold: Fold) -> Text:
    """What a fold holds. It never hides that something failed."""
    lines, failures = catalogue.lines, catalogue.failure_positions
    inside = failures[bisect_left(failures, position) : bisect_right(failures, fold.last)]
    is_turn = fold.kind == Level.TURNS
    failed = sum(is_turn or lines[at].agent == lines[position].agent for at in inside)
    edits = catalogue.codes.count(EDIT, position, fold.last + 1) * is_turn
    size = {
        Level.READS: f"reading, {fold.events:,} events",
        Level.AGENTS: f"sub-agent, {fold.events:,} events",
        Level.TURNS: f"{fold.events:,} events",
    }
    return Text.assemble(
        (f"✗{failed} " * bool(failed), "failed"),
        (f"{counted(edits, 'edit')} " * bool(edits), "accent"),
        (size[fold.kind], "muted"),
    )


def title_style(line: Line) -> str:
    return "" if line.added or line.removed else _TITLE_STYLES.get(line.type, "muted")


def finding(failure: Failure) -> Text | None:
    findings = {
        ("harmless", "muted"): failure.verdict == "harmless",
        ("your link" if failure.fix_event_id else "unlinked", "user"): failure.by_hand,
        ("fix reverted", "warning"): failure.reverted_by,
        ("! likely failed", "warning"): failure.kind == "hidden",
        (failure.kind, "warning"): failure.kind in ("correction", "instruction"),
    }
    return next((Text(*finding) for finding, applies in findings.items() if applies), None)


def remark(line: Line) -> Text:
    if line.outcome == "running":
        return Text("no result yet", "muted")
    if line.was_stopped_by_lesson:
        return Text("not run", "accent")
    if line.outcome in ("denied", "cancelled") or (
        line.outcome == "failed" and line.type != "command"
    ):
        return Text(line.outcome, GLYPHS[line.outcome][1])
    if line.added or line.removed:
        return Text.assemble((f"+{line.added}", "ok"), (f" -{line.removed}", "failed"))
    if line.type == "approval":
        return draw.flat(line.label, "muted")
    timed = line.type == "command" and line.duration_ms
    return Text(duration(line.duration_ms or 0) if timed else "", "muted")
