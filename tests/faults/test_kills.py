import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import pytest

from beacon_tui.ingest import ingestor, workers
from beacon_tui.ingest.ingestor import Ingestor
from tests import records as r
from tests.cli.processes import PATIENCE
from tests.ingest.helpers import session

TRIALS = Path(__file__).parents[2] / "trials/faults"


@pytest.mark.skipif(os.name != "posix", reason="the trial forks")
def test_a_kill_in_each_kind_of_work(tmp_path):
    command = [sys.executable, TRIALS, "kill", "--count", "5"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=4 * PATIENCE
    )
    assert result.stdout.startswith("5 kills"), result.stderr


def test_an_import_outlives_its_workers(home, workspace, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(ingestor, "_COMMIT_SECONDS", 0)
    start = workers.Readers.start

    def start_and_kill(readers, task):
        start(readers, task)
        for worker in multiprocessing.active_children():
            worker.kill()

    monkeypatch.setattr(workers.Readers, "start", start_and_kill)
    trace = session(home, "long", 1, "one", "two", "three")
    assert Ingestor(workspace, batch_bytes=1).catch_up()
    assert r.said(workspace.history, trace) == ["one", "two", "three"]
