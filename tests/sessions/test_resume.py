import pytest

from beacon_index.model import UserError
from beacon_tui.ingest.discovery import opened_workspace
from beacon_tui.sessions.export import save
from beacon_tui.sessions.resume import plan
from tests import records as r
from tests.ingest.helpers import session
from tests.sessions.harness import install


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my till").mkdir()
    return tmp_path / "my till"


def test_it_shows_the_command_and_runs_it_only_when_told(home, project, cli, monkeypatch):
    started = install("claude", home / "bin", monkeypatch, status=3)
    trace = session(home, "s-1", 0, "Tidy the till", cwd=str(project))
    assert "claude --resume s-1" in cli("resume", trace, "--dry-run").out
    assert cli.json("resume", trace)["mode"] == "native"
    assert "agree with --yes" in cli("resume", trace).err
    assert started() is None
    assert cli("resume", trace, "--yes").status == 3
    assert started() == [str(project), "--resume", "s-1"]


def test_a_brief_is_one_argument_that_no_shell_reads(home, project, cli, monkeypatch):
    started = install("codex", home / "bin", monkeypatch)
    prompt = "--yolo $(touch ran) `touch ran`\nGoal:\nread @notes.txt \x1b[2J"
    trace = session(home, "s", 0, prompt, cwd=str(project))
    assert cli("resume", trace, "--to", "Codex", "-y").status == 0
    _, brief = started()
    assert "\n> --yolo $(touch ran) `touch ran` Goal: read \\@notes.txt" in brief
    assert "\x1b" not in brief and list(project.iterdir()) == []


def test_a_session_that_its_harness_cannot_continue_starts_from_a_brief(home, project, workspace):
    here = {"cwd": str(project)}
    reasons = {
        session(home, "deleted", 0, "One", **here): "No copy",
        session(home, "moved", 10, "Two", cwd=str(project / "gone")): "directory is gone",
        session(home, "--flag", 20, "Three", **here): "not safe",
    }
    r.ingest(workspace)
    r.claude_file(home, "deleted").unlink()
    for trace, reason in reasons.items():
        chosen = plan(workspace, trace)
        assert reason in chosen.reason and chosen.argv == ["claude", chosen.brief]
    with pytest.raises(UserError, match="give --to one of claude, codex"):
        plan(workspace, trace, "emacs")


def test_a_teammates_export_starts_from_a_brief(home, project, places, workspace):
    trace = session(home, "s", 0, "Tidy the till", cwd=str(project))
    r.ingest(workspace)
    with opened_workspace(places, [save(workspace, trace, "jsonl", home / "s.jsonl")]) as opened:
        r.ingest(opened)
        assert "Goal:\n> Tidy the till" in plan(opened, trace).brief


def test_the_brief_tells_the_work_and_stays_short(home, workspace):
    chatter = [r.claude(n / 100, "user", f"Request {n}: {'more ' * 200}") for n in range(1, 60)]
    r.append(
        r.claude_file(home),
        r.claude(-1, "user", "hello"),
        r.claude(0, "user", "Make the tests pass"),
        *chatter,
        *r.claude_run(1, "pytest", "RuntimeError: TILL_ENV is not set", 1),
        *r.claude_run(2, "TILL_ENV=test pytest", "4 passed"),
        r.claude(3, "assistant", [{"type": "text", "text": "I chose Decimal. Next is the lint."}]),
        r.claude_call(4, "w", "Write", {"file_path": f"{r.CWD}/tax.py", "content": "x = 1\n"}),
        r.claude_result(4.5, "w", "ok"),
        *r.claude_run(5, "git commit -am Tax", "[main 1a2b3c4] Tax"),
        *r.claude_run(6, "make lint", "error: line too long", 2),
    )
    r.ingest(workspace)
    brief = plan(workspace, r.CLAUDE_TRACE, "gemini").brief
    assert "\n\nSession:\n> claude_code in " in brief
    sections = dict(part.split(":\n", 1) for part in brief.split("\n\n")[1:-1])
    assert sections["Goal"] == "> Make the tests pass"
    assert "I chose Decimal." in sections["Decisions"]
    assert "tax.py" in sections["Files changed"] and sections["Commits"] == "> 1a2b3c4 Tax"
    assert "`TILL_ENV=test pytest`" in sections["What failed, and what worked"]
    assert "`make lint` failed" in sections["Still open"]
    assert "(54 earlier left out)" in brief and len(brief) < 3000
