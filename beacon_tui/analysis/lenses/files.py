from beacon_index.model.events import CALL_TYPES
from beacon_index.model.text import counted
from beacon_tui.analysis.edits.changes import FileChange, file_changes
from beacon_tui.analysis.lenses.shape import Lens, LensInput, Row, Section, count


def files(session: LensInput) -> Lens:
    changes = file_changes(session.events, session.trace.cwd)
    recorded = bool(session.native_harness) or any(e.type in CALL_TYPES for e in session.events)
    diffed = [change for change in changes if change.added is not None]
    has_lines = bool(diffed) or (recorded and not changes)
    totals = {
        "files": count(len(changes), recorded),
        "lines_added": count(sum(change.added or 0 for change in diffed), has_lines),
        "lines_removed": count(sum(change.removed or 0 for change in diffed), has_lines),
    }
    notes = []
    if missing := len(changes) - len(diffed):
        notes.append(f"The line counts leave out {counted(missing, 'file')} with no recorded diff.")
    rows = [_row(change) for change in sorted(changes, key=lambda change: change.path)]
    section = Section("files", "Files", rows, "status", ("added", "removed"), recorded=recorded)
    return Lens(totals, list(totals), [section], notes)


def _row(change: FileChange) -> Row:
    values = {
        "path": change.path,
        "status": change.status,
        "added": change.added,
        "removed": change.removed,
        "composed": change.composed,
    }
    return Row(change.path, change.event_ids, values, change.notes, change.diff)
