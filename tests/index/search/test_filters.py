import pytest

from beacon_index.model import parse_time
from tests import records as r
from tests.records import CLAUDE_TRACE, append, claude, claude_file, ingest

DAY = 86400
NOW = parse_time(r.stamp(10 * DAY + 60))
CURSOR_TRACE = "session:cursor:other"


@pytest.fixture
def search(home, workspace):
    edit = {"file_path": "/srv/till/src/Pricing.py", "old_string": "x", "new_string": "tax"}
    append(
        claude_file(home),
        claude(1, "user", "add tax"),
        r.claude_call(2, "read", "Read", {"file_path": "/srv/till/my docs/tax.md"}),
        r.claude_call(3, "edit", "Edit", edit),
        *r.claude_run(4, "make tax", "no rule", 2),
    )
    elsewhere = r.beacon_command(10 * DAY, "grep tax", result={"exit_code": 0}, harness="cursor")
    elsewhere["session"] = {"id": "other", "working_directory": "/srv/till roll"}
    append(r.beacon_log(home), elsewhere)
    ingest(workspace)
    return workspace.search


def titles(search, query, limit=9, **options):
    hits = search.page(query, limit=limit, now=NOW, **options).hits
    return [hit.event.title.split("/")[-1] for hit in hits]


def test_filters_alone_list_the_newest_first(search):
    for query, expected in {
        "harness:claude": ["make tax", "Pricing.py", "tax.md", "add tax"],
        "HARNESS:Cursor": ["grep tax"],
        "-harness:claude": ["grep tax"],
        "project:till type:command": ["make tax"],
        'project:"till roll"': ["grep tax"],
        "project:til type:command": ["grep tax", "make tax"],
        "file:pricing.py": ["Pricing.py"],
        "file:*.md": ["tax.md"],
        "type:edit,prompt": ["Pricing.py", "add tax"],
        "type:read type:user_message": ["tax.md", "add tax"],
        "is:failed": ["make tax"],
        "type:command -is:failed": ["grep tax"],
        "since:2d": ["grep tax"],
        "since:today": ["grep tax"],
        "since:2026-03-07": ["grep tax"],
        "until:yesterday type:command": ["make tax"],
        "type:command -rule": ["grep tax"],
        "is:failed harness:": ["make tax"],
        "is:failed harness:cursor": [],
    }.items():
        assert titles(search, query) == expected, query
        assert search.remarks(query) == []


def test_words_keep_to_filters_traces_and_pages(search):
    assert titles(search, "tax is:failed") == ["make tax"]
    assert titles(search, "tax", traces={CURSOR_TRACE}) == ["grep tax"]
    assert search.page("tax", limit=9, traces=set()).total == 0
    pages = [titles(search, "tax", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [title for page in pages for title in page] == titles(search, "tax")
    assert search.matching_traces("tax -harness:cursor") == {CLAUDE_TRACE}


def test_a_bad_value_is_remarked_on(search):
    for query, said in {
        "harness:nope": "cursor, claude_code",
        "project:nope": "till",
        "type:command,nope": "prompt",
        "is:nope": "failed",
        "file:nope": "no file",
        "since:2026-13-45": "not a time",
        "until:9999-12-31": "not a time",
    }.items():
        page = search.page(query, limit=9)
        assert page.hits == [] and query in page.remarks[0] and said in page.remarks[0]


def test_names_and_values_complete(search):
    for typed, expected in {
        "tax har": ["tax harness:"],
        "-ty": ["-type:"],
        "harness:": ["harness:cursor", "harness:claude_code"],
        "project:till": ['project:"till roll"'],
        'project:"till r': ['project:"till roll"'],
        "type:edit,pr": ["type:edit,prompt"],
        "file:pri": ["file:Pricing.py"],
        "file:src/": ["file:src/Pricing.py"],
        "is:f": ["is:failed"],
        "since:y": ["since:yesterday"],
        "is:failed": [],
        "har ": [],
    }.items():
        assert [one.query for one in search.completions(typed)] == expected, typed
