import pytest

from beacon_index.model import Project
from tests.ingest.projects.sessions import LOG, claude, codex, imported
from tests.records import append

SHOP, BLOG, CLONE = "/home/kim/shop", "/home/kim/blog", "/home/lee/shop"


def sessions_by_id(cli, *arguments):
    listed = cli.json("projects", *arguments)["projects"]
    return {project["id"]: project["sessions"] for project in listed}


@pytest.fixture
def two(workspace):
    return imported(workspace, claude(SHOP, LOG), claude(CLONE, LOG), claude(BLOG))


def test_a_merge_shares_lessons_and_can_be_taken_back(cli, two, teach, is_served):
    teach(two[0])
    assert sessions_by_id(cli, "merge", "blog", CLONE) == {BLOG: 3}
    teach(Project(id=BLOG, path=CLONE), "Learned while merged")
    assert is_served(BLOG) and is_served(SHOP, "Learned while merged")
    assert sessions_by_id(cli, "split", SHOP) == {SHOP: 2, BLOG: 1}
    assert is_served(CLONE) and not is_served(BLOG)
    assert is_served(SHOP, "Learned while merged") and not is_served(BLOG, "Learned while merged")


def test_a_split_outweighs_evidence_and_takes_its_lessons(workspace, cli, two, teach, is_served):
    teach(two[1])
    assert sessions_by_id(cli, "split", CLONE) == {SHOP: 1, CLONE: 1}
    imported(workspace, claude(CLONE, LOG))
    assert sessions_by_id(cli, "list") == {SHOP: 1, CLONE: 2, BLOG: 1}
    assert is_served(CLONE) and not is_served(SHOP)
    assert sessions_by_id(cli, "merge", SHOP, CLONE) == {SHOP: 3}
    assert is_served(SHOP)


@pytest.mark.parametrize("part", [CLONE, "git@example.com:lee/shop.git"])
def test_a_fork_is_split_off_by_folder_or_remote(workspace, cli, part):
    imported(workspace, codex(SHOP, "acme/shop", LOG), codex(CLONE, "lee/shop", LOG), claude(CLONE))
    parts = {"example.com/acme/shop": 1, "example.com/lee/shop": 2}
    assert sessions_by_id(cli, "split", part) == parts


def test_a_folder_is_split_from_others_with_its_remote(workspace, cli, teach, is_served):
    teach(imported(workspace, codex(SHOP, "acme/shop"), codex(CLONE, "acme/shop"))[1])
    assert sessions_by_id(cli, "split", CLONE) == {"example.com/acme/shop": 1, CLONE: 1}
    assert is_served(CLONE) and not is_served(SHOP)


def test_projects_that_have_only_lessons_merge_and_split(cli, teach, is_served):
    teach(Project(id=SHOP, path=SHOP))
    teach(Project(id=BLOG, path=BLOG), "Another")
    assert sessions_by_id(cli, "merge", SHOP, BLOG) == {SHOP: 0} and is_served(BLOG)
    assert sessions_by_id(cli, "split", BLOG) == {SHOP: 0, BLOG: 0} and not is_served(BLOG)


def test_choices_outlast_a_new_history_and_damage_and_come_back_with_a_backup(home, places, cli):
    for place, records in (claude(SHOP), claude(BLOG)):
        append(place(home), *records)
    cli("projects", "merge", SHOP, BLOG)
    saved = cli.json("backup", home / "saved.db")["path"]
    (places.data / "history.db").unlink()
    (places.data / "lessons.db").write_bytes(b"damaged" * 1000)
    assert sessions_by_id(cli, "list") == {SHOP: 2}
    assert len(sessions_by_id(cli, "split", BLOG)) == 2
    assert cli("restore", saved).status == 0
    assert sessions_by_id(cli, "list") == {SHOP: 2}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["merge", SHOP, "nowhere"], "project not found: nowhere"),
        (["merge", SHOP, CLONE], "already"),
        (["merge", SHOP, ""], "project not found"),
        (["split", BLOG], "nothing to split"),
        (["split", "shop"], f"{SHOP}, {CLONE}"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cli, two, arguments, reason):
    before, result = cli("projects", "list").out, cli("projects", *arguments)
    assert result.status == 1 and reason in result.err
    assert cli("projects", "list").out == before
