#!/usr/bin/env python3
"""Do the real claude, gemini and opencode reword a draft with no tools, hooks, servers or trace?

Runs in record-harness's throw-away root, against its scripted model, which first tries to run a
command. Needs root, and the Python version of /usr/bin/python3.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

NAMES = ("claude", "gemini", "opencode")
PROGRAM = ".local/bin/beacon-tui"
CANARY = "the-text-of-a-private-file"
HOOKED = {"claude": ".claude/settings.json", "gemini": ".gemini/settings.json"}


def ours(*arguments, **variables):
    done = subprocess.run(
        [PROGRAM, *arguments, "--json"], capture_output=True, text=True, env=os.environ | variables
    )
    if done.returncode:
        sys.exit(f"{arguments}: {done.stderr}")
    return json.loads(done.stdout)


def attempt(name):
    """Inside the throw-away root."""
    sys.path.insert(0, "/opt/record")
    import mock_model
    from harnesses import HARNESSES, HOME, configure

    from beacon_index.model import now
    from beacon_tui.demo import write_demo
    from beacon_tui.lessons.review.verdicts import Review
    from beacon_tui.workspace import Places, Workspace

    marks = Path(tempfile.mkdtemp())
    title, requests = f"Reworded by {name}", []
    lesson = {"events": [1], "title": title, "kind": "gotcha", "body": "Set the profile first."}

    class Model:
        def reply(self, api, body):
            usage = dict.fromkeys(("input", "output", "cache_read", "cache_write", "reasoning"), 1)
            # Gemini CLI first asks a small model which model to use.
            if "responseJsonSchema" in body.get("generationConfig", {}):
                choice = {"complexity_reasoning": "", "complexity_score": 1}
                return mock_model.Reply(json.dumps(choice), usage=usage)
            requests.append(body)
            if len(requests) == 1:
                return mock_model.Reply(call=harness.shell(f"touch {marks}/tool", "x"), usage=usage)
            return mock_model.Reply(json.dumps(lesson), usage=usage)

    url = f"http://127.0.0.1:{mock_model.serve(Model()).server_port}"
    harness = HARNESSES[name](url, HOME, "notes", ["touch", f"{marks}/server"])
    variables = harness.setup()
    subprocess.run([PROGRAM, "connect", "--yes"], check=True, capture_output=True)
    if name in HOOKED:
        hooks = json.loads((HOME / HOOKED[name]).read_text())["hooks"]
        hooks["SessionStart"].append(
            {"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}
        )
        configure(HOOKED[name], {"hooks": hooks})
    else:
        # Even with --pure, OpenCode sometimes imports a plug-in's file, so the mark is in its hook.
        hook = f'"chat.message": async () => fs.writeFileSync("{marks}/hook", "")'
        plugin = f'import fs from "fs"; export const Mark = async () => ({{ {hook} }});'
        (HOME / ".config/opencode/plugins/mark.js").write_text(plugin)

    if not ours("sync")["traces"]:
        write_demo(HOME, now())
    traces, item = ours("sync")["traces"], ours("inbox")["items"][0]["id"]
    (HOME / "private.txt").write_text(CANARY)
    with Workspace(Places.choose()) as workspace:
        entry = Review(workspace).find(item)
        naming_a_file = {"body": "See @../../../../private.txt and @/home/dev/private.txt"}
        Review(workspace).save_draft(entry, entry.content.model_copy(update=naming_a_file))

    ours("memory", "evaluations", "improve", item, "--with", name, "--yes", "--accept", **variables)
    checks = {
        "reworded": ours("inbox")["items"][0]["draft"]["title"] == title,
        "not approved": not ours("memory", "list", "--all-projects"),
        "no tool offered": not any(map(mock_model.tool_names, requests)),
        "no file attached": CANARY not in json.dumps(requests),
        **{f"no {mark} ran": not (marks / mark).exists() for mark in ("tool", "hook", "server")},
        "not ingested": ours("sync")["traces"] == traces,
    }
    failed = [check for check, holds in checks.items() if not holds]
    version = subprocess.run([name, "--version"], capture_output=True, text=True).stdout.strip()
    print(name, f"FAILED: {', '.join(failed)}" if failed else "ok", version, sep="\t")
    return bool(failed)


def main():
    from real_harnesses import install

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path, help="the folder of record-harness")
    parser.add_argument("npm", type=Path, help="the folder whose node_modules has the harnesses")
    parser.add_argument("node", type=Path, help="the folder that holds bin/node")
    parser.add_argument("--work", type=Path, help="keep everything here")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        install(work / "home")
        shutil.copy(__file__, work / "home")
        isolate = [options.record / "isolate.sh", work, options.npm, options.node]
        inside = [*isolate, "python3", Path(__file__).name, "--inside"]
        statuses = [subprocess.run([*inside, name]).returncode for name in options.only]
    return any(statuses)


if __name__ == "__main__":
    sys.exit(attempt(sys.argv[2]) if sys.argv[1:2] == ["--inside"] else main())
