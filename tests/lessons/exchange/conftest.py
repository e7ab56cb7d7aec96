import shutil

import pytest

from beacon_index.checkout.projects import project_at
from beacon_index.model import Content
from beacon_tui.lessons.exchange import sharing
from beacon_tui.lessons.exchange.gather import gather
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Places, Workspace
from tests.cli.conftest import cli  # noqa: F401

REMOTE = "git@example.com:acme/shop.git"


def checkout(root, remote=REMOTE):
    (root / ".git").mkdir(parents=True)
    (root / ".git/config").write_text(f'[remote "origin"]\n\turl = {remote}\n')
    return root


class Member:
    """One person, with a clone and a store of their own."""

    def __init__(self, home):
        self.root = checkout(home / "shop")
        self.folder = self.root / ".beacon/lessons"
        self.workspace = Workspace(Places.choose(home=home, data=home / "data"))
        self.store, self.review = self.workspace.lessons, Review(self.workspace)

    def learn(self, title, body="Set TZ=UTC.", evidence=(), **fields):
        content = Content(title=title, body=body, **fields)
        candidate = self.review.create(content, project_at(str(self.root)), evidence)
        return self.review.approve(self.review.find(candidate.id))

    def share(self, lesson, **options):
        return sharing.share(self.workspace, lesson.id, **options)

    def edit(self, lesson, **fields):
        entry = self.review.find(lesson.id)
        return self.review.revise(entry, entry.content.model_copy(update=fields))

    def write(self, name, body, header="title: Pin the zone"):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(f"---\n{header}\n---\n{body}\n")
        return self.folder / name

    def pull(self, other):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(other.folder, self.folder)

    def gather(self):
        return gather(self.workspace, str(self.root))

    def inbox(self):
        self.gather()
        return queue(self.workspace)

    def accept(self):
        (entry,) = self.inbox()
        return self.review.approve(entry)

    def served(self):
        self.gather()
        return sorted(lesson.content.body for lesson in self.store.select(["approved"]))

    def trust(self, entry=REMOTE):
        self.workspace.settings.team.trust = [entry]


@pytest.fixture
def ann(tmp_path):
    member = Member(tmp_path / "ann")
    with member.workspace:
        yield member


@pytest.fixture
def bob(tmp_path):
    member = Member(tmp_path / "bob")
    with member.workspace:
        yield member
