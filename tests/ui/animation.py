"""The README's picture: the loop, played on the demo. `make picture` writes it.

The stop is the real hook's answer to a call, recorded as Claude Code would record it.
"""

import asyncio
import json
import os
import re
import sys
import time
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from beacon_index.model import SECOND, rfc3339
from beacon_tui.demo import write_demo
from beacon_tui.hook.answer import answer
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.hook.payloads import shell
from tests.ui.driver import NOW, workstation

SIZE = (112, 31)
SECONDS_EACH = 4
PROJECT, MISTAKE = "/demo/parcel-api", "alembic upgrade head"


async def play(places):
    """Each frame, with its caption."""
    write_demo(places.home.path, NOW - 600 * SECOND)
    with Workspace(places, clock=lambda: NOW) as workspace:
        async with workstation(workspace, SIZE, notifications=False) as user:
            await user.press("2", "j", "n")
            yield "1. An agent fails, and finds the fix", await user.photograph()
            await user.press("1")
            yield "2. The mistake recurs, so it reaches your inbox", await user.photograph()
            await user.press("a", "4")
            yield "3. One key approves the lesson and its guard", await user.photograph()
            next_session(places)
            await user.press("3")
            await user.sees("stopped by a lesson", "PARCEL_PROFILE=dev")
            await user.press("enter", "g", "j")
            yield "4. The next agent is stopped before it repeats it", await user.photograph()


def next_session(places):
    replies = []
    call = shell("PreToolUse", "Bash", MISTAKE, session_id="next", cwd=PROJECT, tool_use_id="a")
    answer("claude_code", json.dumps(call), None, places.data, replies.append)
    reason = json.loads(replies[0])["hookSpecificOutput"]["permissionDecisionReason"]
    records = [
        r.claude(0, "user", "Add a weight column to parcels, and migrate."),
        r.claude_call(1, "a", "Bash", {"command": MISTAKE}),
        r.claude_result(2, "a", reason, error=True),
        r.claude_call(3, "b", "Bash", {"command": f"PARCEL_PROFILE=dev {MISTAKE}"}),
        r.claude_result(4, "b", "Running upgrade 9a04 -> 51bd, add weight"),
        r.claude(5, "assistant", [{"type": "text", "text": "The column is there."}]),
    ]
    for at, record in enumerate(records):
        record.update(sessionId="next", cwd=PROJECT, timestamp=rfc3339(NOW + (at - 6) * SECOND))
    r.append(r.claude_file(places.home.path, "next"), *records)


def animated(frames):
    """One SVG that shows each frame in turn. Where it cannot play, it shows the last."""
    layers = []
    for number, (caption, svg) in enumerate(frames):
        svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
        svg = svg.replace("terminal-", f"f{number}-")
        svg = svg.replace(">beacon-tui</text>", f">{escape(caption)}</text>", 1)
        delay = (number - len(frames)) * SECONDS_EACH
        layers.append(f'<g class="frame" style="animation-delay: {delay}s">{svg}</g>')
    box = re.search(r'viewBox="[^"]+"', frames[0][1])[0]
    style = (
        f".frame {{ animation: turn {SECONDS_EACH * len(frames)}s step-end infinite }}"
        f"@keyframes turn {{ 0% {{ opacity: 1 }} {100 / len(frames):g}%, 100% {{ opacity: 0 }} }}"
    )
    body = "\n".join([f"<style>{style}</style>", *layers])
    return f'<svg {box} xmlns="http://www.w3.org/2000/svg">\n{body}\n</svg>\n'


async def main(target):
    with TemporaryDirectory() as folder:
        os.environ.pop("NO_COLOR", None)
        os.environ.update(HOME=folder, TZ="UTC")
        time.tzset()
        places = Places.choose(home=Path(folder), data=Path(folder, "data"))
        target.write_text(animated([frame async for frame in play(places)]), "utf-8")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
