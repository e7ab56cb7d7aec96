"""Times the live view in a real terminal: a line to the screen, keys in a burst, and idle CPU.

usage: python benchmarks/live.py [HOME] [--events N]

HOME is copied, to be the history beside the watched session, which starts with N events. The
yardsticks are `tail -F` in the same kind of terminal, and the same key with nothing arriving.
Linux only.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from terminal import Session, Terminal, terminal

LINES = 40
BURST = 10_000
IDLE_SECONDS = 20
# The watcher slows down this long after the last change.
SETTLE_SECONDS = 32


def line_latencies(shown: Terminal, session: Session, name: str) -> list[float]:
    pauses, times = random.Random(1), []
    for number in range(LINES):
        shown.read(pauses.uniform(0.2, 0.6))
        session.run(f"echo {name}{number}x")
        times.append(shown.time_until(f"{name}{number}x"))
    return times


def key_latencies(shown: Terminal, until: str) -> list[float]:
    """Switches the inspector to the raw record and back, until the text has shown."""
    times: list[float] = []
    has_shown = not until
    while len(times) < 10 or not has_shown:
        for title in ("raw record", "command · ok"):
            times.append(shown.time_until(title, "w"))
            shown.read(0.1)
            has_shown |= shown.has_shown(until)
    return times


def spread(times: list[float]) -> str:
    high = quantiles(times, n=20, method="inclusive")[-1]
    return f"median {median(times):.1f} ms, 95% {high:.0f} ms, worst {max(times):.0f} ms"


def main(history: Path | None, events: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        if history:
            shutil.copytree(history, home, copy_function=shutil.copyfile)
        session = Session(home)
        session.run("echo first")
        with terminal("tail", "-F", session.path) as shown:
            floor = line_latencies(shown, session, "tail")
        session.run(*(f"echo earlier {n}" for n in range(events)), "echo ready")
        app = (sys.executable, "-m", "beacon_tui", "--home", home, "--data-dir", f"{scratch}/data")
        subprocess.run([*app, "sync"], check=True, capture_output=True)
        with terminal(*app) as shown:
            shown.time_until("indexed")
            shown.time_until("following", "3")
            before = shown.cpu_seconds()
            lines = line_latencies(shown, session, "live")
            work = (shown.cpu_seconds() - before) / LINES * 1000
            print(f"tail -F, line to screen   {spread(floor)}")
            print(f"live view, line to screen {spread(lines)}")
            print(f"                          {median(lines) / median(floor):.0f} times tail -F")
            print(f"                          {work:.0f} ms of CPU for each, indexing included")
            calm = key_latencies(shown, "")
            print(f"key, nothing arriving     {spread(calm)}")
            print(f"                          a line takes {median(lines) / median(calm):.1f} keys")
            session.run(*(f"echo burst {n}" for n in range(BURST - 1)), "echo burstended")
            began = time.perf_counter()
            busy = key_latencies(shown, "burstended")
            print(f"key, during the burst     {spread(busy)}")
            print(f"                          {median(busy) / median(calm):.1f} times the calm key")
            print(f"{BURST:,} events shown in    {time.perf_counter() - began:.1f} s")
            shown.read(SETTLE_SECONDS)
            before = shown.cpu_seconds()
            shown.read(IDLE_SECONDS)
            share = (shown.cpu_seconds() - before) / IDLE_SECONDS
            print(f"idle                      {share:.2%} of one core")
            session.run("echo wakeful")
            print(f"first line after idling   {shown.time_until('wakeful'):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("home", type=Path, nargs="?")
    parser.add_argument("--events", type=int, default=500)
    arguments = parser.parse_args()
    main(arguments.home, arguments.events)
