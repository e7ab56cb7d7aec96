"""Times importing and following sessions, each figure with its method. Linux only.

usage: python benchmarks/speed.py HOME YARDSTICK [--only STAGE...] [--data-dir DIR]
           [--release PYTHON] [--agentsview PROGRAM]

HOME is only read. YARDSTICK is a program that is given HOME and a database to write. The
workstation runs in a pseudo-terminal of 140x40, and a time ends when the awaited text is written
to it. Memory is proportional set size, summed over a process and its descendants.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from cold_import import Row, compare
from terminal import Session, terminal

from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.workspace import Places, Workspace

APPENDS = 3600
SHORT_SESSION, LONG_SESSION = 100_000, 200_000_000


class Bench:
    def __init__(self, given: argparse.Namespace, scratch: Path) -> None:
        self.home, self.data, self.scratch = given.home, given.data_dir or scratch / "data", scratch
        self.yardstick, self.release, self.peer = given.yardstick, given.release, given.agentsview

    def cold(self) -> Iterator[Row]:
        return compare(self.home, self.data, self.scratch, self.yardstick, self.release, self.peer)

    def first(self) -> Iterator[Row]:
        for name, python in (("", sys.executable), (", release", self.release)):
            if python:
                seconds = median(self._first_event(python) for _ in range(3))
                method = "launch to its first event; median of 3"
                yield f"Newest session, first import{name}", f"{seconds:.1f} s", method

    def append(self) -> Iterator[Row]:
        for kind in ("a session", "a fork", "a session that Beacon also logs"):
            short, long = (self._append(kind, size) for size in (SHORT_SESSION, LONG_SESSION))
            yield (
                f"One append to {kind}",
                f"{long:.0f} ms to 200 MB, {short:.0f} ms to 0.1 MB",
                "read, analysed and indexed; median of 9",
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

    def _append(self, kind: str, size: int) -> float:
        with tempfile.TemporaryDirectory(dir=self.scratch) as home:
            session = Session(Path(home), is_logged="Beacon" in kind)
            while not session.path.exists() or session.path.stat().st_size < size:
                names = (f"notes-{session.calls}-{n}.txt" for n in range(25))
                session.run(*(f"cat {name}" for name in names), output="a line\n" * 500)
            if "fork" in kind:
                session.fork()
            with Workspace(Places.choose(Path(home))) as workspace:
                ingestor, times = Ingestor(workspace), []
                ingestor.catch_up()
                for _ in range(9):
                    session.run("echo more")
                    began = time.perf_counter()
                    ingestor.catch_up()
                    times.append((time.perf_counter() - began) * 1000)
        return median(times)


STAGES = ("cold", "first", "append", "tail")


def program(home: Path, data: Path, python: str | Path = sys.executable) -> tuple[str | Path, ...]:
    return (python, "-P", "-m", "beacon_tui", "--home", home, "--data-dir", data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("yardstick")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--data-dir", type=Path, help="a new folder to keep the import in")
    parser.add_argument("--release", type=Path, help="the Python of an earlier installation")
    parser.add_argument("--agentsview", type=Path, help="the peer's program; needs `unshare`")
    given = parser.parse_args()
    if given.data_dir and given.data_dir.exists():
        parser.error("--data-dir is emptied before each round; name a folder that does not exist")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given, Path(folder))
        print("| Measure | Result | Method |\n|---|---|---|")
        for stage in given.only:
            for row in getattr(bench, stage)():
                print(f"| {' | '.join(row)} |", flush=True)
