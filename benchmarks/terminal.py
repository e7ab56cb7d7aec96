"""A real terminal to time a program in, and a session to write while it watches. Linux only."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

PATIENCE = 120


class Terminal:
    def __init__(self, screen: int, pid: int) -> None:
        self._screen, self._pid, self._seen = screen, pid, b""

    def read(self, seconds: float, until: str = "") -> bool:
        """Take output for that long, or until the text is painted."""
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([self._screen], [], [], left)[0]:
                self._seen += os.read(self._screen, 1 << 16)
            if until and until.encode() in self._seen:
                return True
        return False

    def has_shown(self, text: str) -> bool:
        return text.encode() in self._seen

    def time_until(self, text: str, keys: str = "", patience: float = 0) -> float:
        """In milliseconds. Without `patience`, in seconds, it is an error if it never shows."""
        began, self._seen = time.perf_counter(), b""
        os.write(self._screen, keys.encode())
        if not self.read(patience or PATIENCE, text) and not patience:
            sys.exit(f"{text!r} never showed; the output ended {self._seen[-600:]!r}")
        return (time.perf_counter() - began) * 1000

    def press(self, *keys: str) -> None:
        for key in keys:
            os.write(self._screen, key.encode())
            self.read(0.6)

    def until_idle(self) -> None:
        """Wait for the background work to end."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.05:
            before = now
            self.read(0.5)

    def megabytes(self) -> float:
        return resident(self._pid)

    def cpu_seconds(self) -> float:
        stats = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()
        return (int(stats[11]) + int(stats[12])) / os.sysconf("SC_CLK_TCK")


def resident(pid: int) -> float:
    """Megabytes held by a process and its descendants, with shared pages counted once."""
    try:
        held = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for task in tasks for child in task.read_text().split()]
    except OSError:
        return 0
    return (int(held[1]) / 1000 if held else 0) + sum(map(resident, children))


@contextmanager
def terminal(*command: str | Path) -> Iterator[Terminal]:
    screen, tty = pty.openpty()
    fcntl.ioctl(tty, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "140", "LINES": "40"}
    with subprocess.Popen(
        command, stdin=tty, stdout=tty, stderr=tty, env=environment, start_new_session=True
    ) as process:
        try:
            yield Terminal(screen, process.pid)
        finally:
            process.kill()
            os.close(screen)
            os.close(tty)


class Session:
    """A Claude Code session that is being written."""

    def __init__(self, home: Path, *, is_logged: bool = False) -> None:
        """With `is_logged`, Beacon's hooks report each command too."""
        self._name, self.calls = "bench", 0
        self.path = home / ".claude/projects/-srv-bench/bench.jsonl"
        self._log = home / ".beacon/endpoint/logs/runtime.jsonl" if is_logged else None
        for path in filter(None, (self.path, self._log)):
            path.parent.mkdir(parents=True, exist_ok=True)

    def run(self, *commands: str, output: str = "done") -> None:
        lines, logged = [], []
        for command in commands:
            call, self.calls = f"call-{self.calls}", self.calls + 1
            use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
            result = {"type": "tool_result", "tool_use_id": call, "content": output}
            lines += [self._record("assistant", call, use), self._record("user", call, result)]
            logged.append(self._report(command))
        for path, records in ((self.path, lines), (self._log, logged)):
            if path:
                with path.open("a") as file:
                    file.writelines(json.dumps(record) + "\n" for record in records)

    def fork(self) -> None:
        """Go on in a copy, under another id."""
        copied = self.path.read_text().replace(f'"{self._name}"', '"forked"')
        self._name, self.path = "forked", self.path.with_stem("forked")
        self.path.write_text(copied)

    def _record(self, role: str, call: str, block: object) -> object:
        return {
            "type": role,
            "uuid": f"{role}-{call}",
            "sessionId": self._name,
            "timestamp": datetime.now(UTC).isoformat(),
            "cwd": "/srv/bench",
            "message": {"role": role, "content": [block]},
        }

    def _report(self, command: str) -> object:
        return {
            "timestamp": datetime.now(UTC).isoformat(),
            "event": {"action": "command.executed"},
            "harness": {"name": "claude_code", "collection_method": "hook"},
            "session": {"id": self._name, "working_directory": "/srv/bench"},
            "command": {"command": command},
        }
