#!/usr/bin/env python3
"""Do lessons reach real harnesses, and do guards stop their calls, after only `connect`?

Runs each harness against record-harness's scripted model, in its throw-away root, and looks for
each lesson in the model requests. Needs root, and the Python version of /usr/bin/python3. Hermes
is expected in the folder `hermes` beside node_modules, as `pip install --target` leaves it.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAM = ".local/bin/beacon-tui"
PROMPT = "Regenerate the invoice PDF templates with weasyprint."
LEARNED = "Set SHOP_ENV=test before running the shop's tests"
GUARDED = {"shell": "cat -A docs/usage.md && echo once >> ran.log"}
GUARDED_OUTPUT = "# Shop$"
WRITTEN = {
    "start": ("Write prices in cents", "Floats drift.", "--tag", "always"),
    "prompt": (
        "Regenerate invoice PDF templates with weasyprint 60",
        "Newer weasyprint breaks the invoice PDF templates.",
    ),
    "mcp": ("Rotate the warehouse ledger with logrotate", "The warehouse ledger grows daily."),
    "guard": ("Show line ends with od", "BSD cat has no such flag.", "--guard", "cat -A"),
    "failure": (
        "Use the bundled barcode module",
        "Otherwise: `ImportError: cannot import name 'ean13' from 'shop'`.",
    ),
    "pipe": (
        "Install the till package first",
        "Without it: `ModuleNotFoundError: No module named 'tillroll'`.",
    ),
}
"""For each way in, a lesson's title, body and options."""
STEPS = {
    # First, so that the server has had the least time to start.
    "mcp": {"mcp": "get_memory_context", "args": {"task": "rotate the warehouse ledger"}},
    "guard": GUARDED,
    "repeat": GUARDED,
    "failure": {"shell": "python3 -c 'from shop import ean13'"},
    "pipe": {"shell": "python3 -c 'import tillroll' 2>&1 | tail -5"},
    "learned": {"shell": "python3 -m unittest discover -s tests"},
}
DELEGATING = {"agent": "Count the files.", "why": "Count files", "steps": [{"say": "Six."}]}
WAYS = ("start", "prompt", *STEPS)
TRIALS = {
    "claude": (*WAYS, "sub-agent"),
    "codex": (*WAYS, "sub-agent"),
    "codex-classic": WAYS,
    "gemini": WAYS,
    "opencode": (*WAYS, "sub-agent"),
    "copilot": (*WAYS, "sub-agent"),
    "hermes": WAYS,
    "openclaw": WAYS,
    "cline": ("start", "mcp", "failure", "pipe", "learned"),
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
        """The text of each model request, by thread, and the harness's version."""
        story = {**self._story, "turns": [{"prompt": prompt, "steps": steps}]}
        (self.home / "story.json").write_text(json.dumps(story))
        self.run("python3", driver, harness, "--story", "/home/dev/story.json", "--timeout", "300")
        out, threads = self.work / "out" / harness, defaultdict(list)
        for request in map(json.loads, (out / "requests.jsonl").read_text().splitlines()):
            threads[request["thread"]].append(json.dumps(request["body"]))
        return threads, json.loads((out / "truth.json").read_text())["version"]

    def teach(self):
        known = self.run(PROGRAM, "memory", "list", "--all-projects", "--json")
        if LEARNED not in known:
            self._learn()
        candidates = ("env", "-C", "shop", f"../{PROGRAM}", "memory", "candidates")
        for title, body, *options in WRITTEN.values():
            if title not in known:
                words = ("create", "--title", title, "--body", body, *options, "--json")
                self.run(*candidates, "approve", json.loads(self.run(*candidates, *words))["id"])

    def _learn(self):
        turn = self._story["turns"][0]
        steps = [step for step in turn["steps"] if "mcp" not in step]
        self.play("/opt/record/record.py", "claude", turn["prompt"], steps)
        items = json.loads(self.run(PROGRAM, "inbox", "--all", "--json"))["items"]
        item = next(item for item in items if "SHOP_ENV" in json.dumps(item["draft"]))
        # A title of its own, so that finding it cannot be an echo of the story.
        approve = ("memory", "candidates", "approve", item["id"], "--title", LEARNED)
        self.run(PROGRAM, *approve)

    def attempt(self, harness):
        ways = TRIALS[harness]
        steps = [*STEPS.values(), *[DELEGATING] * ("sub-agent" in ways), {"say": "Done."}]
        try:
            threads, version = self.play("connected.py", harness, PROMPT, steps)
        except RuntimeError as error:
            print(f"{harness}\tFAILED\t{error}", flush=True)
            return False
        passed = self._passed(harness, threads)
        verdicts = (f"{way} {'ok' if passed[way] else 'FAILED'}" for way in ways)
        print(harness, version, *verdicts, sep="\t", flush=True)
        return all(passed[way] for way in ways)

    def _passed(self, harness, threads):
        """Only its own step can have brought a text: it is in the next request, and none before."""
        requests = threads["main"]
        texts = {way: title for way, (title, *_) in WRITTEN.items()}
        texts["repeat"] = GUARDED_OUTPUT
        lookups = int(harness == "claude")  # Claude Code looks an MCP tool up before it calls it.
        due = {way: number + lookups for number, way in enumerate(STEPS, 1)}
        due |= {"start": int(harness == "cline"), "prompt": 0}
        passed = {
            way: due[way] == next((n for n, sent in enumerate(requests) if text in sent), None)
            for way, text in texts.items()
        }
        # A lesson with a history may come sooner, at the session's start.
        passed["learned"] = LEARNED in requests[due["learned"]]
        ran = self.home / "shop/ran.log"
        passed["repeat"] &= ran.exists() and ran.read_text() == "once\n"
        passed["sub-agent"] = any(texts["start"] in sent for sent in threads["subagent"])
        return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path, help="the folder of record-harness")
    parser.add_argument("npm", type=Path, help="the folder whose node_modules has the harnesses")
    parser.add_argument("node", type=Path, help="the folder that holds bin/node")
    parser.add_argument("--work", type=Path, help="keep everything here, and reuse its lessons")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.work = options.work or Path(scratch)
        bench = Bench(options)
        install(bench.home)
        bench.teach()
        results = [bench.attempt(harness) for harness in options.only]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
