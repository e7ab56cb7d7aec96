"""Results that are kept, in memory or between runs, are exactly what a fresh start would give."""

import random
import shutil
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from rich.console import Console

from beacon_index.model import SECOND, UserError
from beacon_tui.cli.sessions.shapes import inbox_item
from beacon_tui.ingest.retention import forget
from beacon_tui.lessons.review import causes, first_screen
from beacon_tui.lessons.review.queue import changes_by_the_clock, queue
from beacon_tui.lessons.review.verdicts import LATER, Review
from beacon_tui.lessons.review.warnings import warnings_document
from beacon_tui.lessons.upkeep.proposer import Proposer
from beacon_tui.ui.render import drafts
from beacon_tui.ui.theme import styles
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.properties import seeds

NOISE = "error: the mock gateway refused the handshake"
TURBO = [("frob build --turbo", "frob: unknown flag: --turbo", 2), ("frob build",)]
STORIES = [
    TURBO,
    [("frob build --turbo",)],
    [("frob pack", "error: the lease for the depot has lapsed", 1), ("DEPOT=local frob pack",)],
    [("frob pack",)],
    [("timeout 9 make", "zsh: command not found: timeout", 127), ("make",)],
    [("timeout 5 true",)],
    [("quux rope", f"{NOISE}\nfatal: the rope is frayed", 1)],
    [("quux sail", f"{NOISE}\nfatal: the sail is torn", 1)],
    [("quux all", f"{NOISE}\n3 passed")],
    [("Skill", {"skill": "ship"}, "<tool_use_error>Unknown skill: ship</tool_use_error>")],
    ["From now on, never run `frob pack`."],
]


def listed(workspace):
    Proposer(workspace).run()
    entries = queue(workspace, everything=True)
    shown = [inbox_item(entry) | warnings_document(workspace, entry) for entry in entries]
    causes.save_results(workspace)
    return shown


def in_a_new_run(workspace):
    with Workspace(workspace.places, workspace.clock) as other:
        return listed(other)


def from_nothing(workspace, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for db in (workspace.history.db, workspace.lessons.db):
        db.copy_to(folder / db.path.name)
    with closing(Workspace(replace(workspace.places, data=folder), workspace.clock)) as copy:
        return listed(copy)


def kept_text(workspace):
    return b"".join(path.read_bytes() for path in (workspace.places.data / "results").iterdir())


@pytest.mark.property
@seeds(4)
def test_whatever_happens_kept_results_equal_fresh_ones(seed, sessions, review, tmp_path):
    chance, workspace = random.Random(seed), review.workspace

    def add_or_extend_a_session():
        number = chance.randrange(12)
        steps = [step for story in chance.sample(STORIES, 2) for step in story]
        sessions.add(*steps, cwd=f"/srv/project{number % 3}", name=f"n{number}")

    def entry():
        return chance.choice(queue(workspace, everything=True))

    moves = [
        *[add_or_extend_a_session] * 8,
        lambda: review.approve(entry()),
        lambda: review.approve(one := entry(), one.content.model_copy(update={"guard": "quux"})),
        lambda: review.reject(entry()),
        lambda: review.postpone(entry()),
        lambda: causes.merge(workspace, [entry().item, entry().item]),
        lambda: causes.split(workspace, entry().item),
        lambda: forget(workspace, chance.choice(workspace.history.traces()).id),
        review.undo,
    ]
    for move in [add_or_extend_a_session] * 3 + chance.sample(moves, len(moves)):
        with suppress(UserError, IndexError):
            move()
        r.ingest(workspace)
        fresh = from_nothing(workspace, tmp_path / "fresh")
        assert in_a_new_run(workspace) == listed(workspace) == fresh


def test_a_new_run_drafts_only_for_the_project_that_changed(sessions, workspace, monkeypatch):
    sessions.add(*STORIES[2], cwd="/srv/till").add(*STORIES[2], cwd="/srv/blog").inbox()
    drafted, draft = [], causes.draft_from_item
    monkeypatch.setattr(
        causes, "draft_from_item", lambda *of: drafted.append(of[0].project.id) or draft(*of)
    )
    r.ingest(workspace)
    sessions.add(("ls",), cwd="/srv/blog")
    r.ingest(workspace)
    assert len(in_a_new_run(workspace)) == 2 and drafted == ["/srv/blog"]


def test_a_success_in_another_session_takes_back_a_stored_guard(sessions, workspace):
    assert sessions.add(*TURBO).inbox()[0].content.guard
    sessions.add(TURBO[0][:1])
    r.ingest(workspace)
    assert in_a_new_run(workspace)[0]["draft"]["guard"] == ""


@pytest.mark.parametrize(
    "spoil", [lambda b: b[:-9], lambda b: b.replace(b"frob", b"fraz"), lambda _: b""]
)
def test_a_damaged_file_is_worked_out_again(sessions, workspace, spoil):
    sessions.add(*TURBO).inbox()
    expected, file = listed(workspace), workspace.places.data / "results/drafts"
    assert file.stat().st_mode & 0o077 == 0
    file.write_bytes(spoil(file.read_bytes()))
    assert in_a_new_run(workspace) == expected


@pytest.mark.parametrize("how", ["forget", "age", "exclusion"])
def test_the_text_of_a_removed_session_is_not_kept(sessions, workspace, how):
    sessions.add(*TURBO, cwd="/srv/till").inbox()
    late = causes.causes_in(workspace)
    screen = first_screen.mark_of(workspace), queue(workspace)
    first_screen.keep(workspace, *screen)
    assert b"--turbo" in kept_text(workspace)
    if how == "forget":
        forget(workspace, workspace.history.traces()[0].id)
    elif how == "age":
        workspace.settings.history.max_age_days = 1
    else:
        workspace.settings.exclude.paths = ["/srv/till"]
    r.ingest(workspace)
    assert b"--turbo" not in kept_text(workspace)
    # A thread that began before the removal saves after it.
    late.record([], (None, ""))
    late.save()
    first_screen.keep(workspace, *screen)
    assert b"--turbo" not in kept_text(workspace)


def test_the_inbox_is_known_to_change_when_a_session_rests_or_later_comes(sessions, review, clock):
    workspace = review.workspace
    review.postpone(sessions.add(*TURBO).inbox()[0])
    entries, rested = queue(workspace), workspace.history.traces()[0].updated_at + 120 * SECOND
    assert changes_by_the_clock(workspace, entries, clock.now) == [clock.now + LATER]
    assert min(changes_by_the_clock(workspace, entries, rested - SECOND)) == rested


def test_the_first_screen_shows_and_approves_what_the_whole_inbox_would(workspace, sessions):
    for story in [*STORIES, *[TURBO] * 5]:
        sessions.add(*story)
    sessions.inbox()
    whole = queue(workspace)
    first_screen.keep(workspace, first_screen.mark_of(workspace), whole)
    kept, review = first_screen.recall(workspace), Review(workspace)

    def seen(entry):
        lesson = review.preview(entry).model_dump(exclude={"created_at", "updated_at"})
        card = drafts.card(entry, drafts.Warnings(), str, is_roomy=True, is_paused=False)
        with (console := Console(theme=styles("beacon-dark"), width=200)).capture() as drawn:
            console.print(drafts.row(entry, 200, is_marked=False), card)
        return entry.id, entry.score, lesson, drawn.get()

    assert len(kept[0].item.found) < len(whole[0].item.found) == 6
    assert list(map(seen, kept)) == list(map(seen, whole))
    review.reject(kept[0])
    assert first_screen.recall(workspace) == []
    assert whole[0].id not in [entry.id for entry in queue(workspace)]
