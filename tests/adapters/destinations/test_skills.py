import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import skills_ref
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from beacon_adapters.destinations.skill_text import is_of, is_untouched, skill_text, slug
from beacon_index.checkout.projects import project_at
from beacon_index.model import Content, Evidence, Lesson, UserError
from beacon_tui.delivery.skills import Skills
from tests.lessons.samples import SHOP, approved, edited, propose
from tests.properties import examples


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"


@pytest.fixture
def entry(review, shop):
    return approved(review, "Pin tz", project_at(str(shop)), applicability="When date tests fail")


@pytest.fixture
def skills(workspace):
    return Skills(workspace)


def test_the_commands_have_beacons_keys(cli, entry, shop):
    preview = cli.json("memory", "skills", "preview", entry.id, "--user")
    content = preview.pop("content")
    assert preview == {"path": "", "slug": "beacon-pin-tz", "written": False}
    assert 'description: "Pin tz. Use when date tests fail."' in content
    assert list(shop.iterdir()) == []
    path = shop / ".agents/skills/beacon-pin-tz/SKILL.md"
    installed = cli.json("memory", "skills", "install", entry.lesson.memory_id)
    assert installed == {"path": str(path), "slug": "beacon-pin-tz", "written": True}
    assert (shop / ".claude/skills/beacon-pin-tz/SKILL.md").read_text() == content
    assert [one["path"] for one in cli.json("memory", "skills", "list")] == [str(path)]
    assert cli("memory", "skills", "remove", entry.id).status == 0
    assert list(shop.iterdir()) == []


def test_only_an_approved_lesson_with_a_folder_is_installed(review, skills, home):
    with pytest.raises(UserError, match="only a candidate"):
        skills.install(propose(review, "Unread").id)
    with pytest.raises(UserError, match="--project"):
        skills.install(approved(review, "Elsewhere").id)
    mine = approved(review, "Mine", personal=True)
    assert skills.install(mine.id).root == home
    review.revise(mine, edited(mine, personal=False))
    skills.follow()
    assert not (home / ".agents").exists()


def test_a_skill_follows_its_lesson(review, skills, entry, shop):
    folder = skills.install(entry.id).folder
    folder.path.write_bytes(folder.text.replace("\n", "\r\n").encode("utf-8-sig"))
    review.revise(entry, edited(entry, title="Freeze the clock"))
    assert skills.follow() == []
    assert "# Freeze the clock" in folder.text
    assert skills_ref.validate(folder.link) == []
    review.retire(entry)
    skills.follow()
    assert list(shop.iterdir()) == []
    review.undo()
    skills.follow()
    assert "# Freeze the clock" in (folder.link / "SKILL.md").read_text()
    shutil.rmtree(folder.path.parent)
    review.undo()
    skills.follow()
    assert not folder.exists and skills.installed() == []


def test_an_edited_skill_is_kept_until_forced(review, skills, entry):
    folder = skills.install(entry.id).folder
    folder.path.write_text(mine := folder.text + "My note.\n")
    with pytest.raises(UserError, match="has been edited"):
        skills.install(entry.id)
    review.retire(entry)
    [behind] = skills.follow()
    assert f"remove {entry.id} --force" in behind.error
    assert folder.text == mine
    review.undo()
    skills.install(entry.id, force=True)
    assert "My note" not in folder.text and skills.follow() == []


def test_a_skill_without_our_checksum_is_its_owners(review, skills, entry):
    folder = skills.install(entry.id).folder
    folder.path.write_text(mine := re.sub(".*checksum.*\n", "", folder.text))
    for verdict in (lambda: review.retire(entry), review.undo):
        verdict()
        skills.follow()
        assert (folder.link / "SKILL.md").read_text() == mine


@pytest.mark.parametrize("is_link", [False, True])
def test_anothers_skill_is_kept_until_forced(skills, entry, shop, tmp_path, is_link):
    path, target = shop / ".agents/skills/beacon-pin-tz/SKILL.md", tmp_path / "theirs.md"
    path.parent.mkdir(parents=True)
    target.write_text("Theirs")
    path.symlink_to(target) if is_link else path.write_text("Theirs")
    with pytest.raises(UserError, match="--force"):
        skills.install(entry.id)
    assert path.read_text() == "Theirs"
    skills.install(entry.id, force=True)
    assert "# Pin tz" in path.read_text() and target.read_text() == "Theirs"


def test_claudes_folder_may_be_a_link_to_the_other(skills, entry, shop):
    (shop / ".agents/skills").mkdir(parents=True)
    (shop / ".claude").mkdir()
    (shop / ".claude/skills").symlink_to("../.agents/skills")
    assert skills_ref.validate(skills.install(entry.id).folder.link) == []
    skills.remove(entry.id)
    assert skills_ref.validate(skills.install(entry.id).folder.link) == []


def test_lessons_of_one_title_get_a_skill_each(review, skills, entry, shop):
    twin = approved(review, "Pin TZ!", project_at(str(shop)))
    assert len({skills.install(one.id).slug for one in (entry, twin, entry, twin)}) == 2


PIECES = [
    *"!`@$\\\"'<>#:-~ \n\r\t\x00\x1b\x85\u200b\u2028\uffffé迁",
    *("```", "```!", "!`id`", "---", "\n---\n", "allowed-tools: Bash", " @~/.ssh/id", "a", "\n\n"),
    *("$1", "$ARGUMENTS", "${CLAUDE_SESSION_ID}", '  beacon_tui_checksum: "0"'),
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.property
@examples(40)
@given(TEXT, TEXT, TEXT, TEXT)
@example("@" * 500, "\\ @" * 160, "!$1`id` !$ARGUMENTS`id` `$2` `a @b`\n```\n``$1`!\nid", "---")
def test_lesson_text_stays_text(title, when, body, other):
    content = Content(title=f"{title}t", applicability=when, body=body, tags=[other])
    evidence = [Evidence(trace_id=other)]
    lesson = Lesson(id="c", project=SHOP, content=content, proposed=content, evidence=evidence)
    text = skill_text(lesson, slug(lesson))
    with TemporaryDirectory() as root:
        (folder := Path(root, slug(lesson))).mkdir()
        (folder / "SKILL.md").write_text(text, "utf-8")
        assert skills_ref.validate(folder) == []
    assert is_of(text, lesson) and is_untouched(text)
    _, header, markdown = text.split("---", 2)
    assert list(yaml.safe_load(header)) == ["name", "description", "metadata"]
    without_arguments = re.sub(r"\$(ARGUMENTS|\d+|\{CLAUDE_\w+\})", "", text)
    for loaded in (text, without_arguments):
        assert not re.search(r"!`|(```|~~~)[ \t]*!", loaded)
        for block in MarkdownIt().disable("text_join").parse(loaded.split("---", 2)[2]):
            prose = [token.content for token in block.children or () if token.type == "text"]
            assert not any(re.search(r"(^|\s)@", words) for words in prose), markdown
