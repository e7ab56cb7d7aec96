import shutil

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from beacon_index.search import Matcher, SearchIndex, snippet
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.properties import examples
from tests.records import CLAUDE_TRACE, append, claude, claude_file, found, ingest

TRACEBACK = """Traceback (most recent call last):
  File "{}/ledger.py", line {}, in settle
    return amounts[currency]
KeyError: 'CHF'"""


@pytest.fixture
def indexed(home, workspace):
    edit = {"file_path": "till/pricing.py", "old_string": "x", "new_string": "fooBarBaz()"}
    append(
        claude_file(home),
        claude(1, "user", "请先运行数据库迁移再测试"),
        *r.claude_run(2, "serve", "\x1b[31mDATABASE_URL\x1b[0m is not set", 1),
        r.claude_call(3, "call-3", "Edit", edit),
        *r.claude_run(4, "git commit --no-verify"),
        *r.claude_run(5, "pytest", TRACEBACK.format("/srv/till", 12), 1),
        r.claude_call(6, "call-6", "mcp__wiki__get", {"pages": [{"title": "Crème brûlée"}]}),
        claude(7, "assistant", "The database: verify it, no? 移动 变迁 py pricing"),
    )
    ingest(workspace)
    return workspace


@pytest.mark.parametrize(
    ("query", "call"),
    [
        ("DATABASE_URL", "call-2"),
        ("database_ur", "call-2"),
        ("pricing.py", "call-3"),
        ("till/pri", "call-3"),
        ("barBaz", "call-3"),
        ("barBa", "call-3"),
        ("foobarbaz", "call-3"),
        ("--no-verify", "call-4"),
        ("git comm", "call-4"),
        (TRACEBACK.format("/home/kim/src", 98), "call-5"),
        ("creme brulee", "call-6"),
    ],
)
def test_a_query_finds_its_event_alone(indexed, query, call):
    assert [event.call_id for event in found(indexed, query)] == [call]


def test_chinese_is_found_inside_a_sentence(indexed):
    [event] = found(indexed, "迁移")
    assert event.type == "user_message" and "迁移" in snippet(event, "迁移")


def test_types_limits_and_traces(indexed):
    assert [event.command for event in found(indexed, "database", types=["error"])] == ["serve"]
    for limit in (0, 1):
        hits, total, *_ = indexed.search.page("database", limit=limit)
        assert (len(hits), total) == (limit, 2)
    assert indexed.search.matching_traces("pytest") == {CLAUDE_TRACE}
    assert indexed.search.matching_traces("absent") == set()


def test_a_result_that_comes_later_replaces_its_calls_entry(home, indexed):
    append(claude_file(home), r.claude_result(8, "call-6", "custard"))
    ingest(indexed)
    assert [event.output for event in found(indexed, "creme")] == ["custard"]
    assert found(indexed, "custard") == found(indexed, "creme")


@pytest.mark.property
@given(st.text() | st.text('"*:()[]{}^~+-\\/ aANDOR迁\0\udc80'))
@example("caf\udce9")
@example("a" * 5000)
@example("a.b " * 3000)
@examples(25)
def test_no_query_is_an_error(indexed, query):
    hits, total, *_ = indexed.search.page(query, limit=20)
    assert total == len(hits)
    assert all(snippet(hit.event, query) for hit in hits)
    assert indexed.search.matching_traces(query) == {hit.trace_id for hit in hits}


def _spoil(pattern, change):
    def spoil(path):
        for file in path.glob(pattern):
            data = file.read_bytes()
            file.unlink()
            if change:
                file.write_bytes(change(data))

    return spoil


def _replace_with_a_file(path):
    shutil.rmtree(path)
    path.touch()


DAMAGE = {
    "deleted": shutil.rmtree,
    "a file": _replace_with_a_file,
    "bad meta": _spoil("meta.json", lambda data: b"{"),
    "lost terms": _spoil("*.term", None),
    "lost positions": _spoil("*.pos", None),
    "cut postings": _spoil("*.idx", lambda data: data[:20]),
    "empty store": _spoil("*.store", lambda data: b""),
    "zeroed terms": _spoil("*.term", lambda data: bytes(len(data) // 2) + data[len(data) // 2 :]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_rebuilt_unasked(indexed, damage):
    DAMAGE[damage](indexed.search.path)
    with Workspace(indexed.places) as reopened:
        assert len(found(reopened, "--no-verify")) <= 1
        ingest(reopened)
        assert len(found(reopened, "--no-verify")) == 1
    assert len(found(indexed, "--no-verify")) == 1


def test_an_index_that_is_behind_catches_up(home, indexed, tmp_path):
    shutil.copytree(indexed.search.path, tmp_path / "old")
    append(claude_file(home), claude(9, "user", "newer"))
    ingest(indexed)
    old = SearchIndex(tmp_path / "old", indexed.history)
    assert old.is_behind
    old.catch_up()
    old.release()
    assert (old.is_behind, old.page("newer", limit=1).total) == (False, 1)
    assert old.size == indexed.search.size


def test_the_index_of_another_history_is_not_trusted(home, indexed):
    indexed.close()
    for path in (claude_file(home), *indexed.places.data.glob("history.db*")):
        path.unlink()
    append(claude_file(home), claude(1, "user", "afresh"))
    with Workspace(indexed.places) as reopened:
        ingest(reopened)
        assert (found(reopened, "迁移"), len(found(reopened, "afresh"))) == ([], 1)


def test_a_dash_is_a_flag_where_the_history_has_it_so(home, indexed):
    append(claude_file(home), *r.claude_run(10, "rm -rf build"), *r.claude_run(11, "rm build"))
    append(claude_file(home), *r.claude_run(12, "curl file:///tmp/a https://x.example/b?c=1"))
    append(claude_file(home), *r.claude_run(13, "tsc", "expected type: string, is:open"))
    ingest(indexed)
    for query, calls in {
        "rm -rf build": [10],
        "rm -r": [10],
        "-rf": [10],
        'rm -"rf"': [11],
        "build -rf": [11],
        "file:///tmp/a": [12],
        "https://x.example/b?c=1": [12],
        "expected type: string": [13],
        "is:open": [13],
    }.items():
        assert [e.call_id for e in found(indexed, query)] == [f"call-{n}" for n in calls], query


def test_phrases_and_exclusion(indexed):
    def types(query):
        return sorted(event.type for event in found(indexed, query))

    assert types("verify no") == ["agent_message", "command"]
    assert types('"no verify"') == types("“no verify”") == types('"no ver') == ["command"]
    assert types('"no ver"') == types('"verif"') == []
    assert types("verify -commit") == types('verify -"git commit"') == ["agent_message"]
    assert types("verify -commit -database") == []


def test_a_snippet_shows_the_match_and_marks_it(indexed):
    def marks(query):
        page = indexed.search.page(query, limit=1)
        text = page.matcher.snippet(page.hits[0].event, 40)
        return sorted(text[start:end] for start, end in page.matcher.spans(text))

    assert marks("keyerror chf is:failed -absent") == ["CHF", "KeyError"]
    assert marks("creme") == ["Crème"]
    assert Matcher(["izmir", "tea"]).spans("İİ İzmir TEA") == [(3, 8), (9, 12)]
    assert marks("barBaz") == ["BarBaz"]
    assert marks("迁移") == ["迁移"]
