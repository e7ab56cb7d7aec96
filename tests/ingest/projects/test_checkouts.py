"""A project's lessons outlast whatever is done to its checkout."""

import shutil

import pytest

from beacon_index.checkout.projects import project_at
from tests.index.test_projects import clone, git
from tests.ingest.projects.conftest import TITLE
from tests.ingest.projects.sessions import claude, imported

REMOTE, OTHER = "git@example.com:acme/shop.git", "https://example.org/new/market"


def started(folder, remote=REMOTE):
    git(clone(folder, remote), "commit", "--allow-empty", "-m", f"Start {folder} of {remote}")
    return folder


def set_url(root):
    git(root, "remote", "set-url", "origin", OTHER)
    return root


def remove_remote(root):
    git(root, "remote", "remove", "origin")
    return root


def move(root):
    return root.rename(root.with_name("elsewhere"))


def move_to_another_disk(root):
    copy = shutil.copytree(root, root.with_name("copied"))
    shutil.rmtree(root)
    return copy


def clone_again(root):
    git(root.parent, "clone", move(root), root)
    return root


CHANGES = [
    (set_url,),
    (remove_remote,),
    (remove_remote, move),
    (set_url, move_to_another_disk),
    (clone_again, set_url),
]


def forget_checkouts(workspace):
    """As the first release left the store."""
    for table in ("project_ids", "project_folders"):
        workspace.lessons.db.run(f"DELETE FROM {table}")


@pytest.fixture
def root(tmp_path):
    return started(tmp_path / "code/shop")


@pytest.mark.parametrize("changes", CHANGES, ids=lambda steps: "+".join(s.__name__ for s in steps))
async def test_lessons_follow_a_checkout(workspace, agent, root, teach, is_served, changes):
    teach(*imported(workspace, claude(root)))
    for change in changes:
        root = change(root)
    async with agent(root) as client:
        assert TITLE in str(await client.call_tool("get_memory_context", {}))
    assert is_served(root)
    assert len({project.id for project in imported(workspace, claude(root))}) == 1
    assert is_served(root)


def test_a_lesson_outlasts_the_worktree_that_it_came_from(workspace, root, teach, is_served):
    git(root, "worktree", "add", worktree := root.with_name("fix"))
    teach(*imported(workspace, claude(worktree)))
    git(root, "worktree", "remove", worktree)
    assert is_served(set_url(root)) and is_served(worktree)
    assert len({one.id for one in imported(workspace, claude(root), claude(worktree))}) == 1


def test_another_repository_at_the_same_path_gets_nothing(workspace, root, teach, is_served):
    teach(*imported(workspace, claude(root)))
    moved = move(root)
    assert not is_served(started(root, "git@example.com:other/shop.git"))
    assert len({project.id for project in imported(workspace, claude(root))}) == 2
    assert is_served(moved) and not is_served(root)


@pytest.mark.parametrize("change", [set_url, remove_remote])
@pytest.mark.parametrize("learned_here", [True, False])
@pytest.mark.parametrize("is_old_store", [True, False])
def test_export_keeps_its_file(
    workspace, cli, root, teach, is_served, change, learned_here, is_old_store
):
    teach(project_at(str(root) if learned_here else "/home/lee/shop", REMOTE))
    assert cli("export", "add", "agents_md", "--project", root, "--yes").status == 0
    written = (root / "AGENTS.md").read_text()
    if is_old_store:
        forget_checkouts(workspace)
    change(root)
    for command in ("sync", "export", "export"):
        assert cli(command).status == 0
        assert (root / "AGENTS.md").read_text() == written
    assert TITLE in written and is_served(move(root))


def test_export_leaves_the_file_of_a_checkout_that_has_moved(cli, root, teach):
    teach(project_at(str(root)))
    cli("export", "add", "agents_md", "--project", root, "--yes")
    moved = move(root)
    assert "is not a folder here" in "".join(cli("export")[1:])
    assert TITLE in (moved / "AGENTS.md").read_text()


def test_lessons_of_the_first_release_follow_a_new_remote(workspace, root, teach, is_served):
    teach(project_at(str(root)))
    forget_checkouts(workspace)
    set_url(root)
    imported(workspace)
    assert is_served(move(root))
