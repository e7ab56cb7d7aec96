"""The changes that connecting or disconnecting makes: worked out, shown, and only then written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from beacon_adapters.atomic import write_atomically
from beacon_adapters.harnesses.catalogue import Harness, harnesses
from beacon_adapters.harnesses.registrations.base import HOOKS, Foreign, Receipt, Registration
from beacon_adapters.textfiles import BOM, read_text, real, unified_diff
from beacon_index.model import UserError
from beacon_tui.delivery.connect.checks import check
from beacon_tui.delivery.connect.files import ConnectedFiles, explained
from beacon_tui.delivery.connect.launcher import launcher
from beacon_tui.redaction import Redactor
from beacon_tui.workspace import Places


@dataclass
class ConfigChange:
    """A change to one file. `before` and `after` are None where the file does not exist."""

    path: Path
    harnesses: list[Harness] = field(default_factory=list)
    registrations: list[Registration] = field(default_factory=list)
    before: str | None = None
    after: str | None = None
    error: str = ""
    left_alone: str = ""
    side_effects: list[str] = field(default_factory=list)
    written: bool = False

    @property
    def is_due(self) -> bool:
        return self.before != self.after and not self.error

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"

    @property
    def purpose(self) -> str:
        what = " and ".join(dict.fromkeys(one.what for one in self.registrations))
        return f"{what} for {', '.join(harness.label for harness in self.harnesses)}"

    @property
    def diff(self) -> str:
        """Redacted, since other servers' keys are often on the neighbouring lines."""
        diff = unified_diff(self.path, self.before, self.after, context=2)
        return diff and Redactor([]).text(f"{diff}\n")


class ConnectPlan:
    def __init__(self, places: Places, names: Sequence[str] = (), *, undo: bool = False) -> None:
        self.undo = undo
        self._places = places
        self._ledger = places.data / "connections.json"
        known = harnesses(places.home)
        named = {_named(name, known).name for name in names}
        self.harnesses = [
            one
            for one in known
            if (one.name in named if named else undo or one.is_installed(places.home))
        ]
        staying = [one for one in known if undo and one not in self.harnesses]
        still_used = {
            real(part.path): harness
            for harness in staying
            if check(harness, places).connected
            for part in harness.parts
            if part.is_shared
        }
        by_file: dict[Path, ConfigChange] = {}
        for harness in self.harnesses:
            for part in [*harness.parts, *(harness.unused if undo else ())]:
                for path in part.paths if undo else [part.path]:
                    change = by_file.setdefault(real(path), ConfigChange(path))
                    if harness not in change.harnesses:
                        change.harnesses.append(harness)
                    if part.registration not in change.registrations:
                        change.registrations.append(part.registration)
        self._hooks_kept = [
            f"{change.path} stays for {still_used[file].label}, so "
            f"{change.harnesses[0].label} still runs our hooks."
            for file, change in by_file.items()
            if file in still_used and change.registrations[0].what == HOOKS
        ]
        self.files = [change for file, change in by_file.items() if file not in still_used]
        ledger = ConnectedFiles.load(self._ledger)
        for change in self.files:
            self._plan_or_write(change, ledger, write=False)
            if undo:
                installed = [one for one in change.harnesses if one.is_installed(places.home)]
                change.harnesses = installed or change.harnesses

    @property
    def changes(self) -> list[ConfigChange]:
        return [change for change in self.files if change.is_due]

    @property
    def errors(self) -> list[str]:
        return [change.error for change in self.files if change.error]

    @property
    def notes(self) -> list[str]:
        to_do = [
            harness.after_hooks
            for change in self.changes
            for harness in change.harnesses
            if not self.undo and any(one.what == HOOKS for one in change.registrations)
        ]
        left_alone = (change.left_alone for change in self.files)
        return list(filter(None, [*left_alone, *self._hooks_kept, *to_do]))

    @property
    def side_effects(self) -> list[str]:
        """What the user should know before agreeing."""
        return [effect for change in self.changes for effect in change.side_effects]

    @property
    def why_idle(self) -> str:
        if self.errors:
            return "Nothing was changed."
        if self.undo:
            return "There is nothing to remove."
        if not self.harnesses:
            return "No harness was found; name one, as in `beacon-tui connect claude_code`."
        return f"Already connected: {', '.join(one.label for one in self.harnesses)}."

    @property
    def outcome(self) -> str:
        done = [one for change in self.files if change.written for one in change.harnesses]
        failed = [one for change in self.files if change.error for one in change.harnesses]
        labels = ", ".join(
            one.label + " (in part)" * (one in failed) for one in self.harnesses if one in done
        )
        if not labels:
            return "Nothing was changed."
        if self.undo:
            return f"Disconnected {labels}."
        return f"Connected {labels}. New sessions get your lessons."

    def apply(self) -> None:
        ledger = ConnectedFiles.load(self._ledger)
        for change in self.changes:
            # Worked out afresh: a running harness may have saved the file while the user read.
            self._plan_or_write(change, ledger, write=True)
        if self.undo:
            with explained(self._ledger):
                ledger.save(self._ledger)
            ledger.remove_empty_folders()

    def _plan_or_write(self, change: ConfigChange, ledger: ConnectedFiles, *, write: bool) -> None:
        file, home = real(change.path), self._places.home
        try:
            with explained(change.path):
                receipt = self._work_out(change, ledger.receipts.get(file))
            if change.is_due and home.environment is None and not file.is_relative_to(home.path):
                raise UserError(
                    f"{change.path} links to {file}, outside the home that --home names; "
                    "run this without --home to change it."
                )
            if write and change.is_due:
                self._write(change, file, ledger, receipt)
        except UserError as error:
            change.error = str(error)

    def _work_out(self, change: ConfigChange, earlier: Receipt | None) -> Receipt:
        change.before = change.after = before = read_text(change.path)
        text = original = (before or "").removeprefix(BOM)
        receipt = earlier.model_copy(deep=True) if earlier else Receipt()
        if not text.strip():
            receipt = Receipt(created=before is None, blank=text)
        for registration in change.registrations:
            try:
                if self.undo:
                    text = registration.remove(text, receipt)
                else:
                    text = registration.add(text, launcher(self._places), receipt)
            except Foreign as foreign:
                change.left_alone = f"{change.path} {foreign}, and that is left as it is."
        if text != original:
            change.side_effects = [
                effect
                for registration in change.registrations
                for effect in registration.side_effects(original, text)
            ]
            is_gone = not text and (receipt.created or earlier is None)
            mark = BOM * (before or "").startswith(BOM)
            change.after = None if is_gone else mark + (text or receipt.blank or "")
        return receipt

    def _write(
        self, change: ConfigChange, file: Path, ledger: ConnectedFiles, receipt: Receipt
    ) -> None:
        if not self.undo:
            with explained(change.path):
                ledger.make_room_for(file)
            # The receipt goes first, so that even after a crash the change can be undone.
            ledger.receipts[file] = receipt
            with explained(self._ledger):
                ledger.save(self._ledger)
        with explained(change.path):
            if change.after is None:
                file.unlink()
            else:
                write_atomically(file, change.after, mode=0o600)
        if self.undo:
            ledger.receipts.pop(file, None)
        change.written = True


def _named(name: str, known: list[Harness]) -> Harness:
    def key(words: str) -> str:
        return re.sub("[ _-]", "", words.lower())

    for harness in known:
        if key(name) in map(key, (harness.name, harness.label, harness.program)):
            return harness
    raise UserError(f"{name} is not a known harness; use {', '.join(h.name for h in known)}.")
