import pytest

from beacon_index.checkout.projects import project_at
from beacon_tui.delivery.export import Exporter
from tests.cli.conftest import cli
from tests.lessons.review.conftest import clock, review, workspace

__all__ = ["cli", "clock", "review", "workspace"]


def checkout(folder):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/config").write_text(
        f'[remote "origin"]\nurl = git@example.com:acme/{folder.name}.git\n'
    )
    return project_at(str(folder))


@pytest.fixture
def root(home):
    return home / "code/shop"


@pytest.fixture
def shop(root):
    return checkout(root)


@pytest.fixture
def blog(home):
    return checkout(home / "code/blog")


@pytest.fixture
def export(workspace):
    return Exporter(workspace)


@pytest.fixture
def turn_on(export, shop):
    def turn_on(kind, directory=shop.path):
        plan = export.proposal(kind, directory).plan
        export.add(plan.destination)
        return plan.changes[0].path

    return turn_on
