import pytest

from beacon_adapters.importers.lesson_file import parse, render
from beacon_index.model import Content
from beacon_index.model.lessons import Offer

CLEAN = "---\ntitle: Use 3.10\nkind: debugging_pattern\ntags: [no, '1.0']\n---\n\nOne.\n\nTwo.\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace("\n", "  \n").replace(": ", ":\xa0"),
        CLEAN.replace("title", "Title").replace("debugging_pattern", "Debugging pattern"),
        CLEAN.replace("[no, '1.0']", "no, 1.0").replace("---\n", "--- \n"),
        CLEAN.replace("title: Use 3.10\n", "").replace("One.", "# Use 3.10\nOne."),
    ],
)
def test_a_file_as_people_save_it(text):
    assert parse(text.encode()).content == Content(
        title="Use 3.10", kind="debugging_pattern", tags=["no", "1.0"], body="One.\n\nTwo."
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"---\ntitle: a: b\n---\nx", "line 2"),
        (b"---\ntitle: a\0\n---\nx", "control character"),
        (b"---\ntitle: a\nx", "no end"),
        (b"---\ntitle: a\n---\n", "no body"),
        (b"---\ntitle: a\nkind: tip\n---\nx", "not a kind"),
        (b"---\ntitle: &a a\ntags: [*a]\n---\nx", "aliases"),
        (b"---\ntitle: " + b"[" * 50 + b"]" * 50 + b"\n---\nx", "nesting"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        parse(data)


@pytest.mark.parametrize("text", ["a: b # c", "---", "null", "'\"", "*x &y !z", "迁移 \x1b[0m"])
def test_text_stays_text(text):
    content = Content(title=text, applicability=text, tags=[text], body=f"---\n{text}\n---")
    offer = Offer(content=content, errors=[f"{text}\n---\nstatus: retired"])
    assert parse(render(offer)) == offer


def test_a_rewrite_keeps_other_keys_and_line_ends():
    before = b"---\r\nTitle: Old\r\nowner: {team: 7}\r\n---\r\nOld."
    after = render(Offer(content=Content(title="New", body="New.")), before)
    assert (
        after == b"---\r\ntitle: New\r\nkind: gotcha\r\nowner:\r\n  team: 7\r\n---\r\n\r\nNew.\r\n"
    )


def test_a_guard_may_be_written_without_quotes():
    header = b"---\ntitle: T\nguard:\n  - cat -A\n  - Skill: skill=commit\n---\nBody"
    assert parse(header).content.guard == "cat -A\nSkill: skill=commit"
