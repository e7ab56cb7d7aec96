import random
import sqlite3
from contextlib import closing

import pytest

from beacon_tui.ingest.projects.clues import SIGNS, read_sign
from beacon_tui.ingest.retention import forget
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.ingest.projects.sessions import (
    FILES,
    LOG,
    USUAL,
    changed,
    claude,
    codex,
    imported,
    pushed,
)

KIM, LEE = "/home/kim/code", "/Users/lee/src"
ONE = {
    "clones with the same files": [
        claude(f"{KIM}/api", files=FILES),
        claude(f"{LEE}/api", files=FILES),
    ],
    "clones under other names": [claude(f"{KIM}/shop", LOG), claude(f"{LEE}/store", LOG)],
    "a remote in git's output": [
        codex(f"{KIM}/shop", "acme/shop"),
        claude("/w", pushed("acme/shop")),
    ],
    "a path that ends as the remote": [codex("/w", "acme/api"), claude(f"{LEE}/acme/api")],
    "a subfolder": [claude(f"{KIM}/shop/web/src"), claude(f"{KIM}/shop")],
    "a subfolder of another clone": [
        claude(f"{KIM}/shop", files=FILES),
        claude(f"{LEE}/shop/web", changed(*FILES)),
    ],
    "spellings of a drive": [claude("D:\\Shop"), claude("/d/shop"), claude("/mnt/d/shop/src")],
    "worktrees of tools": [
        claude(f"{KIM}/shop"),
        claude(f"{KIM}/shop.worktrees/fix"),
        claude("/home/kim/conductor/workspaces/shop/oslo"),
        codex("/home/kim/.codex/worktrees/a1b2/shop", "acme/shop"),
        claude("/home/kim/.codex/worktrees/c3d4/shop"),
        claude(f"{KIM}/shop", pushed("acme/shop")),
    ],
    "a sibling folder": [claude(f"{KIM}/shop", files=FILES), claude(f"{KIM}/shop-2", files=FILES)],
    "a worktree that git made": [
        claude(f"{KIM}/shop", ("git worktree add -b fix ../basket", "")),
        claude(f"{KIM}/basket"),
    ],
    "a renamed remote": [
        codex(f"{KIM}/shop", "acme/shop"),
        codex(f"{KIM}/shop", "acme/market"),
        claude(f"{KIM}/shop"),
        codex(f"{LEE}/market", "acme/market"),
    ],
    "a fork": [codex(f"{KIM}/api", "acme/api", LOG), codex(f"{LEE}/api", "lee/api", LOG)],
}
APART = {
    "namesakes": [claude(f"{KIM}/api", files=USUAL), claude(f"{LEE}/api", files=USUAL)],
    "namesakes with remotes": [
        codex(f"{KIM}/api", "acme/api", changed(*FILES)),
        codex(f"{LEE}/api", "other/api", changed(*FILES)),
    ],
    "one container path": [
        codex("/app", "acme/shop", LOG),
        codex("/app", "acme/blog", changed(*FILES)),
        claude("/app", LOG, files=FILES),
    ],
    "one container path, told by git": [claude("/app", pushed(one)) for one in ("a/x", "b/y")],
    "a folder of projects": [claude(KIM, branch="HEAD"), claude(f"{KIM}/a"), claude(f"{KIM}/b")],
    "a home that is a repository": [claude("/home/kim"), claude(f"{KIM}/shop")],
    "a clone inside another": [claude(f"{KIM}/a", pushed("x/a")), codex(f"{KIM}/a/lib", "y/lib")],
    "a look at another repository": [
        claude(f"{KIM}/shop", LOG),
        claude(f"{KIM}/blog", (f"cd ../shop && {LOG[0]}", LOG[1])),
    ],
    "children of a template": [
        codex("/a/b/shop", "acme/shop", LOG),
        codex("/a/c", "lee/blog", LOG),
    ],
}


