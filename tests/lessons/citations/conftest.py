import shutil
import subprocess

import pytest

from beacon_index.checkout.projects import project_at
from beacon_index.model import Content
from beacon_tui.lessons.review.verdicts import Review
from tests.cli.conftest import cli  # noqa: F401
from tests.hook.conftest import ask  # noqa: F401
from tests.mcp.conftest import agent  # noqa: F401

SCRIPT = "#!/bin/sh\nexport TILL_ENV=test\ncd tests\npython3 -m unittest\n"
FILES = {
    ".gitignore": ".env\nnode_modules/\ndist/\n",
    "scripts/test.sh": SCRIPT,
    "tools/test.sh": "echo another script of that name\n",
    "app/config.py": "import os\n\nRETRIES = 3\nTIMEOUT = 30\n",
    "app/models/__init__.py": "from app import config\n",
    "Makefile": ".PHONY: db-reset\nFLAGS := -v\ndb-reset test: deps\n\techo seed: done\n",
    "justfile": "port := '80'\n@serve host='a':\n    echo\nalias s := serve\n",
    "package.json": '{"scripts": {"lint": "eslint ."}, "dependencies": {"vite": "5"}}',
    "apps/web/package.json": '{"scripts": {"i18n:extract": "lingui"}}',
    "pyproject.toml": '[project.scripts]\ntill = "app:main"\n',
}


class Repository:
    def __init__(self, root):
        self.root, self.project = root, project_at(str(root))

    def git(self, *arguments):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *who, *arguments], cwd=self.root, check=True, capture_output=True)

    def write(self, path, text="text\n"):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change")


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    made = Repository(tmp_path_factory.mktemp("template"))
    made.git("init", "--template=")
    made.git("remote", "add", "origin", "git@example.com:acme/till.git")
    for path, text in FILES.items():
        made.write(path, text)
    made.commit()
    for path in (".env", "dist/index.js", "node_modules/vite/package.json", "build/out.js"):
        made.write(path, '{"scripts": {"prepack": "x"}}')
    return made


@pytest.fixture
def repo(template, tmp_path):
    return Repository(shutil.copytree(template.root, tmp_path / "till"))


@pytest.fixture
def learn(workspace, repo):
    def learn(body, title="Run the unit tests properly", **fields):
        review = Review(workspace)
        candidate = review.create(Content(title=title, body=body, **fields), repo.project, [])
        return review.approve(review.find(candidate.id))

    return learn
