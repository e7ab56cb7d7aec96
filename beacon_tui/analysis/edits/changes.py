"""What a session did to each file, as far as its record allows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from beacon_index.model import Event
from beacon_index.text import diffs
from beacon_tui.analysis.edits.netdiff import Hunk, NetDiff, patches, unified
from beacon_tui.analysis.shell.writes import Status, is_scratch, joined, relative, shell_writes

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("create", "A"), "created"),
    **dict.fromkeys(("delete", "D"), "deleted"),
}
_PATCH_REPORT = re.compile(r"^([AMD]) (\S.*)$", re.MULTILINE)
_NOT_RECORDED = "diff not recorded"


@dataclass(frozen=True)
class FileChange:
    path: str
    """Relative to the root if it is inside it, with forward slashes."""
    status: Status
    added: int | None
    removed: int | None
    """Lines in `diff`; None if no diff was recorded."""
    event_ids: tuple[str, ...]
    """The edits and commands that changed it, in order."""
    diff: str
    composed: bool
    """Whether `diff` is one net diff. If not, it is several, each following the one before."""
    notes: tuple[str, ...]
    """What the diff leaves out, in words for the user."""


class Edit(NamedTuple):
    """What one event did to one file."""

    path: str
    status: Status
    hunks: list[Hunk]
    by_shell: bool = False


def file_changes(events: Sequence[Event], root: str = "") -> list[FileChange]:
    """In the order that the files were first changed. `root` is the session's folder."""
    files: dict[str, _File] = {}
    read: set[str] = set()
    for event in events:
        if event.type == "file" and not event.is_edit and event.outcome == "ok":
            read.add(relative(joined(event.cwd or root, event.path), root))
        for edit in edits(event, root):
            gone = edit.by_shell and edit.status == "deleted"
            inside = [path for path in files if gone and path.startswith(f"{edit.path}/")]
            if edit.by_shell and is_scratch(edit.path) and edit.path not in files:
                paths = inside
            else:
                paths = inside or [edit.path]
            for path in paths:
                if path not in files:
                    files[path] = _File(existed=edit.status != "created" or path in read)
                files[path].take(event, edit)
    return [file.change(path) for path, file in files.items()]


def edits(event: Event, root: str = "") -> list[Edit]:
    """Nothing for a call that failed, was denied or was cancelled."""
    found: list[Edit] = []
    if event.outcome in ("denied", "cancelled"):
        return found
    worked = event.outcome != "failed"
    if event.is_edit and worked:
        found += _patched(event)
    elif event.type == "command":
        if worked and re.search(r"\bapply_patch\b.*\s\*\*\* Begin Patch", event.command):
            patch = event.command.partition("*** End Patch")[0]
            found += _patched(event.model_copy(update=diffs.apply_patch(patch)))
        writes = (write for write in shell_writes(event.command) if worked or write.first)
        found += (Edit(write.path, write.status, [], by_shell=True) for write in writes)
    folder = joined(root, event.cwd) if event.cwd else root
    return [edit._replace(path=relative(joined(folder, edit.path), root)) for edit in found]


def changed_paths(event: Event, root: str = "") -> list[str]:
    """The paths of `edits`. A diff of one file is not parsed, which is most of their cost."""
    if event.is_edit and event.path and event.diff.count("\n+++ ") <= 1:
        event = event.model_copy(update={"diff": ""})
    return list(dict.fromkeys(edit.path for edit in edits(event, root)))


def _patched(event: Event) -> Iterator[Edit]:
    files = patches(event.diff)
    # A patch's own report is the only word on which of its later files were added or deleted.
    reported = event.output.partition("Updated the following files:")[2]
    statuses = {name.strip(): mark for mark, name in _PATCH_REPORT.findall(reported)}
    if event.path and len(files) <= 1 and len(statuses) <= 1:
        hunks = files[0].hunks if files else []
        yield Edit(event.path, _status(event.operation, hunks), hunks)
        return
    for old, new, hunks in files:
        path = old if new == "/dev/null" else new
        if old.startswith("a/") or new.startswith("b/"):
            path = path[2:] if old != new else path
        name = next((name for name in statuses if _same(name, path)), "")
        mark = statuses.pop(name, event.operation if _same(path, event.path) else "")
        mark = "A" if old == "/dev/null" else "D" if new == "/dev/null" else mark
        yield Edit(path, _status(mark, hunks), hunks)
    yield from (Edit(name, _status(mark, []), []) for name, mark in statuses.items())


def _same(one: str, other: str) -> bool:
    one, other = (f"/{joined('', path).lstrip('/')}" for path in (one, other))
    return one.endswith(other) or other.endswith(one)


def _status(operation: str, hunks: list[Hunk]) -> Status:
    status = _STATUSES.get(operation, "modified")
    overwrote = status == "created" and any(hunk.marked(" -") for hunk in hunks)
    return "modified" if overwrote else status


@dataclass
class _File:
    existed: bool
    exists: bool = True
    stages: list[NetDiff] = field(default_factory=list)
    event_ids: dict[str, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)

    def take(self, event: Event, edit: Edit) -> None:
        self.event_ids[event.id] = None
        self.exists = edit.status != "deleted"
        if event.outcome in ("unknown", "running") and not edit.by_shell:
            self.notes["whether an edit succeeded was not recorded"] = None
        if edit.hunks and event.truncated:
            self.notes["a diff was cut short"] = None
        if not self.exists and not self.existed:
            self.stages = [NetDiff()]
            self.notes = {"created and deleted again": None}
        elif not edit.hunks:
            how = "changed by a shell command: " if edit.by_shell else ""
            self.notes[how + _NOT_RECORDED] = None
        else:
            self.notes.pop("created and deleted again", None)
            self._compose(edit)

    def _compose(self, edit: Edit) -> None:
        self.stages = self.stages or [NetDiff()]
        hunk, *others = edit.hunks
        only_adds = not others and not hunk.marked(" -")
        if only_adds and (edit.status == "created" or hunk.old_start == 0):
            if not self.stages[-1].rewrite(hunk.marked("+")):
                self.stages.append(NetDiff())
                self.stages[-1].rewrite(hunk.marked("+"))
            if self.existed:
                self.notes["written whole: what it held before was not recorded"] = None
            return
        left = edit.hunks
        while left := self.stages[-1].apply(left):
            self.stages.append(NetDiff())

    def change(self, path: str) -> FileChange:
        stages = [stage.hunks() for stage in self.stages]
        hunks = [hunk for stage in stages for hunk in stage]
        notes = list(self.notes)
        if len(stages) > 1:
            notes.append(f"the edits do not join up: shown as {len(stages)} diffs, in order")
        elif stages and not hunks and not notes:
            notes.append("changed and changed back")
        return FileChange(
            path=path,
            status="deleted" if not self.exists else "modified" if self.existed else "created",
            added=sum(len(hunk.marked("+")) for hunk in hunks) if stages else None,
            removed=sum(len(hunk.marked("-")) for hunk in hunks) if stages else None,
            event_ids=tuple(self.event_ids),
            diff="".join(unified(path, stage) for stage in stages),
            composed=len(stages) <= 1,
            notes=tuple(notes),
        )
