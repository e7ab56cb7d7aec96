"""The mechanism for stores that are rewritten whole."""

import gzip

import pytest

from beacon_adapters.sources.kit.document import DocumentSource, load_side
from beacon_index.model import Cursor, Note
from tests.adapters.sources.helpers import rewrite


class Notes(DocumentSource):
    name = label = "notes"
    patterns = ("*.json",)

    def roots(self, home):
        return [home.path]

    def claims(self, document, path):
        return "notes" in document

    def read_document(self, document, path, sink):
        sink.enter("notes", "one")
        for index, note in enumerate(document["notes"]):
            with sink.record(str(index), note):
                sink.prompt(str(index), note["text"])


def read(path):
    reading = Notes().read(Notes().store_at(path), 1, Cursor(), 1)
    events = [event for session in reading.sessions.values() for _, event in session.entries]
    return events, reading.cursor.notes


@pytest.mark.parametrize(
    ("content", "texts", "notes"),
    [
        (b'\xef\xbb\xbf{"notes": [{"text": "a"}]}\r\n', ["a"], {}),
        (
            b'{"notes": [{"text": "caf\xe9"}, {"text": "b"}]}',
            ["caf\ufffd", "b"],
            {Note.NOT_UTF8: 1},
        ),
        ('{"notes": []}'.encode("utf-16"), [], {Note.NOT_UTF8: 1}),
        (b'{"notes": [{"text": "a"}, {"te', [], {Note.MALFORMED: 1}),
        (b"", [], {}),
        (b'{"notes": [{"text": "a"}, 7, {"text": "c"}]}', ["a", "c"], {Note.MISSHAPEN: 1}),
        (b"[1]", [], {Note.MISSHAPEN: 1}),
        (b"[" * 5000, [], {Note.MALFORMED: 1}),
        (b'{"notes": [{"text": "cut \\ud83d"}]}', ["cut \ufffd"], {}),
    ],
    ids="bom latin-1 utf-16 half-written empty one-bad-record wrong-shape deep surrogate".split(),
)
def test_damage_costs_as_little_as_it_can_and_is_noted(home, content, texts, notes):
    events, noted = read(rewrite(home / "a.json", content))
    assert ([event.text for event in events], noted) == (texts, notes)


def test_a_compressed_document_is_read_unless_it_is_cut_short(home):
    packed = gzip.compress(b'{"notes": [{"text": "a"}]}')
    assert Notes().recognises(rewrite(home / "a.json.gz", packed))
    assert read(rewrite(home / "a.json.gz", packed[:-9])) == ([], {Note.BROKEN_ARCHIVE: 1})


def test_the_raw_record_shows_while_it_is_there(home):
    path = rewrite(home / "a.json", {"notes": [{"text": "a"}, {"text": "b"}]})
    (origin,) = read(path)[0][1].origins
    assert Notes().raw(path, origin) == {"text": "b"}
    assert Notes().raw(rewrite(path, {"notes": []}), origin) is None


def test_a_side_file_may_be_missing_or_broken(home):
    assert load_side(home / "absent.json") is None
    assert load_side(rewrite(home / "a.json", b"{")) is None
