"""A first import by this checkout, beside the yardstick, an earlier release and agentsview."""

import os
import resource
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from terminal import resident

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
    cpu_seconds: float
    megabytes: float

    def against(self, base: "Cost") -> str:
        return (
            f"{self.seconds:.1f} s, {self.seconds / base.seconds:.2f} times the yardstick; "
            f"CPU {self.cpu_seconds:.1f} s, {self.cpu_seconds / base.cpu_seconds:.2f} times"
        )


def compare(
    home: Path, data: Path, scratch: Path, yardstick: str, release: Path | None, peer: Path | None
) -> Iterator[Row]:
    """`release` is the Python of another installation, and `peer` the `agentsview` program."""
    # Whichever program ran first would otherwise pay for reading the disk.
    sources = sum(len(path.read_bytes()) for path in home.rglob("*") if path.is_file())
    base = run(sys.executable, yardstick, home, scratch / "yardstick.db")
    (scratch / "yardstick.db").unlink()
    told = f"{base.seconds:.1f} s; CPU {base.cpu_seconds:.1f} s"
    yield "Yardstick", told, f"{sources / 1e6:,.0f} MB on {len(os.sched_getaffinity(0))} cores"
    for name, python, folder in (
        ("", Path(sys.executable), data),
        (", release", release, scratch / "release"),
    ):
        if python is None:
            continue
        # -P keeps the working directory, which may be this checkout, off the module path.
        command = (python, "-P", "-c", _METERED, scratch / "cpu")
        cost = run(*command, "--home", home, "--data-dir", folder, "sync")
        thread, process = (
            float(n) / cost.cpu_seconds for n in (scratch / "cpu").read_text().split()
        )
        yield f"Cold sync{name}", cost.against(base), "into an empty data directory"
        yield (
            f"Writer's share of the CPU{name}",
            f"{thread:.0%}; {process:.0%} for its whole process",
            "the main thread, start-up included; the process adds Tantivy's threads and unpickling",
        )
        yield f"Memory, cold import{name}", f"{cost.megabytes:.0f} MB", "the peak, every 0.2 s"
        yield f"Data directory{name}", f"{size(folder) / sources:.0%} of the sources", "file sizes"
    if peer:
        cost = _agentsview(peer, home, scratch / "agentsview")
        yield "Cold sync, agentsview", cost.against(base), "no daemon, and no network"
        share = size(scratch / "agentsview") / sources
        yield "Data directory, agentsview", f"{share:.0%} of the sources", "file sizes"


def _agentsview(program: Path, home: Path, scratch: Path) -> Cost:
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
