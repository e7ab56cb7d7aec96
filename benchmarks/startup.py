"""Times what reads a history: starting, the inbox, keys, search and statistics. Linux only.

usage: python benchmarks/startup.py HOME DATA [--release CHECKOUT DATA] [--lessons N] [--only ...]

DATA is a data directory into which `sync` has read HOME. Only a copy of it is changed. With
--release, the program in another checkout (with a `.venv`) is measured too, on its own import.
Screens run in a pseudo-terminal of 140x40, and a time ends when the awaited text is written to it.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from cold_import import Cost, run
from terminal import Session, terminal

ROUNDS = 5
YARDSTICK = (sys.executable, "-c", "import json, sqlite3")
EMPTY_APP = """
from textual.app import App
from textual.widgets import Label
class Empty(App):
    def compose(self):
        yield Label("ready")
Empty().run()
"""
# These run in the measured program's own interpreter, and use only what every version has.
OPENED = """
import json, sys, time
from pathlib import Path
from beacon_tui.workspace import Places, Workspace
home, data, settings = map(Path, sys.argv[1:4])
workspace = Workspace(Places.choose(home, data, None, settings))
"""
APPROVE = """
from hook import generated
from beacon_index.model import Lesson
now, have = workspace.clock(), workspace.lessons.count("approved")
common = {"state": "approved", "approved_at": now, "project": workspace.history.traces()[0].project}
lessons = [
    Lesson(id=f"c{n}", memory_id=f"memory_{n}", content=text, proposed=text, **common)
    for n, text in enumerate(generated(int(sys.argv[4])))
]
if lessons[have:]:
    workspace.lessons.record("approve", lessons[have:], now)
workspace.close()
"""
SEARCH = """
from search_speed import FILTERED, PLAIN, keystrokes, screenful
print(json.dumps(keystrokes(PLAIN + FILTERED, screenful(workspace.history, workspace.search))))
"""
# These two use this version's own names.
RECALL = """
from hook import COMMAND, ERROR
from beacon_tui.lessons.retrieval.serving import Asker, Serving
project = workspace.lessons.projects()[0]
serving, times = Serving(workspace, Asker(project, {project.id}, "")), []
for asked in (f"$ {COMMAND}\\n{ERROR}", "Reset the invoice cache before the pytest run.") * 20:
    began = time.perf_counter()
    serving.applying(asked)
    times.append((time.perf_counter() - began) * 1000)
print(json.dumps(times))
"""
REGROUP = """
from terminal import Session
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.lessons.review.queue import queue
session, times = Session(settings.parent / "other"), []
session.calls = 100
for _ in range(4):
    session.run("frob --turbo", output="frob: unknown flag: --turbo")
    Ingestor(workspace).catch_up()
    began = time.process_time()
    queue(workspace)
    times.append(time.process_time() - began)
