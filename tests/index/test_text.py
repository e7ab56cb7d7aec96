import random

import pytest

from beacon_index.text.code import code_lines, code_span, pieces, quotations
from beacon_index.text.words import sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run it. Does it pass?  Good!", ["Run it.", "Does it pass?", "Good!"]),
        ("One\r\n\r\n two", ["One", "two"]),
        ("Use a tool, e.g. uv, i.e. no pip etc. here", None),
        ("Wait... then open app.py in v1.2", None),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == (expected or [text])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run `make` or `` a`b ``", ["make", "a`b"]),
        ("A lone ` and\nan \\`escaped` one", []),
        ("```sh\r\nmake `x`\r\n\r\nls\r\n```\r\nthen `pwd`", ["make `x`", "ls", "pwd"]),
        ("~~~\n```\n~~~\nprose", ["```"]),
        ("````\n```\na\n````\nprose", ["```", "a"]),
        ("It printed: ```\nboom\n```\nprose", ["boom"]),
        ("```make``` first\nprose", ["make"]),
        ("```\nnever closed", ["never closed"]),
        (code_span("`a` ``b``"), ["`a` ``b``"]),
    ],
)
def test_code_is_told_from_prose(text, expected):
    assert code_lines(text) == expected


def test_quotations_are_found_in_prose_only():
    text = 'It says "no `uv` here" and “denied”; don\'t run `echo "hi"`, it\'s slow'
    assert quotations(text) == ["no `uv` here", "denied"]


def test_the_pieces_add_up_to_the_text():
    chance = random.Random(1)
    for _ in range(2000):
        text = "".join(chance.choices(["`", "```", "~~~", "\n", "\r\n", " ", "a", "\\"], k=14))
        assert "".join(piece.source for piece in pieces(text)) == text
