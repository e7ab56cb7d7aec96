"""The commits, changed files and risky calls among a session's events."""

import re
from collections.abc import Iterable, Iterator

from beacon_index.model import CALL_TYPES, Event, one_line
from beacon_index.model.actions import Action
from beacon_tui.analysis.edits.changes import changed_paths
from beacon_tui.analysis.lenses.risks import gravest, may_have_run
from beacon_tui.analysis.shell.commits import commits_made
from beacon_tui.analysis.shell.writes import is_scratch

_AGENTS_OWN = re.compile(r"/\.(?:claude/(?:plans|projects)|gemini/tmp)/")


def find_actions(events: Iterable[Event], root: str) -> Iterator[Action]:
    """Each depends on its own event alone. `root` is the session's folder."""
    for event in events:
        if event.type not in CALL_TYPES or not may_have_run(event):
            continue
        for commit in commits_made([event]):
            yield Action(event.id, "commit", commit.sha, one_line(commit.subject))
        for path in changed_paths(event, root):
            if not (is_scratch(path) or _AGENTS_OWN.search(path)):
                yield Action(event.id, "file", path)
        if risk := gravest(event, root):
            yield Action(event.id, "risk", risk.name, one_line(risk.subject))
