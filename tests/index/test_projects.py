import subprocess

import pytest

from beacon_index.checkout import folders
from beacon_index.checkout.projects import normalise_remote, project_at
from beacon_index.model import Project
from beacon_index.recall.project_map import ProjectMap

scope = ProjectMap(None).scope


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def clone(folder, remote=""):
    folder.mkdir(parents=True)
    git(folder, "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def worktree(repository, folder):
    git(repository, "commit", "--allow-empty", "-m", "Start")
    git(repository, "worktree", "add", folder)
    return folder


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:Acme/Shop.git",
        "ssh://git@example.com:2222/acme/shop.git",
        "https://example.com/acme/shop/",
        "https://me@example.com/acme/shop.git",
    ],
)
def test_every_address_of_a_repository_is_one_id(url):
    assert normalise_remote(url) == "example.com/acme/shop"


@pytest.mark.parametrize("remote", ["", "git@example.com:acme/shop.git"])
def test_subfolders_worktrees_and_links_are_one_project(tmp_path, remote):
    root = clone(tmp_path / "shop", remote)
    (root / "src").mkdir()
    (tmp_path / "link").symlink_to(root)
    (tmp_path / "inner").symlink_to(root / "src")
    folders = [
        root / "src",
        worktree(root, tmp_path / "fix"),
        tmp_path / "link",
        tmp_path / "inner",
    ]
    assert [project_at(str(folder)) for folder in folders] == [project_at(str(root))] * 4
    assert project_at(str(root)).id == (normalise_remote(remote) or str(root))


def test_origin_wins_and_its_password_is_dropped(tmp_path):
    root = clone(tmp_path / "shop")
    git(root, "remote", "add", "fork", "https://example.com/me/shop")
    git(root, "remote", "add", "origin", "https://me:hunter2@example.com/acme/shop")
    assert project_at(str(root)).remote_url == "https://example.com/acme/shop"


def test_a_directory_that_is_gone_is_known_by_its_record():
    assert project_at("/gone/shop/.claude/worktrees/fix").id == "/gone/shop"
    assert project_at("/gone/shop", "git@example.com:acme/shop").id == "example.com/acme/shop"
    assert project_at("").id == "unknown"


def test_the_nearest_known_project_holds_a_folder_that_is_gone():
    known = [Project(id="outer", path="/gone"), Project(id="inner", path="/gone/shop")]
    assert scope("/gone/shop/src", known) & {"outer", "inner"} == {"inner"}


def test_lessons_from_before_a_remote_was_added_stay_in_scope(tmp_path):
    root = clone(tmp_path / "shop")
    before = project_at(str(root))
    git(root, "remote", "add", "origin", "https://example.com/acme/shop")
    assert scope(str(root), [before]) == {before.id, "example.com/acme/shop"}


@pytest.mark.parametrize("rule", folders.SPELLINGS + folders.WORKTREES, ids=lambda rule: rule.name)
def test_each_rule_about_paths(rule):
    path, rewritten = rule.example
    assert folders.rewritten(path, (rule,)) == folders.folder_key(path) == rewritten
    assert folders.folder_key(rewritten) == rewritten
    assert folders.rewritten(rule.counterexample, (rule,)) == rule.counterexample
