"""Each folder in `stored/` is a data directory as a release left it. None is ever rewritten.

Beside the databases, `expected.json` has commands and what that release answered to them.
"""

import gzip
import json
from pathlib import Path

import pytest

from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace

STORED = sorted(Path(__file__).with_name("stored").iterdir())


def is_within(old, new):
    """A later release may add keys, and no more."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("release", STORED, ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(cli, places, release):
    places.data.mkdir()
    for packed in release.glob("*.gz"):
        (places.data / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    expected = json.loads((release / "expected.json").read_text("utf-8"))
    for call in expected["calls"]:
        answer = cli(*call["arguments"]).out
        documents = [json.loads(answer)] if "--json" in call["arguments"] else answer.splitlines()
        documents = [json.loads(one) if isinstance(one, str) else one for one in documents]
        assert is_within(call["answer"], documents), call["arguments"]
    with Workspace(places) as workspace:
        drafts = {key: draft.content.body for key, draft in workspace.lessons.drafts().items()}
        assert drafts == expected["drafts"]
        assert Review(workspace).undo().title == expected["undo"]
