import pytest

from beacon_index.model import Content, Event, Evidence, Project, UserError
from beacon_tui.lessons.citations.citing import objections, suggested
from beacon_tui.lessons.review.verdicts import Review

SAID = {
    "Run `./scripts/test.sh -v`.": ["scripts/test.sh"],
    "Run scripts/test.sh, then make db-reset.": ["scripts/test.sh", "make db-reset"],
    "Run:\n```sh\nTZ=UTC make -j 4 test\njust serve\n```": ["make test", "just serve"],
    "Use `pnpm --filter web i18n:extract` and `uv run till`.": [
        "pnpm run i18n:extract",
        "uv run till",
    ],
    "Add the module to `models/__init__.py`.": ["app/models/__init__.py"],
    "Keep `RETRIES = 3` in app/config.py.": ["app/config.py: RETRIES = 3"],
    "Do not run `make test`; use `scripts/test.sh`.": ["scripts/test.sh"],
    "Use `make db-reset` instead of `tools/test.sh`.": ["make db-reset"],
    "`make test` fails here. Run `npm run lint`.": ["npm run lint"],
    "Create the tables with `make db-reset`.": ["make db-reset"],
    "Create `app/config.py` first. Then edit app/config.py.": [],
    "Set TZ. Else it fails with `app/config.py:3: bad zone`.": [],
    "The user said so.\nThe agent then changed `app/config.py`.": [],
    "Never edit app/config.py.": [],
    "Run `cp tools/test.sh scripts/test.sh`.": ["tools/test.sh"],
    "Run `bin/setup`, `make seed`, `uv run pytest` and `test.sh`.": [],
    "Set it in `.env`, then run `node dist/index.js build/out.js node_modules/vite`.": [],
    'It stops with "cannot open app/config.py today".': [],
    "Round to cents.\nVerify with `make test`.": [],
    "Prefer short names, and make sure that the app has tests.": [],
}


@pytest.mark.parametrize(("body", "cited"), SAID.items())
def test_a_lesson_cites_what_it_relies_on(template, body, cited):
    assert suggested(Content(title="Mind this", body=body), [], template.project) == cited


def test_evidence_counts_where_the_text_points_at_it(template):
    events = [
        Event(id="1", type="file", path=str(template.root / "app/config.py")),
        Event(id="2", type="file", path="scripts/test.sh", cwd=str(template.root)),
        Event(id="3", type="command", command="make db-reset && npm run lint", outcome="ok"),
    ]
    content = Content(body="Set `TIMEOUT = 30`, run the db-reset target and `test.sh`.")
    assert sorted(
        suggested(content, [Evidence(trace_id="t", events=events)], template.project)
    ) == [
        "app/config.py: TIMEOUT = 30",
        "make db-reset",
        "scripts/test.sh",
    ]


def test_typed_citations_are_told_what_is_wrong(template):
    faults = {
        "bin/setup": "not in the checkout",
        ".env": "fresh clone",
        "app/config.py: RETRIES = 9": "not in that file",
        "make seed": "not defined",
        "make test -j 4": "more than",
        "../x": "outside",
    }
    found = objections([*faults, "make test", "", "`app`"], template.project)
    assert all(why in said for why, said in zip(faults.values(), found, strict=True))
    assert len(objections([*faults], Project(id="far", path="/not/here"))) == 2


def test_citations_follow_an_edit_and_keep_what_the_reviewer_typed(workspace, repo, learn):
    review = Review(workspace)

    def edit(**fields):
        entry = review.find(lesson.id)
        return review.revise(entry, entry.content.model_copy(update=fields)).content.citations

    lesson = learn("Run `scripts/test.sh`.")
    assert edit(citations=["scripts/test.sh", " justfile\r\n"]) == ["scripts/test.sh", "justfile"]
    (repo.root / "scripts/test.sh").unlink()
    assert edit(body="Always run `scripts/test.sh`.") == ["scripts/test.sh", "justfile"]
    assert edit(body="Run `make test`.") == ["justfile", "make test"]
    with pytest.raises(UserError, match="bin/setup"):
        edit(citations=["bin/setup"])
    with pytest.raises(UserError, match="20 citations"):
        edit(citations=[f"file{number}" for number in range(21)])
    assert edit(personal=True) is None


def test_a_line_with_a_secret_is_cited_by_its_file(repo, learn):
    line = f'TOKEN = "ghp_{"a1B2c3" * 6}"'
    repo.write("app/keys.py", line)
    assert learn("Mind it.", citations=[f"app/keys.py: {line}"]).content.citations == [
        "app/keys.py"
    ]