print(json.dumps(times))
"""
Row = tuple[str, str]


class Bench:
    def __init__(self, checkout: Path, python: Path, home: Path, data: Path, scratch: Path) -> None:
        self._checkout, self._python, self._scratch = checkout, python, scratch
        self._places = home, shutil.copytree(data, scratch / "data"), scratch / "settings.toml"
        (scratch / "other").mkdir()
        self._places[2].write_text('[[machines]]\nlabel = "other"\nhome = "other"\n')
        options = zip(("--home", "--data-dir", "--config"), self._places, strict=True)
        self._app = (python, "-m", "beacon_tui", *(f"{name}={path}" for name, path in options))

    def approve(self, lessons: int) -> None:
        self._inside(APPROVE, str(lessons))

    def commands(self) -> Iterator[Row]:
        for arguments in (["sync"], ["inbox", "--json"]):
            command = (*self._app, *arguments)
            run(*command)
            pairs = [(run(*YARDSTICK), run(*command)) for _ in range(ROUNDS)]
            base, ours = (Cost.usual(list(costs)) for costs in zip(*pairs, strict=True))
            yield f"`{' '.join(arguments)}`, nothing new", ours.against(base)
        Session(self._scratch / "other").run("make", "make test")
        run(*self._app, "sync")
        yield "`sync`, first time with nothing new", run(*self._app, "sync").against(base)
        yield "`inbox --json`, after one more session", run(*command).against(base)

    def start(self) -> Iterator[Row]:
        started(self._app, "Evidence")
        empty = (self._python, "-c", EMPTY_APP)
        pairs = [(started(empty, "ready"), started(self._app, "Evidence")) for _ in range(ROUNDS)]
        base, ours = (Cost.usual(list(costs)) for costs in zip(*pairs, strict=True))
        yield "Warm start, to an empty Textual app", ours.against(base)

    def keys(self) -> Iterator[Row]:
        moves = []
        with terminal(*self._app) as shown:
            shown.time_until("Evidence")
            shown.until_idle()
            shown.time_until("Inspector · #", "2")
            for _ in range(5):
                shown.press("\r", "g")
                for _ in range(20):
                    if (taken := shown.time_until("Inspector · #", "j", patience=1)) >= 1000:
                        break  # The end of a short session.
                    moves.append(taken)
                    shown.read(0.03)
                shown.press("\x1b", "j")
            shown.press("4", "/", "error", "\x1b", "1")
            shown.until_idle()
            yield "Cursor move", spread(moves)
            yield "Memory, workstation", f"{shown.megabytes():.0f} MB"

    def search(self) -> Iterator[Row]:
        yield "Search as you type", spread(json.loads(self._inside(SEARCH)))

    def running(self) -> Iterator[Row]:
        recall = regroup = ""
        if self._python == Path(sys.executable):
            recall = spread(json.loads(self._inside(RECALL)))
            first, *later = json.loads(self._inside(REGROUP))
            regroup = f"{median(later):.2f} s of CPU; the first took {first:.2f} s"
        yield "Recall of an error or a task", recall
        yield "The inbox in a running process, after an append", regroup

    def stats(self) -> Iterator[Row]:
        costs = []
        for lessons in (300, 1000, 3000):
            self.approve(lessons)
            costs.append(f"{run(*self._app, 'memory', 'stats', '--all-projects').cpu:.1f}")
        yield "`memory stats`, 300, 1,000 and 3,000 lessons", f"{', '.join(costs)} s of CPU"

    def _inside(self, code: str, *more: str) -> bytes:
        environment = os.environ | {"PYTHONPATH": str(self._checkout / "benchmarks")}
        command = (self._python, "-c", OPENED + code, *self._places, *more)
        return subprocess.check_output(command, env=environment)


STAGES = ("commands", "start", "keys", "search", "running", "stats")


def started(command: tuple[str | Path, ...], text: str) -> Cost:
    began = time.perf_counter()
    with terminal(*command) as shown:
        shown.time_until(text)
        return Cost(time.perf_counter() - began, shown.cpu_seconds())


def spread(times: list[float]) -> str:
    return f"median {median(times):.0f} ms, p95 {quantiles(times, n=20)[-1]:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", type=Path, nargs=2)
    parser.add_argument("--lessons", type=int, default=60)
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    given = parser.parse_args()
    programs = [(Path(__file__).resolve().parents[1], Path(sys.executable), given.data.resolve())]
    if given.release:
        checkout, data = (path.resolve() for path in given.release)
        programs.append((checkout, checkout / ".venv/bin/python", data))
    home = given.home.resolve()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        # In a checkout, `python -m` would run that checkout's program.
        os.chdir(tempfile.mkdtemp(dir=folder))
        benches = [
            Bench(checkout, python, home, data, Path(tempfile.mkdtemp(dir=folder)))
            for checkout, python, data in programs
        ]
        for bench in benches:
            bench.approve(given.lessons)
        headings = ["Measure", "Result", "Release"][: len(benches) + 1]
        print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
        for stage in (stage for stage in STAGES if stage in given.only):
            for rows in zip(*(list(getattr(bench, stage)()) for bench in benches), strict=True):
                print(f"| {rows[0][0]} | {' | '.join(result for _, result in rows)} |", flush=True)


if __name__ == "__main__":
    main()
