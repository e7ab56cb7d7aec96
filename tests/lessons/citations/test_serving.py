import json
from itertools import count

import pytest

from beacon_adapters.harnesses.hooks import UnanswerableError
from beacon_tui.hook.answer import answer
from tests.cli.processes import ask as call
from tests.hook.payloads import ERROR, claude, told
from tests.mcp.calls import refusal

BODY = "Run `scripts/test.sh`. Anything else stops with `RuntimeError: TILL_ENV is not set`."
SESSIONS = map(str, count())


def failing_in(directory):
    return claude(cwd=str(directory), session_id=next(SESSIONS))


def flags(workspace):
    return workspace.lessons.db.run("SELECT checkout, gone FROM checks ORDER BY id").fetchall()


async def test_a_lesson_is_withheld_while_its_script_is_gone(workspace, repo, learn, ask, agent):
    lesson, here = learn(BODY), repo.root / "app/models"
    async with agent(here) as client:

        async def given():
            found = await call(client, "find_fix", error=ERROR)
            loose = await call(client, "search_memory", q="unit", project_id=repo.project.id)
            context = await call(client, "get_memory_context", q=ERROR)
            lists = (found["lessons"], loose["memories"], context["context"])
            return [bool(one) for one in (ask(failing_in(here)), *lists)]

        assert await given() == [True] * 4
        assert flags(workspace) == []
        repo.git("rm", "scripts/test.sh")
        repo.commit()
        assert await given() == [False] * 4
        why = await refusal(client, "get_memory", id=lesson.memory_id)
        assert f"withheld: `scripts/test.sh` is gone from {repo.root}" in why
        repo.git("revert", "--no-edit", "HEAD")
        assert await given() == [True] * 4
        whole = await call(client, "get_memory", id=lesson.memory_id)
    assert whole["citations"] == ["scripts/test.sh"]
    assert flags(workspace) == [(str(repo.root), "scripts/test.sh"), (str(repo.root), "")]


def test_each_worktree_is_checked_for_itself(repo, learn, ask, tmp_path):
    learn(BODY)
    repo.git("worktree", "add", str(tmp_path / "other"))
    (tmp_path / "other/scripts/test.sh").unlink()
    repo.git("mv", "scripts/test.sh", "scripts/unit.sh")
    assert ask(failing_in(tmp_path / "other/app")) is None
    assert "is now at `scripts/unit.sh`" in told(ask(failing_in(repo.root)))


def test_a_stale_lesson_does_not_crowd_out_the_next_best(repo, learn, cli):
    task = "round basket discounts to cents in the checkout invoice"
    best = learn("See `scripts/test.sh`.", task, applicability=f"when you {task}")
    other = learn("Use Decimal.", "Round basket discounts")

    def recalled():
        return cli.json("memory", "recall", task, "--project", repo.root)

    assert [one["id"] for one in recalled()["memories"]] == [best.memory_id]
    (repo.root / "scripts/test.sh").unlink()
    assert [one["id"] for one in recalled()["memories"]] == [other.memory_id]
    assert recalled()["withheld"][0]["gone"] == ["scripts/test.sh"]
    assert "is gone from" in cli("memory", "recall", task, "--project", repo.root).err


def test_verify_needs_only_the_shared_files(repo, cli, tmp_path):
    at = ("--project", repo.root)
    made = cli.json("memory", "candidates", "create", "--title", "Test", "--body", BODY, *at)
    wrong = cli("memory", "candidates", "approve", made["id"], "--cite", "make nothing")
    assert wrong.status and "not defined" in wrong.err
    cited = ["scripts/test.sh", "app/config.py: RETRIES = 3"]
    cli.json("memory", "candidates", "approve", made["id"], *(f"--cite={one}" for one in cited))
    assert cli("memory", "share", made["id"]).status == 0
    (row,) = cli.json("memory", "verify", *at)["lessons"]
    assert (row["status"], row["citations"], "file" in row) == ("holds", cited, True)

    (repo.root / "scripts/test.sh").unlink()
    for data in ("data", "none"):
        result = cli("--data-dir", tmp_path / data, "memory", "verify", *at)
        assert (result.status, result.out.count("`scripts/test.sh` is gone")) == (1, 1)
    assert not (tmp_path / "none").exists()
    repo.root.rename(tmp_path / "away")
    assert cli.json("memory", "verify", "--project", repo.project.id)["counts"]["unchecked"] == 1


def test_verify_names_a_broken_file_and_checks_the_rest(repo, cli):
    repo.write(".beacon/lessons/a.md", "---\ntitle: [\n---\nBody")
    header = "Title: B\r\nCitations:\r\n- app/config.py: RETRIES = 3\r\n- ../x"
    repo.write(".beacon/lessons/b.md", f"\ufeff---\r\n{header}\r\n---\r\nBody")
    result = cli("memory", "verify", "--project", repo.root, "--json")
    report = json.loads(result.out)
    assert (result.status, len(report["problems"])) == (1, 2)
    assert report["lessons"][0]["citations"][0] == "app/config.py: RETRIES = 3"


def test_lessons_from_elsewhere_get_citations_and_their_files_stay(workspace, repo, cli, tmp_path):
    def cited():
        listed = cli.json("memory", "list", "--project", repo.root)
        return {one["title"]: one.get("citations") for one in listed}

    text = "# {}\nRun `make test`.\n"
    repo.write(".beacon/lessons/a.md", text.format("Accepted"))
    assert cited() == {}
    (waiting,) = workspace.lessons.select(["candidate"])
    cli.json("memory", "candidates", "approve", waiting.id)
    settings = tmp_path / "trusting.toml"
    settings.write_text('[team]\ntrust = ["example.com/acme/till"]\n')
    repo.write(".beacon/lessons/b.md", text.format("Trusted"))
    cli("--config", settings, "memory", "list", "--project", repo.root)
    assert cited() == {"Accepted": ["make test"], "Trusted": ["make test"]}
    for name, title in [("a", "Accepted"), ("b", "Trusted")]:
        assert (repo.root / f".beacon/lessons/{name}.md").read_text() == text.format(title)

    lines = [{"title": "Bare", "body": BODY}, {"title": "Own", "body": BODY, "citations": ["app"]}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cli("memory", "load", tmp_path / "in.jsonl", "--approve", "--project", repo.root)
    dumped = {x["title"]: x for x in map(json.loads, cli("memory", "dump").out.splitlines())}
    assert [dumped[title]["citations"] for title in ("Bare", "Own")] == [
        ["scripts/test.sh"],
        ["app"],
    ]


def test_a_stale_lesson_stays_in_its_file_and_every_face_says_so(repo, learn, cli, places):
    lesson, here = learn(BODY), ("--project", repo.root)
    cli("export", "add", "agents_md", "--yes", *here)
    written = (repo.root / "AGENTS.md").read_text()
    repo.git("rm", "scripts/test.sh")
    with pytest.raises(UnanswerableError, match=r"withheld as stale: `scripts/test.sh` is gone"):
        answer("claude_code", json.dumps(failing_in(repo.root)), None, places.data, print)
    faces = [("export",), ("memory", "list", *here), ("memory", "show", lesson.memory_id)]
    for face in (*faces, ("doctor",)):
        for result in (cli(*face), cli(*face, "--json")):
            assert "scripts/test.sh is gone from" in result.out + result.err
    assert (repo.root / "AGENTS.md").read_text() == written
    repo.git("checkout", "HEAD", "scripts/test.sh")
    assert "stale" not in cli.json(*faces[-1])
