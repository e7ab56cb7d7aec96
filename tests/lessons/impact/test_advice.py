import pytest

from beacon_index.model import Content
from beacon_tui.lessons.impact.advice import follows, remedies


@pytest.mark.parametrize(
    ("text", "failed", "following", "not_following"),
    [
        (
            "Set TILL_ENV=test for the tests.",
            "",
            "export TILL_ENV='test' && pytest",
            "TILL_ENV=dev pytest",
        ),
        ("Run `TZ=UTC pytest tests/a.py`.", "pytest tests/a.py", "TZ=UTC pytest -q b.py", "pytest"),
        ("Use `uv run pytest`, not `pytest`.", "", "cd api && uv run pytest -x", "pytest"),
        ("Use `pnpm install` instead of `npm install`.", "", "pnpm install", "npm install"),
        ("Pass --no-sandbox to it.", "chromium a.html", "chromium --no-sandbox", "x --no-sandbox"),
        ("Run `node --test`.\n`node --test test/` fails.", "", "node --test", "node --test test/"),
        ("Run `tool scan`.", "tool scan --head", "tool scan --fast", "tool scan --head"),
        ("Run `make gen`, then `go test ./...`.", "go test ./api", "make gen", "go test ./..."),
        ("Do this:\n```sh\n$ make gen\n```", "", "make gen", "echo make gen"),
        (
            "Run `git commit --no-verify -m <message>`.",
            "git commit -m a",
            "git commit --no-verify -m b",
            "git commit -m b",
        ),
        ("If `make` stops, run `rm -rf .next`.", "", "rm -rf .next", "rm -rf dist"),
        ("Run `make gen`. Never run `make clean`.", "", "make gen", "make clean"),
    ],
)
def test_a_remedy_is_what_the_lesson_advises(text, failed, following, not_following):
    found = remedies(Content(body=text), [failed])
    assert follows(following, found)
    assert not follows(not_following, found)


def test_a_retry_cannot_be_told_from_an_ordinary_run():
    retry = Content(body="Run `pnpm test` again: it passed on a retry.")
    assert not follows("pnpm test", remedies(retry, ["pnpm test unit"]))


def test_the_command_that_failed_is_no_remedy():
    retry = Content(body="Run `git checkout -b <branch>` outside the sandbox.")
    assert not follows("git checkout -b two", remedies(retry, ["git checkout -b one"]))
