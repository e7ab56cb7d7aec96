import json
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import SimpleQueue

import pytest

from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.scheduler import Job, JobProblems, Scheduler
from tests.cli.processes import PATIENCE, started
from tests.lessons.samples import approved

NOTES = Path(__file__).parent / "servers" / "notes.py"
WATCH, SERVE = ("sync", "--watch"), ("mcp", "serve")


@pytest.fixture
def notes(places, tmp_path):
    """The folder of a server destination that is turned on in the settings file."""
    folder = tmp_path / "notes"
    folder.mkdir()
    places.settings.parent.mkdir(parents=True, exist_ok=True)
    places.settings.write_text(
        f"""[[export.mcp]]
        name = "notes"
        command = {json.dumps([sys.executable, str(NOTES), str(folder)])}
        tool = "remember"
        arguments.note = {{ id = "{{id}}", title = "{{title}}" }}
        """
    )
    return folder


@contextmanager
def running(places, command):
    where = ["--home", places.home.path, "--data-dir", places.data, "--config", places.settings]
    with started(*where, *command) as process:
        if command == SERVE:
            print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
        assert process.stdout.readline()
        yield process


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    "commands", [[WATCH], [SERVE], [WATCH, SERVE, WATCH]], ids=["watch", "serve", "several"]
)
def test_an_approved_lesson_reaches_a_server_once(notes, places, workspace, commands):
    titles = ["Pin the toolchain", "Seed the database", "Format before committing"]
    with ExitStack() as stack:
        for command in commands:
            stack.enter_context(running(places, command))
        for title in titles:
            approved(Review(workspace), title)
        until(lambda: workspace.lessons.outbox.held("notes") == len(titles))
    calls = (notes / "calls.jsonl").read_text().splitlines()
    assert sorted(json.loads(call)["title"] for call in calls) == sorted(titles)


def test_watch_says_why_a_server_is_not_reached(notes, places, workspace):
    places.settings.write_text(places.settings.read_text().replace(sys.executable, "/no/python"))
    approved(Review(workspace), "Pin the toolchain")
    with running(places, WATCH) as watch:
        warning = watch.stderr.readline()
    assert warning.startswith("notes: ") and "/no/python" in warning


def test_a_failing_job_runs_again_and_each_problem_is_told_once(workspace):
    errors, news = ["No room", "No room", "No way"], SimpleQueue()

    class Failing(Job):
        title, seconds = "Failing", 0

        def run(self):
            raise OSError(errors.pop(0) if errors[1:] else errors[0])

    scheduler = Scheduler(workspace, news.put, [Failing])
    scheduler.start()
    told = [news.get(timeout=PATIENCE) for _ in range(2)]
    scheduler.stop()
    assert told == [JobProblems(Failing, ["No room"]), JobProblems(Failing, ["No way"])]
    assert news.empty()
