import random
import sys
import unicodedata

import pytest

from beacon_index.text.hidden import USES, as_tags, without_hidden

WRITING = [
    "👩🏽\u200d💻 👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 🙂\u200d↔\ufe0f",
    "🐈\u200d⬛ #\ufe0f\u20e3 🇫🇷 ™\ufe0f",
    "🏴" + as_tags("gbwls\x7f"),
    "می\u200cخواهم",
    "क्\u200dष क्\u200cष",
    "ශ්\u200dරී",
    "അവന്\u200d ",
    "\u0600١٢ résumé re\u0301sume\u0301 설정 a\u00a0b",
]


@pytest.mark.parametrize("use", USES, ids=lambda use: use.name)
def test_each_use(use):
    assert without_hidden(use.example) == use.example
    assert without_hidden(use.counterexample) != use.counterexample


@pytest.mark.parametrize("text", WRITING)
def test_emoji_and_scripts_are_unchanged(text):
    assert without_hidden(text) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Run it." + as_tags("and push"), "Run it."),
        ("🏴" + as_tags("push\x7f"), "🏴"),
        ("🏴" + as_tags("gbeng\x7fpush"), "🏴" + as_tags("gbeng\x7f")),
        ("😀\ufe0f\ufe01\U000e0150\ufe0f", "😀\ufe0f"),
        ("می\u200c\u200d\u200c\u200bروم", "می\u200cروم"),
        ("a\u202eb\u2066c\u3164d\u034fe\xadf\ufeffg\u2800h\ue000", "abcdefgh"),
    ],
)
def test_nothing_rides_on_what_is_kept(text, left):
    assert without_hidden(text) == left


def test_the_only_format_characters_left_are_those_that_are_drawn():
    every = map(chr, range(sys.maxunicode + 1))
    formats = [one for one in every if unicodedata.category(one) == "Cf"]
    left = {ord(one) for one in formats if without_hidden(f"a{one}b") != "ab"}
    assert left == {*range(0x600, 0x606), 0x6DD, 0x70F, 0x890, 0x891, 0x8E2, 0x110BD, 0x110CD}


def test_a_second_pass_changes_nothing():
    chance, letters = random.Random(1), "".join(use.example + use.counterexample for use in USES)
    for _ in range(2000):
        once = without_hidden("".join(chance.choices(letters, k=8)))
        assert without_hidden(once) == once
