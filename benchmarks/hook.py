"""usage: python benchmarks/hook.py [ROUNDS]

Times the installed hook against `python -c "import json, sqlite3"`, turn about, with 60 and with
10,000 generated lessons in one project. The store is in its default place, in a scratch home.
Cited lessons are checked in a git repository of 2,000 files, where one script has been deleted.
Up to 1,000 of the lessons have a guard. Prints the ratio of the medians, by the clock and in CPU
time, and fails if the first is over its target.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from beacon_index.checkout.projects import project_at
from beacon_index.model import Content, Lesson
from beacon_tui.workspace import Places, Workspace

TARGET = 4
GUARD_TARGETS = {"call, no guard": 2, "call, a near miss": 2, "call, stopped": 3}
HOOK = [str(Path(sys.executable).with_name("beacon-tui")), "hook"]
YARDSTICK = [sys.executable, "-c", "import json, sqlite3"]
TOOLS = "pytest npm cargo docker make gradle alembic terraform eslint unittest".split()
TOPICS = """cache schema token queue fixture migration locale invoice webhook session bucket worker
    cursor ledger refund tenant upload export shipping coupon currency warehouse""".split()
COMMAND = "python3 -m unittest discover -s tests"
FRAMES = "".join(f'  File "/srv/{x}.py", line 9, in load\n    import {x}\n' for x in TOPICS[:10])
ERROR = f"Traceback (most recent call last):\n{FRAMES}RuntimeError: SHOP_ENV is not set"
KNOWN = [
    Content(
        title="Set SHOP_ENV=test to run the unit tests",
        body="Without it the run stops with `RuntimeError: SHOP_ENV is not set`.",
    ),
    Content(title="Round basket discounts to cents", applicability="when rounding discounts"),
    Content(title="Do not pass -A to cat", body="It has no such option.", guard="cat -A"),
    Content(title="Keep money in Decimal", kind="convention"),
    Content(
        title="Seed the database first",
        body="Run `make seed`, or it stops with `LookupError: no default basket`.",
        citations=["bin/seed", "app.py: BASKETS = 3", "make seed", "npm run build"],
    ),
    Content(
        title="Warm the prices first",
        body="Run `bin/warm`, or it stops with `OSError: the price list is cold`.",
        citations=["bin/warm"],
    ),
]
FILES = {
    "bin/seed": "make seed\n",
    "bin/warm": "make warm\n",
    "app.py": "BASKETS = 3\n",
    "Makefile": "seed:\n\ttrue\n",
    "apps/web/package.json": '{"scripts": {"build": "vite build"}}',
    **{f"src/part{n // 50}/file{n}.py": f"N = {n}\n" for n in range(2000)},
}


def ran(event, command=COMMAND, **fields):
    shell = {"tool_name": "Bash", "tool_input": {"command": command}}
    return {"hook_event_name": event, **shell, **fields}


def failed(error):
    return ran("PostToolUseFailure", error=f"Traceback (most recent call last):\n{FRAMES}{error}")


def typed(prompt):
    return {"hook_event_name": "UserPromptSubmit", "prompt": prompt}


# The harness, its payload, and whether a lesson is due.
CASES = {
    "session start": ("claude_code", {"hook_event_name": "SessionStart"}, True),
    "call, no guard": ("claude_code", ran("PreToolUse", "git status --short | head"), False),
    "call, a near miss": ("claude_code", ran("PreToolUse", "cat a.py && pytest -q cache"), False),
    "call, stopped": ("claude_code", ran("PreToolUse", "cd src && cat -A a.py | head"), True),
    "prompt, a lesson": ("claude_code", typed("Round the basket discounts to cents."), True),
    "prompt, none": ("claude_code", typed("Explain the queue and then draw a diagram."), False),
    "failure, a lesson": ("claude_code", ran("PostToolUseFailure", error=ERROR), True),
    "failure, none": ("claude_code", ran("PostToolUseFailure", error=f"{FRAMES}Killed"), False),
    "cited, whole": ("claude_code", failed("LookupError: no default basket"), True),
    "cited, stale": ("claude_code", failed("OSError: the price list is cold"), False),
    "Codex failure": ("codex_cli", ran("PostToolUse", tool_response=ERROR), True),
    "Codex reads a log": ("codex_cli", ran("PostToolUse", "cat log", tool_response=ERROR), False),
    "Codex success": ("codex_cli", ran("PostToolUse", tool_response="Ran 4 tests\n\nOK"), False),
}


def generated(count):
    pick = random.Random(0)
    for number in range(count):
        tool, (one, two, three) = pick.choice(TOOLS), pick.sample(TOPICS, 3)
        yield Content(
            title=f"Reset the {one} before {tool} touches the {two}",
            applicability=f"when {tool} fails on the {two}",
            body=f"Run `{tool} reset --{one}` first. Otherwise it stops with `Error: {two} "
            f"v{number}x has a stale {three}`, because the {one} outlives the {three} that the "
            "tests load. Deleting the folder by hand is not enough.",
            guard=f"{tool} {one} --{two}-{three}" * (number < 1000),
        )


def check_out(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for step in ("init", "add .", "commit -m Start", "rm bin/warm", "commit -m Delete"):
        subprocess.run([*git, *step.split()], cwd=folder, check=True, capture_output=True)


def fill(folder, count):
    project = project_at(str(folder))
    common = {"state": "approved", "project": project}
    lessons = [
        Lesson(id=f"c{n}", memory_id=f"memory_{n}", content=content, proposed=content, **common)
        for n, content in enumerate([*KNOWN, *generated(count - len(KNOWN))])
    ]
    with Workspace(Places.choose()) as workspace:
        workspace.lessons.record("approve", lessons, 1)


def timed(command, payload=""):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, used = time.perf_counter(), cpu()
    done = subprocess.run(command, input=payload.encode(), capture_output=True, check=True)
    return (time.perf_counter() - wall, cpu() - used), done.stdout


def medians(times):
    """The first round fills the caches."""
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def measure(count, rounds):
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        folder = Path(home, "shop")
        check_out(folder)
        fill(folder, count)
        hook, yardstick = defaultdict(list), defaultdict(list)
        for turn in range(rounds + 1):
            for name, (harness, payload, is_due) in CASES.items():
                yardstick[name].append(timed(YARDSTICK)[0])
                session = {"session_id": f"{name} {turn}", "cwd": str(folder)}
                took, reply = timed([*HOOK, harness], json.dumps(payload | session))
                assert bool(reply) == is_due, f"{name}: {reply}"
                hook[name].append(took)
        with Workspace(Places.choose()) as workspace:
            flagged = workspace.lessons.db.run("SELECT gone FROM checks").fetchall()
        assert flagged == [("bin/warm",)], flagged
    print(f"{count:,} lessons")
    for name in CASES:
        (wall, cpu), (base_wall, base_cpu) = medians(hook[name]), medians(yardstick[name])
        print(
            f"  {name:<18} {wall / base_wall:.1f}x ({wall * 1000:.0f} / {base_wall * 1000:.0f} ms)"
            f"   CPU {cpu / base_cpu:.1f}x ({cpu * 1000:.0f} / {base_cpu * 1000:.0f} ms)"
        )
        yield wall / base_wall / GUARD_TARGETS.get(name, TARGET)


if __name__ == "__main__":
    for variable in list(os.environ):
        if variable.startswith(("BEACON_TUI_", "XDG_", "PYTHONDONTWRITEBYTECODE")):
            del os.environ[variable]
    rounds = int(sys.argv[1]) if sys.argv[1:] else 20
    worst = max(ratio for count in (60, 10_000) for ratio in measure(count, rounds))
    sys.exit("Over a target." if worst > 1 else 0)
