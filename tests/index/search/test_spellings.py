"""Text is found however its letters were composed or accented, in history and in lessons."""

import sqlite3
from contextlib import closing
from unicodedata import normalize

import pytest

from beacon_index.lessons.schema import MIGRATIONS
from beacon_index.model import Content, Project
from beacon_index.search import Matcher
from beacon_index.sqlite.database import Database
from beacon_index.text.characters import indexed, spaced
from beacon_tui.lessons.retrieval import recall
from beacon_tui.lessons.review.queue import entry_for
from beacon_tui.lessons.review.verdicts import Review
from tests import records as r

COMPOSED = ["résumé", "설정", "οδός", "データ", "tiếng", "ёлка"]
SPELLINGS = [
    *((word, normalize("NFD", word)) for word in COMPOSED),
    ("οδός", "οδος"),
    ("οδός", "ΟΔΟΣ"),
    ("İzmir", "izmir"),
    ("Straße", "STRASSE"),
    ("ｄｏｃｋｅｒ", "docker"),
    ("ﾃﾞｰﾀ", "データ"),
    ("שָׁלוֹם", "שלום"),
    ("كِتَاب", "كتاب"),
]
BOTH_WAYS = [*SPELLINGS, *(pair[::-1] for pair in SPELLINGS)]


def test_history(home, workspace):
    stored = list(dict.fromkeys(word for word, _ in BOTH_WAYS))
    r.append(r.claude_file(home), *(r.claude(n, "user", word) for n, word in enumerate(stored)))
    r.ingest(workspace)
    for word, typed in BOTH_WAYS:
        assert word in [event.text for event in r.found(workspace, f'"{typed}"')]
    assert r.found(workspace, "テータ설") == r.found(workspace, '"テータ"') == []


def test_filters_and_summaries(home, workspace):
    name = normalize("NFD", "résumé")
    call = r.claude_call(1, "c", "Read", {"file_path": f"{name}.md"}, cwd=f"/srv/{name}")
    r.append(r.claude_file(home), call)
    assert r.ingest(workspace).traces()[0].mentions("Résumé")
    assert len(r.found(workspace, "file:résumé.md project:résumé")) == 1


@pytest.mark.parametrize(("word", "typed"), BOTH_WAYS)
def test_the_highlight_covers_the_word_as_it_was_written(word, typed):
    text = f"{normalize('NFD', 'É 한글')} ﬁß: {word}, İ"
    assert [text[start:end] for start, end in Matcher([typed]).spans(text)] == [word]


def test_lessons(workspace):
    review, project = Review(workspace), Project(id="shop")
    for word in dict.fromkeys(word for word, _ in BOTH_WAYS):
        content = Content(title=f"Check {word}", body="Look first.")
        review.approve(entry_for(workspace, review.create(content, project, [])))
    for word, typed in BOTH_WAYS:
        found = recall.search(workspace.lessons, f"{typed} zebra", ["shop"])
        assert f"Check {word}" in [lesson.content.title for lesson in found]


def test_lessons_that_the_first_version_indexed_are_indexed_again(tmp_path):
    path, title = tmp_path / "lessons.db", normalize("NFD", "οδός 설정 データ 数据")
    with closing(sqlite3.connect(path)) as old:
        old.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version = 1")
        old.execute("INSERT INTO lesson_text VALUES (?, '', '', '', '')", [spaced(title)])
        old.commit()
    with closing(Database(path, MIGRATIONS, precious=True)) as db:
        assert db.column("SELECT title FROM lesson_text(?)", indexed("οδος")) == [indexed(title)]
