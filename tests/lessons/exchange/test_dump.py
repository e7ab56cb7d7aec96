import json

import pytest

from beacon_index.checkout.projects import project_at
from beacon_index.model import Event, Evidence, UserError
from beacon_tui.lessons.exchange.dump import dump, load


def loaded(member, documents, *, approve):
    lines = [json.dumps(document).encode() for document in documents]
    return load(member.workspace, lines, project_at(str(member.root)), move=False, approve=approve)


@pytest.fixture
def documents(ann):
    cited = Evidence(trace_id="session:x:1", events=[Event(id="e", type="command", command="ls")])
    old, new = ann.learn("Old", evidence=[cited]), ann.learn("New", personal=True)
    ann.edit(new, body="Edited.")
    ann.review.supersede(ann.review.find(old.id), new.id, "stale")
    ann.review.retire(ann.review.find(ann.learn("Retired").id))
    ann.write("a.md", "Rejected.")
    ann.review.reject(ann.inbox()[0], "no")
    ann.write("b.md", "Waiting.")
    (entry,) = ann.inbox()
    ann.review.save_draft(entry, entry.content.model_copy(update={"body": "Half"}))
    return list(dump(ann.workspace))


def test_everything_comes_back(documents, ann, bob):
    assert loaded(bob, documents, approve=True).skipped == []
    assert list(dump(bob.workspace)) == documents
    assert all(bob.store.find(one["id"]) == ann.store.find(one["id"]) for one in documents)
    revision = bob.store.revision
    assert loaded(bob, documents, approve=True).unchanged == len(documents) == 5
    assert bob.store.revision == revision
    with pytest.raises(UserError, match="nothing to undo"):
        bob.review.undo()


def test_approved_lessons_wait_without_approve(documents, bob):
    assert loaded(bob, documents, approve=False).waiting == 2
    assert bob.served() == []
    assert "loaded from a file" in [entry.reason for entry in bob.inbox()]
    assert loaded(bob, documents, approve=True).approved == 1
    assert bob.served() == ["Edited."]


def test_a_line_cannot_displace_a_lesson_by_its_ids(ann):
    own = ann.learn("Own", "Own.")
    lines = [{"id": key, "title": "T", "body": "Other."} for key in (own.id, own.memory_id)]
    loaded(ann, lines, approve=True)
    assert ann.store.find(own.memory_id) == own


def test_plain_lines_and_bad_ones(cli, home):
    good = b'{"id": "tz", "Title": "Pin", "body": "Use API_KEY=abcd1234efgh5678.", "tags": "a,b"}'
    bad = [b"{", b"[]", b"\xff", b'{"title": "x"}', b'{"title": "x", "body": "y", "evidence": 3}']
    path = home / "lessons.jsonl"
    path.write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + good, b"", *bad, b'{"title":"B","body":"b"}']))
    result = cli("memory", "load", path, "--approve", "--project", "/projects/shop")
    assert result.out == "2 approved, 5 skipped\n"
    notice, *skipped = result.err.splitlines()
    assert "looked like a secret" in notice
    assert [line.split()[1] for line in skipped] == list("34567")
    shown = cli.json("memory", "show", "tz")
    assert (shown["tags"], shown["project"]["id"]) == (["a", "b"], "/projects/shop")
    assert "abcd1234" not in cli("memory", "dump").out
    assert cli.json("memory", "load", path, "--project", "/projects/shop")["unchanged"] == 2
    assert cli.json("memory", "load", path, "--project", "/projects/blog")["waiting"] == 2