@pytest.mark.parametrize("sign", SIGNS, ids=lambda sign: sign.name)
def test_each_sign(sign):
    *call, found = sign.example
    assert list(read_sign(sign, *call)) == [found]
    assert not list(read_sign(sign, *sign.counterexample))


@pytest.mark.parametrize("case", ONE)
def test_one_repository_is_one_project(workspace, case):
    projects = imported(workspace, *ONE[case])
    assert len(projects) == len(ONE[case])
    assert len({project.id for project in projects}) == 1
    assert len({project.path for project in projects}) > 1


@pytest.mark.parametrize("case", APART)
def test_unrelated_repositories_stay_apart(workspace, case):
    assert len({project.id for project in imported(workspace, *APART[case])}) == len(APART[case])


def test_neither_order_nor_chunking_matters(workspace, tmp_path):
    cases = (
        ONE["a renamed remote"],
        ONE["a remote in git's output"],
        ONE["clones with the same files"],
    )
    sessions = [one for case in (*cases, APART["one container path"]) for one in case]
    expected, chance = imported(workspace, *sessions), random.Random(1)
    (home := tmp_path / "other").mkdir()
    with Workspace(Places.choose(home=home, data=home / "data")) as other:
        waiting = [(place, list(records)) for place, records in sessions]
        while waiting := [one for one in waiting if one[1]]:
            place, records = chance.choice(waiting)
            found = imported(other, (place, records[:3]))
            del records[:3]
    assert found == expected


def test_an_append_touches_no_other_session(workspace):
    place, records = claude(f"{LEE}/api", LOG, files=FILES)
    imported(workspace, claude(f"{KIM}/api", files=FILES), (place, records[:-2]))
    revision = workspace.history.revision
    imported(workspace, (place, records[-2:]))
    assert len(workspace.history.changed_traces(revision)) == 1


def test_a_history_from_before_is_joined_without_its_sources(workspace, home):
    sessions = ONE["clones under other names"]
    joined = imported(workspace, *sessions)
    for place, _ in sessions:
        place(home).unlink()
    with closing(sqlite3.connect(workspace.history.db.path)) as db:
        db.executescript(
            """DELETE FROM clues; DELETE FROM visits; DELETE FROM sites; UPDATE traces
            SET summary = json_set(summary, '$.project.id', json_extract(summary, '$.cwd'))"""
        )
    assert imported(workspace) == joined


def test_lessons_are_found_from_every_spelling_and_under_every_id(workspace, teach, is_served):
    (first,) = imported(workspace, claude(f"{LEE}/shop", LOG))
    teach(first)
    sessions = claude("D:\\store", LOG), codex(f"{KIM}/shop", "acme/shop", LOG)
    assert imported(workspace, *sessions, claude("/srv/x/shop"))[0].id == "example.com/acme/shop"
    assert first.id in workspace.lessons.project_map.ids_of("example.com/acme/shop")
    for directory in (
        "/d/store/src",
        f"{KIM}/shop/.claude/worktrees/new",
        "/home/kim/.codex/worktrees/e5f6/shop",
        "/Users/lee/conductor/workspaces/shop/lima/web",
    ):
        assert is_served(directory), directory
    for directory in ("/srv/x/shop", "/home/max/.codex/worktrees/e5f6/shop", KIM):
        assert not is_served(directory), directory


def test_lessons_outlast_the_sessions_that_joined_their_project(workspace, teach, is_served):
    imported(workspace, *ONE["clones under other names"])
    teach(workspace.history.traces()[0].project)
    forget(workspace, workspace.history.traces()[1].id)
    r.ingest(workspace)
    assert is_served(f"{KIM}/shop") and is_served(f"{LEE}/store")


def test_excluding_a_project_hides_all_its_clones(workspace, places):
    imported(workspace, codex("/w", "acme/shop", LOG), claude(f"{LEE}/shop", LOG), claude("/blog"))
    r.append(places.settings, b'[exclude]\nprojects = ["example.com/acme/shop"]\n')
    with Workspace(places) as again:
        assert [project.id for project in imported(again)] == ["/blog"]
