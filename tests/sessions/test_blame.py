import os
import subprocess

import pytest

from beacon_index.model import UserError
from beacon_tui.sessions.blame import Stories, blame, own_part, sessions_that_committed
from tests import records as r

TAX = """\
def tax_for(order, region):
    rate = RATES.get(region, DEFAULT_RATE)

    return round(order.subtotal * rate, 2)
"""
BY_HAND = "import decimal\n\nGREETING = 'written by a person, not an agent'\n"


class Repository:
    """A real git repository, and the sessions that work in it."""

    def __init__(self, root, home):
        self.root, self.home = root, home
        root.mkdir()
        self.git("init", "-q")

    def git(self, *arguments, at=0):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        when = os.environ | {"GIT_AUTHOR_DATE": r.stamp(at)}
        command = ["git", "-C", self.root, *who, *arguments]
        return subprocess.run(command, env=when, check=True, capture_output=True, text=True).stdout

    def save(self, name, text):
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def commit(self, subject, at=0):
        self.git("add", ".")
        return self.git("commit", "-m", subject, at=at)

    def record(self, session, *records, cwd=None):
        own = {"sessionId": session, "cwd": str(cwd or self.root)}
        r.append(r.claude_file(self.home, session), *(record | own for record in records))

    def write(self, at, name, text, **result):
        return _call(at, "Write", {"file_path": str(self.root / name), "content": text}, **result)

    def edit(self, at, name, old, new, **result):
        change = {"file_path": str(self.root / name), "old_string": old, "new_string": new}
        return _call(at, "Edit", change, **result)


def _call(at, tool, arguments, error=False):
    call = f"call-{at}"
    return [r.claude_call(at, call, tool, arguments), r.claude_result(at, call, "", error=error)]


@pytest.fixture
def repo(tmp_path, home, monkeypatch):
    repo = Repository(tmp_path / "till", home)
    monkeypatch.chdir(repo.root)
    return repo


def writers(workspace, target):
    found = blame(r.ingest(workspace), target)
    return [(claim.trace.session_id, claim.confidence, lines) for claim, lines in found.authors()]


def test_a_line_is_traced_through_moves_reformatting_a_rename_and_later_commits(cli, repo):
    repo.save("tax.py", TAX)
    announced = repo.commit("Add tax")
    thought = [{"type": "thinking", "thinking": "Rates differ by region."}]
    repo.record(
        "first",
        r.claude(0, "user", "Charge sales tax on every order, please"),
        r.claude(1, "assistant", thought),
        *repo.write(2, "tax.py", TAX),
        *r.claude_run(3, "git commit -am 'Add tax'", announced),
    )
    repo.git("mv", "tax.py", "levies.py")
    repo.commit("Rename")
    repo.save("levies.py", BY_HAND + TAX.replace("    ", "\t").replace(", ", ","))
    repo.commit("Tabs, and a greeting")

    whole = cli.json("blame", "levies.py")
    (match,) = whole["matches"]
    assert (match["lines"], whole["unmatched_lines"]) == ([4, 5, 6, 7], [1, 3])
    assert (match["trace_id"], match["call_id"]) == ("session:claude_code:first", "call-2")
    assert (match["confidence"], match["reasoning"]) == ("high", "Rates differ by region.")
    assert match["commit"]["confirmed"] and match["commit"]["sha"] in announced
    assert "Charge sales tax" in cli("blame", "levies.py:5").out
    assert "no recorded edit wrote this line" in cli("blame", "levies.py:3").out
    assert "session:claude_code:first" in cli("blame", match["commit"]["sha"]).out
    commits = cli.json("traces", "show", "session:claude_code:first")["commits"]
    assert [made["subject"] for made in commits] == ["Add tax"]


def test_each_line_goes_to_the_session_that_changed_it(repo, workspace):
    final = TAX.replace("round(order.subtotal * rate, 2)", "to_cents(order.taxable_total * rate)")
    repo.save("tax.py", final)
    repo.record("first", *repo.write(0, "tax.py", TAX))
    repo.record("second", *repo.edit(10, "tax.py", TAX, final))
    repo.record("rewrites", *repo.write(20, "tax.py", final))
    repo.record("fails", *repo.edit(30, "tax.py", "x", final, error=True))
    assert writers(workspace, "tax.py") == [("first", "high", [1, 2]), ("second", "high", [4])]
    others = blame(workspace.history, "tax.py").others()
    assert [trace.session_id for trace, _ in others] == ["rewrites"]


