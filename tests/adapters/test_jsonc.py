import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beacon_adapters.harnesses.jsonc import Document
from tests.properties import examples

GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' // a, "b}\n', "/* ], */", "\n/* c */ "])
VALUES = st.sampled_from(["1", '"//,}"', '"\\""', "[1,]", '{"k": null}'])


@pytest.mark.property
@examples(60)
@given(st.lists(st.tuples(GAPS, VALUES, GAPS), min_size=1, max_size=3), st.booleans(), GAPS)
def test_edits_touch_one_member_and_can_be_reversed(members, last_comma, gap):
    body = ",".join(f'{a}"k{n}": {value}{b}' for n, (a, value, b) in enumerate(members))
    text = f"{{{body}{',' * last_comma}{gap}}}"
    document = Document(text)
    before = json.loads(json.dumps(document.get(())))
    document.append((), "new", {"a": [1]})
    assert document.get(()) == {**before, "new": {"a": [1]}}
    document.remove(("new",))
    assert document.text == text
    for key in before:
        document = Document(text)
        document.remove((key,))
        assert document.get(()) == {k: v for k, v in before.items() if k != key}
        assert document.text.count("/* ") == text.count("/* ")
