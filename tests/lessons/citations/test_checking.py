import os
import subprocess

import pytest

from beacon_index.checkout.citations import Checker
from tests.lessons.citations.conftest import SCRIPT

WHOLE = ["scripts/test.sh", "./app/", "app/config.py:3", "app/config.py: RETRIES=3", "make test"]
WHOLE += ["make db-reset", "just serve", "just s", "npm run lint", "pnpm i18n:extract"]
WHOLE += ["uv run till"]
GONE = ["bin/setup", "app/config.py: RETRIES = 4", "make seed", "make FLAGS", "make deps"]
GONE += ["just port", "npm run vite", "npm run prepack", "uv run project"]


def check(repo, *citations, seconds=30):
    return Checker(str(repo.root / "app"), seconds).check(citations, "")


def test_what_is_there_holds_without_a_subprocess(template, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    assert check(template, *WHOLE) == (str(template.root), (), (), ())


def test_what_is_not_there_is_gone(template):
    assert list(check(template, *GONE).gone) == GONE


@pytest.mark.parametrize("step", ["unstaged", "staged", "committed"])
def test_a_renamed_file_holds_and_a_deleted_one_does_not(repo, step):
    (repo.root / "scripts/test.sh").unlink()
    (repo.root / "app/config.py").unlink()
    repo.write("bin/check", SCRIPT + "echo done\n")
    if step == "staged":
        repo.git("add", "-A")
    if step == "committed":
        repo.commit()
    finding = check(repo, "scripts/test.sh", "app/config.py", "scripts/test.sh: cd tests")
    assert finding.gone == ("app/config.py",)
    assert finding.moved[0] == "`scripts/test.sh` is now at `bin/check`."


def test_renames_are_followed_to_their_end(repo):
    for old, new in [("scripts", "bin"), ("bin/test.sh", "bin/check")]:
        repo.git("mv", old, new)
        repo.commit()
    assert len(check(repo, "scripts", "scripts/test.sh").moved) == 2
    repo.git("rm", "bin/check")
    assert check(repo, "scripts/test.sh").gone


def test_a_line_holds_where_it_moved_but_not_in_a_lesson_or_a_changelog(repo):
    repo.write("app/config.py", "class A:\r\n    TIMEOUT = 30\r\n")
    for path in (".beacon/lessons/one.md", "CHANGES.md"):
        repo.write(path, "RETRIES = 3\n")
    cited = ("app/config.py: RETRIES = 3", "app/config.py: TIMEOUT = 30")
    assert check(repo, *cited).gone == cited[:1]
    repo.write("app/net.py", "RETRIES = 3\n")
    assert check(repo, *cited).moved == (f"`{cited[0]}` is now in `app/net.py`.",)


def test_what_cannot_be_told_is_unchecked(repo, tmp_path):
    (tmp_path / "outside").write_text("secret = 1\n")
    (repo.root / "link").symlink_to(tmp_path / "outside")
    repo.write("package.json", "<<<<<<< HEAD")
    repo.git("update-index", "--skip-worktree", "tools/test.sh")
    (repo.root / "tools/test.sh").unlink()
    cited = ["link: secret = 2", "../nothing", "/nothing", "npm run lint", "tools/test.sh"]
    finding = check(repo, *cited)
    assert (finding.gone, len(finding.unchecked)) == ((), len(cited))
    assert check(repo, "bin/setup", seconds=0).unchecked
    assert Checker(str(tmp_path / "absent"), 30).check(["bin/setup"], "").unchecked


def test_a_plain_folder_is_checked_too(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/setup").touch()
    finding = Checker(str(tmp_path / "bin"), 30).check(["bin", "setup", "gone.sh"], str(tmp_path))
    assert finding.gone == ("gone.sh",)
    assert finding.unchecked == ("`setup`: it may have moved to bin/setup",)


def test_a_pipe_is_not_opened_and_the_repository_runs_nothing(repo):
    os.mkfifo(repo.root / "pipe")
    repo.git("config", "core.fsmonitor", "touch ran")
    assert len(check(repo, "pipe: x = 1", "bin/setup").gone) == 2
    assert not (repo.root / "ran").exists()


def test_a_makefile_that_computes_its_targets_gets_the_benefit_of_the_doubt(repo):
    repo.write("Makefile", "APPS = api web\n$(APPS):\n\ttrue\ntest-%:\n\ttrue\n")
    assert check(repo, "make web", "make test-api", "make docs").gone == ("make docs",)