def test_code_moved_to_another_file_is_found_with_less_confidence(repo, workspace):
    repo.record("first", *repo.write(0, "old.py", TAX))
    repo.save("money/new.py", BY_HAND + TAX)
    assert writers(workspace, "money/new.py") == [("first", "medium", [4, 5, 6, 7])]


def test_common_lines_and_other_projects_are_not_credited(repo, workspace):
    repo.save("tax.py", TAX + "try:\n    pass\n")
    repo.record("common", *repo.write(0, "tax.py", "try:\n    pass\nfinally:\n    close()\n"))
    elsewhere = _call(5, "Write", {"file_path": "/srv/other/lib/tax.py", "content": TAX})
    repo.record("stranger", *elsewhere, cwd="/srv/other")
    assert writers(workspace, "tax.py") == []


def test_a_file_written_by_the_shell_counts_however_it_was_saved_since(repo, workspace):
    repo.record("shell", *r.claude_run(0, f"cat > tax.py <<'EOF'\n{TAX}EOF"))
    repo.save("tax.py", "\ufeff" + TAX.replace("\n", "\r\n"))
    assert writers(workspace, "tax.py:1-2") == [("shell", "high", [1, 2])]


def test_a_quiet_or_rebased_commit_is_known_by_subject_and_time(repo, workspace):
    repo.save("tax.py", TAX)
    repo.commit("Add tax", at=5)
    repo.record(
        "quiet", *repo.write(0, "tax.py", TAX), *r.claude_run(4, "git commit -qm 'Add tax'")
    )
    repo.record("next-day", *r.claude_run(86_400, "git commit -qm 'Add tax'"))
    history = r.ingest(workspace)
    found = sessions_that_committed(history, repo.git("rev-parse", "HEAD"))
    assert [trace.session_id for trace, _ in found] == ["quiet"]


def test_a_commit_that_left_the_file_out_is_not_confirmed(repo, workspace):
    repo.save("notes.txt", "x")
    committed = r.claude_run(4, "git commit -m Notes", repo.commit("Notes"))
    repo.save("tax.py", TAX)
    repo.record("first", *repo.write(0, "tax.py", TAX), *committed)
    found = blame(r.ingest(workspace), "tax.py")
    story = Stories(workspace.history, found.checkout).of(*found.best(1)[:2])
    assert (story.commit.subject, story.commit_is_confirmed) == ("Notes", False)


def test_what_cannot_be_blamed_says_why(repo, workspace):
    repo.save("tax.py", TAX)
    repo.save("logo.png", "\0PNG")
    causes = {
        "tax.py:9": "ends at line 4",
        "tax.py:0": "count from 1",
        "absent.py": "does not exist",
        "logo.png": "binary",
        ".": "not a file",
    }
    for target, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            blame(workspace.history, target)
    with pytest.raises(UserError, match="nor a commit"):
        sessions_that_committed(workspace.history, "abcdef0")


@pytest.mark.parametrize("target", ["C:/dev/till/tax.py", r"C:\dev\till\tax.py:2"])
def test_a_file_on_a_windows_drive_lists_the_sessions_that_edited_it(repo, workspace, target):
    written = _call(0, "Write", {"file_path": r"C:\dev\till\tax.py", "content": TAX})
    repo.record("windows", *written, cwd=r"C:\dev\till")
    others = blame(r.ingest(workspace), target).others()
    assert [trace.session_id for trace, _ in others] == ["windows"]


def test_only_the_blamed_part_of_a_patch_is_shown(repo, workspace):
    repo.record("first", *repo.write(0, "tax.py", TAX))
    found = blame(r.ingest(workspace), "tax.py")
    [(trace, edit)] = found.others()
    other, own = (f"--- {x}\n+++ {x}\n@@ -1 +1 @@\n-a\n+b\n" for x in ("cart.py", "tax.py"))
    part = own_part(found.checkout, trace, edit.model_copy(update={"diff": other + own}), None)
    assert "tax.py" in part.diff and "cart.py" not in part.diff
    assert "1 other file" in part.note
