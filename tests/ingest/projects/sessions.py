from itertools import count

from tests import records as r

FILES = ("till/basket.py", "till/receipt.py", "till/voucher.py")
USUAL = ("README.md", "package.json", "src/index.ts", "src/routes/users.ts", "src/lib/db.ts")
LOG = ("git log --oneline", "3fa9c1e Add\n77b20aa Fix\n0c1d2e3 Start")
_NUMBERS = count(1)


def claude(cwd, *runs, files=(), branch="main"):
    """Where a session's file goes beneath a home folder, and its records."""
    number = next(_NUMBERS)
    name, at = f"0198c0de-0000-7000-8000-{number:012}", number * 1000
    fields = {"cwd": str(cwd), "sessionId": name, "gitBranch": branch}
    records = [r.claude(at, "user", f"Task {number}", **fields)]
    for step, path in enumerate(files, at + 1):
        records += [
            r.claude_call(step, f"read-{step}", "Read", {"file_path": f"{cwd}/{path}"}, **fields),
            r.claude_result(step + 0.5, f"read-{step}", "text", **fields),
        ]
    for step, run in enumerate(runs, at + 100):
        records += r.claude_run(step, *run, **fields)
    return lambda home: r.claude_file(home, name), records


def codex(cwd, remote, *runs):
    number = next(_NUMBERS)
    name, at = f"0198c0de-0000-7000-8000-{number:012}", number * 1000
    git = {"repository_url": f"git@example.com:{remote}.git"}
    records = [
        r.codex(at, "session_meta", id=name, cwd=str(cwd), git=git),
        r.codex_prompt(at + 1, f"Task {number}"),
    ]
    for step, run in enumerate(runs, at + 100):
        records += r.codex_run(step, *run)
    return lambda home: r.codex_file(home, name), records


def changed(*paths):
    return "git status --short", "\n".join(f" M {path}" for path in paths)


def pushed(remote):
    return "git push", f"To example.com:{remote}.git"


def imported(workspace, *sessions):
    """The project of every session so far, oldest first."""
    for place, records in sessions:
        r.append(place(workspace.places.home.path), *records)
    return [trace.project for trace in reversed(r.ingest(workspace).traces())]
