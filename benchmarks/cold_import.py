"""A first import by this checkout, beside the yardstick, an earlier release and agentsview."""

import os
import resource
import select
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

from terminal import resident

ROUNDS = 3
Row = tuple[str, str, str]
# Runs the command line, and writes the CPU time of its main thread and of its whole process.
_METERED = """
import atexit, runpy, sys, time
report = sys.argv.pop(1)
atexit.register(lambda: open(report, "w").write(f"{time.thread_time()} {time.process_time()}"))
runpy.run_module("beacon_tui", run_name="__main__", alter_sys=True)
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float = 0

    @classmethod
    def usual(cls, costs: list["Cost"]) -> "Cost":
        return cls(*map(median, zip(*costs, strict=True)))

    def against(self, base: "Cost") -> str:
        ratios = f"{self.seconds / base.seconds:.1f} times ({self.cpu / base.cpu:.1f} in CPU)"
        return f"{self.seconds:.2f} s, {ratios}"


def compare(
    home: Path, data: Path, scratch: Path, yardstick: str, release: Path | None, peer: Path | None
) -> Iterator[Row]:
    """`release` is the Python of another installation, and `peer` the `agentsview` program."""
    # Whichever program ran first would otherwise pay for reading the disk.
    sources = sum(len(path.read_bytes()) for path in home.rglob("*") if path.is_file())
    ours = {"": (Path(sys.executable), data), ", release": (release, scratch / "release")}
    folders = {name: folder for name, (python, folder) in ours.items() if python}
    costs, shares = defaultdict[str, list[Cost]](list), {}
    # Turn about, since a shared machine's speed drifts.
    for _ in range(ROUNDS):
        costs["yardstick"].append(run(sys.executable, yardstick, home, scratch / "yardstick.db"))
        for name, folder in folders.items():
            shutil.rmtree(folder, ignore_errors=True)
            # -P keeps the working directory, which may be this checkout, off the module path.
            command = (ours[name][0], "-P", "-c", _METERED, scratch / "cpu")
            costs[name].append(cost := run(*command, "--home", home, "--data-dir", folder, "sync"))
            shares[name] = [float(n) / cost.cpu for n in (scratch / "cpu").read_text().split()]
        if peer:
            costs[", agentsview"].append(_agentsview(peer, home, scratch / "agentsview"))
    base = Cost.usual(costs.pop("yardstick"))
    told = f"{base.seconds:.1f} s; CPU {base.cpu:.1f} s"
    yield "Yardstick", told, f"{sources / 1e6:,.0f} MB on {len(os.sched_getaffinity(0))} cores"
    for name, cost in zip(costs, map(Cost.usual, costs.values()), strict=True):
        yield f"Cold sync{name}", cost.against(base), f"median of {ROUNDS}, turn about"
        if name in shares:
            yield (
                f"Writer's share of the CPU{name}",
                "{:.0%}; {:.0%} for its whole process".format(*shares[name]),
                "the main thread with its start-up; the process adds Tantivy's threads",
            )
        yield f"Memory, cold import{name}", f"{cost.megabytes:.0f} MB", "the peak, every 0.2 s"
        share = size(folders.get(name, scratch / "agentsview")) / sources
        yield f"Data directory{name}", f"{share:.0%} of the sources", "file sizes"


def _agentsview(program: Path, home: Path, scratch: Path) -> Cost:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    home = home.absolute()
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(scratch),
        "CLAUDE_PROJECTS_DIR": str(home / ".claude/projects"),
        "CODEX_SESSIONS_DIR": str(home / ".codex/sessions"),
        "GEMINI_DIR": str(home / ".gemini"),
        "AGENTSVIEW_NO_DAEMON": "1",
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    }
    # A network namespace of its own has nothing but loopback.
    return run("unshare", "--map-root-user", "--net", program, "sync", environment=environment)


def run(*command: str | Path, environment: Mapping[str, str] | None = None) -> Cost:
    """CPU time and memory include the command's child processes."""
    began, used, peak = time.perf_counter(), _children_cpu(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.2)[0]:
            peak = max(peak, resident(process.pid))
        os.close(ended)
    if process.returncode:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - began, _children_cpu() - used, peak)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
