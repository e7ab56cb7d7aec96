#!/usr/bin/env python3
"""Does a lesson approved from a Claude Code session reach real harnesses, after only `connect`?

Runs each harness against record-harness's scripted model, in its throw-away root, and looks for
the lesson in the model requests. Needs root, and the Python version of /usr/bin/python3.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAM = ".local/bin/beacon-tui"
LESSON = "Set SHOP_ENV=test before running the shop's tests"
FAILING = {"shell": "python3 -m unittest discover -s tests"}
ASKING = {"mcp": "get_memory_context", "args": {"task": "run the shop's tests with unittest"}}
TRIALS = {
    "claude:mcp": ASKING,
    "claude:hook": FAILING,
    "codex:mcp": ASKING,
    "opencode:mcp": ASKING,
    "gemini:mcp": ASKING,
    "gemini:hook": FAILING,
}


def install(home):
    site = home / f".local/lib/python3.{sys.version_info.minor}/site-packages"
    again = ["--no-deps", "--upgrade"] if site.exists() else []
    pip = [sys.executable, "-m", "pip", "install", "-q", "-c", HERE.parent / "constraints.txt"]
    subprocess.run([*pip, *again, "--target", site, HERE.parent], check=True)
    program = home / PROGRAM
    program.parent.mkdir(exist_ok=True)
    # pip's own script names an interpreter that the throw-away root does not have.
    program.write_text("#!/usr/bin/python3\nfrom beacon_tui.__main__ import main\nmain()\n")
    program.chmod(0o755)
    shutil.copy(HERE / "connected.py", home)


class Bench:
    def __init__(self, options):
        self.work, self.home = options.work, options.work / "home"
        self._isolate = [options.record / "isolate.sh", options.work, options.npm, options.node]
        self._story = json.loads((options.record / "story-shop.json").read_text())

    def run(self, *command):
        done = subprocess.run([*self._isolate, *command], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)}: {done.stdout}{done.stderr}")
        return done.stdout

    def play(self, driver, harness, prompt, steps):
        """Whether the lesson is in each model request of the session, and the harness's version."""
        story = {**self._story, "turns": [{"prompt": prompt, "steps": steps}]}
        (self.home / "story.json").write_text(json.dumps(story))
        self.run("python3", driver, harness, "--story", "/home/dev/story.json")
        out = self.work / "out" / harness
        requests = map(json.loads, (out / "requests.jsonl").read_text().splitlines())
        seen = [LESSON in json.dumps(r["body"]) for r in requests if r["thread"] == "main"]
        return seen, json.loads((out / "truth.json").read_text())["version"]

    def learn(self):
        turn = self._story["turns"][0]
        steps = [step for step in turn["steps"] if "mcp" not in step]
        self.play("/opt/record/record.py", "claude", turn["prompt"], steps)
        items = json.loads(self.run(PROGRAM, "inbox", "--all", "--json"))["items"]
        item = next(item for item in items if "SHOP_ENV" in json.dumps(item["draft"]))
        # A title of its own, so that finding it cannot be an echo of the story.
        self.run(PROGRAM, "memory", "candidates", "approve", item["id"], "--title", LESSON)

    def attempt(self, trial):
        steps = [{"shell": "git status"}, TRIALS[trial], {"say": "Done."}]
        try:
            seen, version = self.play("connected.py", trial.split(":")[0], "Carry on.", steps)
        except RuntimeError as error:
            print(f"{trial}\tFAILED\t{error}", flush=True)
            return False
        # Only the step can have brought it: it is in the request after that, and none before.
        arrived = seen[-1] and not any(seen[:-1])
        print(f"{trial}\t{'ok' if arrived else 'FAILED'}\t{version}\t{seen}", flush=True)
        return arrived


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path, help="the folder of record-harness")
    parser.add_argument("npm", type=Path, help="the folder whose node_modules has the harnesses")
    parser.add_argument("node", type=Path, help="the folder that holds bin/node")
    parser.add_argument("--work", type=Path, help="keep everything here, and reuse its lesson")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.work = options.work or Path(scratch)
        bench = Bench(options)
        install(bench.home)
        if LESSON not in bench.run(PROGRAM, "memory", "list", "--all-projects", "--json"):
            bench.learn()
        results = [bench.attempt(trial) for trial in options.only]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
