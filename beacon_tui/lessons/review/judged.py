"""Which occurrences of a cause already have a verdict, however they were grouped at the time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from beacon_index.lessons.records import Subject
from beacon_index.model import Project
from beacon_index.text.symptoms import Symptom, symptom
from beacon_tui.analysis.causes.clues import first_release_keys
from beacon_tui.analysis.causes.grouping import Occurrence
from beacon_tui.analysis.causes.items import Item
from beacon_tui.workspace import Workspace


class Judged:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._ids: dict[Project, set[str]] = {}
        self._by_key: defaultdict[str, list[Subject]] = defaultdict(list)
        self._by_template: defaultdict[str, list[tuple[Symptom, Subject]]] = defaultdict(list)
        self._has_old_keys = False
        for subject in workspace.lessons.records.subjects():
            for key in subject.covers:
                self._by_key[key].append(subject)
            # The first release put unlike errors in one item, and drafted from the first.
            is_old = any(key.startswith("item_") for key in subject.covers)
            self._has_old_keys |= is_old
            for known in map(symptom, subject.errors[: 1 if is_old else None]):
                if known.is_particular and (is_old or subject.state == "approved"):
                    self._by_template[known.template].append((known, subject))

    def lessons(self, item: Item) -> list[Subject]:
        """Those that are about it, in any state, the live ones first."""
        found = {x.id: x for one in item.found for x in self.about(one, item)}
        return sorted(found.values(), key=lambda subject: (subject.state != "approved", subject.id))

    def still_open(self, item: Item) -> Item | None:
        """The part of the cause that no verdict has dealt with, if it is worth another look."""
        settled = [
            any(subject.state != "candidate" for subject in self.about(one, item))
            for one in item.found
        ]
        if not any(settled):
            return item
        seen = {one.failure.trace_id for one, done in zip(item.found, settled, strict=True) if done}
        if not (rest := [one for one in item.found if one.failure.trace_id not in seen]):
            return None
        left = replace(item, found=rest)
        is_elsewhere = all(item.known_traces[name].project.id != left.project.id for name in seen)
        return left if left.traces[1:] or is_elsewhere else None

    def old_keys(self, item: Item) -> set[str]:
        """The ids that its parts had in the first release."""
        ids = self._project_ids(item.project)
        return {key for failure in item.occurrences for key in first_release_keys(failure, ids)}

    def about(self, one: Occurrence, item: Item) -> Iterator[Subject]:
        if not (self._by_key or self._by_template):
            return
        failure, clues = one
        ids = self._project_ids(item.known_traces[failure.trace_id].project)
        found = [
            x for clue in clues if clue.key in item.keys for x in self._by_key.get(clue.key, ())
        ]
        shown = [symptom(line) for line in clues.values() if line]
        for seen in shown:
            found += [
                x for known, x in self._by_template.get(seen.template, ()) if known.covers(seen)
            ]
        for key in first_release_keys(failure, ids) if self._has_old_keys else ():
            for subject in self._by_key.get(key, ()):
                own = {*map(symptom, (*item.errors, failure.error))}
                if not subject.errors or symptom(subject.errors[0]) in own:
                    found.append(subject)
        yield from (subject for subject in found if subject.personal or subject.project_id in ids)

    def _project_ids(self, project: Project) -> set[str]:
        if project not in self._ids:
            self._ids[project] = self._workspace.lessons.project_map.ids_of(
                project.id, project.path or project.id
            )
        return self._ids[project]
