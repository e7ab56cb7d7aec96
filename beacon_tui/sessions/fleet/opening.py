"""A teammate's session in a temporary history, where every view and command can read it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from beacon_adapters.sources.exported import export_lines
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.sessions.fleet.index import TeammateSession
from beacon_tui.workspace import Places, Workspace


@contextmanager
def teammate_workspace(places: Places, session: TeammateSession) -> Iterator[Workspace]:
    """It has the user's usual lessons, so that one can be drafted. Nothing else is kept."""
    trace = session.trace.model_copy(update={"parent_id": ""})
    with tempfile.TemporaryDirectory(prefix="beacon-tui-") as name:
        scratch, file = Path(name, "history"), Path(name, "session.jsonl").resolve()
        scratch.mkdir()
        with file.open("w", encoding="utf-8") as lines:
            lines.writelines(f"{line}\n" for line in export_lines(trace, session.events, {}))
        opened = replace(places, opened=(file,), scratch=scratch, teammate=trace.machine)
        with Workspace(opened) as workspace:
            Ingestor(workspace).catch_up()
            yield workspace
