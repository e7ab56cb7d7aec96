"""Prints the speed table of docs/figures.md, each figure with its method. Linux only.

usage: python benchmarks/speed.py HOME YARDSTICK [--lessons N] [--only STAGE...] [--data-dir DIR]
           [--release PYTHON] [--agentsview PROGRAM]

HOME is only read. YARDSTICK is a program that is given HOME and a database to write. The
workstation runs in a pseudo-terminal of 140x40, and a time ends when the awaited text is written
to it. Memory is proportional set size, summed over a process and its descendants.
`--only cold` prints just the first import, beside those of an earlier release and agentsview.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median, quantiles

import search_speed
from cold_import import Row, compare, run
from hook import COMMAND, ERROR, generated
from terminal import Session, terminal

from beacon_index.model import Lesson
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.lessons.retrieval.serving import Asker, Serving
from beacon_tui.workspace import Places, Workspace

ROUNDS = 7
APPENDS = 3600
LONG_SESSION = 200_000_000
EMPTY_APP = """
from textual.app import App
from textual.widgets import Label
class Empty(App):
    def compose(self):
        yield Label("ready")
    def on_key(self, event):
        self.query_one(Label).update(f"got {event.key}")
Empty().run()
"""


class Bench:
    def __init__(self, given: argparse.Namespace, scratch: Path) -> None:
        self.home, self.data, self.scratch = given.home, given.data_dir or scratch / "data", scratch
        self.yardstick, self.lessons = given.yardstick, given.lessons
        self.release, self.peer = given.release, given.agentsview
        self.app = program(self.home, self.data)

    def cold(self) -> Iterator[Row]:
        return compare(self.home, self.data, self.scratch, self.yardstick, self.release, self.peer)

    def first(self) -> Iterator[Row]:
        for name, python in (("", sys.executable), (", release", self.release)):
            if python:
                seconds = median(self._first_event(python) for _ in range(3))
                method = "launch to its first event; median of 3"
                yield f"Newest session, first import{name}", f"{seconds:.1f} s", method

    def warm(self) -> Iterator[Row]:
        self._approve_lessons()
        again = median(run(*self.app, "sync").seconds for _ in range(ROUNDS))
        yield "Sync with nothing new", f"{again:.2f} s", f"median of {ROUNDS}"
        ours, empty = [], []
        for _ in range(ROUNDS):
            empty.append(started((sys.executable, "-c", EMPTY_APP), "ready"))
            ours.append(started(self.app, "Evidence · "))
        start, floor = median(ours), median(empty)
        yield (
            "Warm start",
            f"{start:.2f} s, {start / floor:.2f} times an empty Textual app's {floor:.2f} s",
            f"launch to the first item's evidence; median of {ROUNDS}, turn about",
        )

    def keys(self) -> Iterator[Row]:
        moves = []
        with terminal(*self.app) as shown:
            shown.time_until("indexed")
            shown.time_until("Inspector · #", "2")
            for _ in range(10):
                shown.press("\r", "g")
                for _ in range(20):
                    moves.append(shown.time_until("Inspector · #", "j", patience=3))
                    if moves[-1] >= 3000:  # The end of a short session.
                        moves.pop()
                        break
                    shown.read(0.1)
                shown.press("\x1b", "j")
            shown.press("4", "/", *"error", "\x1b", "1")
            held = shown.megabytes()
        with terminal(sys.executable, "-c", EMPTY_APP) as shown:
            shown.time_until("ready")
            floor = [shown.read(0.1) or shown.time_until(f"got {key}", key) for key in "jk" * 20]
        yield (
            "Cursor move",
            f"{spread(moves)}; an empty Textual app's median is {median(floor):.0f} ms",
            "key to redrawn inspector, in the ten newest sessions",
        )
        yield "Memory, workstation", f"{held:.0f} MB", "after those, the lessons and a search"

    def search(self) -> Iterator[Row]:
        with self._workspace() as workspace:
            answer = search_speed.screenful(workspace.history, workspace.search)
            typed = search_speed.keystrokes(search_speed.PLAIN + search_speed.FILTERED, answer)
            asked = (f"$ {COMMAND}\n{ERROR}", "Reset the invoice cache before the pytest run.") * 20
            project = workspace.lessons.projects()[0]
            serving = Serving(workspace, Asker(project, {project.id}, ""))
            times = [timed(serving.applying, question) for question in asked]
        yield "Search as you type", spread(typed), "query, hits and snippets for each keystroke"
        yield "Recall", spread(times), f"an error and a task, among {self.lessons:,} lessons"

    def append(self) -> Iterator[Row]:
        costs = []
        for name, length in (("short", 100_000), ("long", LONG_SESSION)):
            session = Session(self.scratch / name)
            while not session.path.exists() or session.path.stat().st_size < length:
                session.run(*(f"cat notes-{n}.txt" for n in range(25)), output="a line\n" * 500)
            with Workspace(Places.choose(self.scratch / name)) as workspace:
                ingestor, times = Ingestor(workspace), []
                ingestor.catch_up()
                for _ in range(20):
                    session.run("echo more")
                    times.append(timed(ingestor.catch_up))
            costs.append(median(times))
        yield (
            "One append",
            f"{costs[1]:.0f} ms to 200 MB, {costs[0]:.0f} ms to 0.1 MB",
            "read, analysed and indexed; median of 20",
        )

    def tail(self) -> Iterator[Row]:
        session, held = Session(self.scratch / "tail"), []
        session.run("echo first")
        with terminal(*program(self.scratch / "tail", self.scratch / "tail/data")) as shown:
            shown.time_until("indexed")
            shown.time_until("following", "3")
            for number in range(1, APPENDS + 1):
                session.run(f"echo line{number}x", output="a line\n" * 50)
                shown.time_until(f"line{number}x")
                if number % (APPENDS // 4) == 0:
                    held.append(f"{shown.megabytes():.0f}")
        yield (
            "Memory, tailing",
            f"{', '.join(held)} MB",
            f"at each quarter of {APPENDS:,} commands (an hour at one a second), without pauses",
        )

    def _first_event(self, python: str | Path) -> float:
        began, data = time.perf_counter(), Path(tempfile.mkdtemp(dir=self.scratch))
        with terminal(*program(self.home, data, python)) as shown:
            shown.time_until("Inbox")
            shown.time_until("Inspector · #", "2")
            return time.perf_counter() - began

    def _workspace(self) -> Workspace:
        return Workspace(Places.choose(self.home, self.data))

    def _approve_lessons(self) -> None:
        with self._workspace() as workspace:
            if workspace.lessons.count("approved"):
                return
            common = {"state": "approved", "project": workspace.history.traces()[0].project}
            lessons = [
                Lesson(id=f"c{n}", memory_id=f"memory_{n}", content=text, proposed=text, **common)
                for n, text in enumerate(generated(self.lessons))
            ]
            workspace.lessons.record("approve", lessons, workspace.clock())


STAGES = ("cold", "first", "warm", "keys", "search", "append", "tail")


def program(home: Path, data: Path, python: str | Path = sys.executable) -> tuple[str | Path, ...]:
    return (python, "-P", "-m", "beacon_tui", "--home", home, "--data-dir", data)


def started(command: tuple[str | Path, ...], text: str) -> float:
    began = time.perf_counter()
    with terminal(*command) as shown:
        shown.time_until(text)
        return time.perf_counter() - began


def timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - began) * 1000


def spread(times: list[float]) -> str:
    return f"median {median(times):.0f} ms, p95 {quantiles(times, n=20)[-1]:.0f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("yardstick")
    parser.add_argument("--lessons", type=int, default=60)
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--data-dir", type=Path, help="to keep the import, for stages after cold")
    parser.add_argument("--release", type=Path, help="the Python of an earlier installation")
    parser.add_argument("--agentsview", type=Path, help="the peer's program; needs `unshare`")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given, Path(folder))
        print("| Measure | Result | Method |\n|---|---|---|")
        for stage in given.only:
            for row in getattr(bench, stage)():
                print(f"| {' | '.join(row)} |", flush=True)
