"""Times opening and scrolling a trace of 100,000 events against one of 100.

usage: python benchmarks/timeline.py [EVENTS]

The workstation runs headless at 140x40. A time runs from the key until the screen that answers
it has been rendered, inspector included; the terminal's own drawing is left out. Each is
given by the clock and as the process's CPU time, which a busy machine disturbs less.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from textual.events import Key

from beacon_index.model import SECOND, parse_time, rfc3339
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.ui.app import Workstation
from beacon_tui.ui.screens.sessions.traces import TracesScreen
from beacon_tui.ui.widgets.timeline import Timeline
from beacon_tui.workspace import Places, Workspace

SIZE = (140, 40)
_START = parse_time("2026-01-05T09:00:00Z")
_TURN = 25
_OUTPUT = "\n".join(f"tests/test_cart.py::test_case_{n} PASSED  [{n}%]" for n in range(60))


class Took(NamedTuple):
    """Seconds."""

    clock: float
    cpu: float


def stopwatch() -> Callable[[], Took]:
    clock, cpu = time.perf_counter(), time.process_time()
    return lambda: Took(time.perf_counter() - clock, time.process_time() - cpu)


def percentile(times: list[Took], nth: int) -> Took:
    return Took(*(statistics.quantiles(one, n=100)[nth - 1] for one in zip(*times, strict=True)))


def write_session(home: Path, name: str, events: int) -> str:
    """A Claude Code session of prompts, replies, reads, edits and commands. Returns its id."""
    path = home / f".claude/projects/-srv-shop/{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for n in range(events):
            for part, (role, content) in enumerate(_messages(n, f"{name}-{n}")):
                record = {
                    "type": role,
                    "uuid": f"{name}-{n}-{part}",
                    "sessionId": name,
                    "cwd": "/srv/shop",
                    "timestamp": rfc3339(_START + (n * 2 + part) * SECOND),
                    "message": {"role": role, "content": content},
                }
                file.write(json.dumps(record) + "\n")
    return f"session:claude_code:{name}"


def _messages(n: int, call: str) -> Iterator[tuple[str, object]]:
    step, file = n % _TURN, f"/srv/shop/cart_{n % 40}.py"
    if step == 0:
        yield "user", f"Please look at problem {n}."
        return
    if step % 6 == 1:
        yield "assistant", [{"type": "text", "text": f"Step {n}:\n\n- read `{file}`\n- **test**"}]
        return
    failed = n % 1000 == 5
    tool, given, output = {
        0: ("Edit", {"file_path": file, "old_string": "a = 1", "new_string": f"a = {n}"}, "Done"),
        5: ("Bash", {"command": f"pytest -k case_{n // _TURN}"}, _OUTPUT),
    }.get(step % 6, ("Read", {"file_path": file}, "def total(cart):\n    return sum(cart)\n" * 8))
    yield "assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}]
    output = "Exit code 1\nKeyError: 'price'" if failed else output
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    yield "user", [result]


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.001)


async def painted(app: Workstation) -> None:
    """Waits until the screen has handled all that it was sent, and has been drawn."""
    done = asyncio.Event()
    app.screen.call_after_refresh(done.set)
    await done.wait()


async def open_trace(app: Workstation, trace_id: str) -> tuple[Took, Took]:
    """Seconds until the first rows are painted, and until the whole trace is."""
    screen = app.screen
    assert isinstance(screen, TracesScreen)
    timeline = screen.query_one(Timeline)
    elapsed = stopwatch()
    screen.go_to(trace_id, "")
    await until(lambda: timeline.loaded and timeline.loaded.trace.id == trace_id)
    await painted(app)
    first = elapsed()
    await until(lambda: timeline.loaded and timeline.loaded.is_whole)
    return first, elapsed()


async def cursor_times(app: Workstation, keys: list[str]) -> list[Took]:
    """Seconds for each key, each of which must move the cursor of the focused timeline."""
    timeline, times = app.screen.query_one(Timeline), []
    inspector = app.screen.query_one("#inspector")

    def have_moved(index: int, title: str | None) -> bool:
        return timeline.index != index and inspector.border_title != title

    for key in keys:
        await asyncio.sleep(0.03)
        before = (timeline.index, inspector.border_title)
        elapsed = stopwatch()
        app.post_message(Key(key, None))
        await until(partial(have_moved, *before))
        await painted(app)
        times.append(elapsed())
    return times


async def measure(workspace: Workspace, trace_ids: list[str]) -> list[dict[str, Took]]:
    """Each trace's figures. The first also pays for warming up."""
    app, figures = Workstation(workspace), []
    async with app.run_test(size=SIZE) as pilot:
        await until(lambda: app.state.overview.role != "importing")
        await pilot.press("2")
        await until(lambda: not app.state.is_loading)
        for trace_id in trace_ids:
            first, whole = await open_trace(app, trace_id)
            await until(lambda: not app.state.is_loading)
            steps = await cursor_times(app, (["down"] * 60 + ["up"] * 60) * 2)
            leaps = await cursor_times(app, ["end", "pageup", "home", "pagedown"] * 15)
            figures.append(
                {
                    "first paint": first,
                    "all loaded": whole,
                    "cursor, median": percentile(steps, 50),
                    "cursor, p95": percentile(steps, 95),
                    "page or end, p95": percentile(leaps, 95),
                }
            )
    return figures


def main(events: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        sizes = {"warm-up": 100, "small": 100, "large": events}
        trace_ids = [write_session(home, name, size) for name, size in sizes.items()]
        with Workspace(Places.choose(home)) as workspace:
            Ingestor(workspace).catch_up()
            _, small, large = asyncio.run(measure(workspace, trace_ids))
    for kind in Took._fields:
        print(f"{kind + ', events:':<18}{100:>9,}{events:>12,}   ratio")
        for name in small:
            base, took = getattr(small[name], kind), getattr(large[name], kind)
            print(f"{name:<18}{base * 1000:>6.0f} ms{took * 1000:>9.0f} ms{took / base:>8.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
