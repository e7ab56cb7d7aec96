import random
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from beacon_adapters.destinations import changes, wording
from beacon_adapters.destinations.base import Destination
from beacon_adapters.destinations.files import KINDS
from beacon_index.model import SECOND, Content, Evidence, UserError
from beacon_index.recall.uses import Occasion, claim
from beacon_tui.delivery.export import Exporter
from tests.lessons.samples import approved, edited
from tests.properties import seeds

VARIANTS = [
    (name, scope)
    for name, kind in KINDS.items()
    for scope in ("project", "personal")
    if getattr(kind, scope)
]


def states(export, index=0):
    return {x.delivery.lesson.content.title: x.state for x in export.reports()[index].lessons}


def tree(home):
    own = (home / ".config").glob("**/*")
    return {p for p in home.glob("**/*") if p.suffix != ".lock"} - {*own, home / ".config"}


@pytest.mark.parametrize(("kind", "scope"), VARIANTS)
async def test_a_file_gets_only_its_scope_and_leaves_no_trace(
    home, review, export, turn_on, shop, blog, kind, scope
):
    approved(review, "Of the shop", shop)
    approved(review, "Of the blog", blog)
    approved(review, "Of my own", shop, personal=True)
    before = tree(home)
    text = turn_on(kind, shop.path if scope == "project" else None).read_text()
    assert re.findall(r"\*\*(Of .*)\*\*", text) == [
        "Of the shop" if scope == "project" else "Of my own"
    ]
    if text.startswith("---"):
        assert isinstance(yaml.safe_load(text.split("---")[1]), dict)
    await export.remove(export.destinations[0].name)
    locked = {home / ".hermes", home / ".hermes/memories"}
    assert tree(home) - locked == before
    assert export.destinations == []


async def test_every_verdict_follows(review, export, turn_on, shop):
    file = turn_on("agents_md")

    async def titles():
        await export.drain()
        return re.findall(r"\*\*(.*)\*\*", file.read_text()) if file.exists() else None

    entry = approved(review, "First", shop)
    assert await titles() == ["First"]
    review.revise(entry, edited(entry, title="Second"))
    assert await titles() == ["Second"]
    other = approved(review, "Third", shop)
    review.supersede(review.find(entry.id), other.lesson.id)
    assert await titles() == ["Third"]
    review.retire(other)
    assert await titles() is None
    review.undo()
    assert await titles() == ["Third"]
    review.revise(review.find(other.id), edited(other, personal=True))
    assert await titles() is None


@pytest.mark.parametrize(
    "own",
    [b"", b"\n", b"# Mine", b"# Mine\n\n\n", b"\xef\xbb\xbf", b"\xef\xbb\xbf# A\r\n\r\nb\r\n"],
)
async def test_the_rest_is_kept_byte_for_byte(review, export, turn_on, shop, root, own):
    (root / "notes.md").write_bytes(own)
    (root / "notes.md").chmod(0o640)
    (root / "AGENTS.md").symlink_to("notes.md")
    approved(review, "Kept", shop)
    written = turn_on("agents_md").read_bytes()
    assert written.startswith(own)
    assert written.count(b"\r\n") == (written.count(b"\n") if b"\r" in own else 0)
    assert b"Kept" in written
    await export.remove("agents_md-shop")
    assert (root / "AGENTS.md").is_symlink()
    assert (root / "notes.md").read_bytes() == own
    assert (root / "notes.md").stat().st_mode & 0o777 == 0o640


async def test_an_edit_in_our_block_stops_us_and_one_outside_does_not(
    review, export, turn_on, shop
):
    approved(review, "First", shop)
    file = turn_on("cursor_rules")
    file.write_text(file.read_text().replace("true", "false") + "Mine\n", newline="\r\n")
    approved(review, "Second", shop)
    await export.drain()
    assert all(word in file.read_text() for word in ("Second", "false", "Mine"))
    file.write_text(by_hand := file.read_text().replace("Do this", "Never do this"))
    approved(review, "Third", shop)
    await export.drain()
    assert "edited" in export.states()[0].failing[0].error
    with pytest.raises(UserError, match="--overwrite"):
        await export.remove("cursor_rules-shop")
    assert file.read_text() == by_hand
    export.write_files(overwrite="cursor_rules-shop")
    assert "Never" not in file.read_text()
    assert set(states(export).values()) == {"delivered"}


async def test_a_crash_after_the_write_is_neither_an_edit_nor_a_duplicate(
    review, export, turn_on, shop, monkeypatch
):
    approved(review, "First", shop)
    file, write = turn_on("gemini_md"), changes.write_atomically
    approved(review, "Second", shop)
    with monkeypatch.context() as crash:
        crash.setattr(changes, "write_atomically", lambda *given: write(*given) or 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await export.drain()
    assert "Second" in file.read_text()
    review.undo()
    await export.drain()
    assert re.findall(r"\*\*(.*)\*\*", file.read_text()) == ["First"]


def test_the_most_valuable_lessons_get_the_room(workspace, review, export, turn_on, shop, clock):
    lessons = {}
    for title in ("Used", "Backed", "Old", "New", "Huge"):
        body = "word " * (1000 if title == "Huge" else 235)
        lessons[title] = approved(review, title, shop, body=body).lesson
        clock.now += 86_400 * SECOND
    workspace.lessons.add_evidence(lessons["Backed"].id, [Evidence(trace_id="t")])
    claim(workspace.lessons.db.connection, lessons["Used"].id, Occasion("mcp", "task", ""), 0)
    assert len(turn_on("copilot_instructions").read_text()) <= 4000
    left = {
        x.delivery.lesson.content.title: x.reason for x in export.reports()[0].lessons if x.reason
    }
    assert list(left) == ["Old", "Huge"]
    assert "4,000 characters" in left["Old"]
    assert export.left_out("copilot_instructions-shop") == 2


def test_the_users_own_text_counts_towards_a_limit(review, export, turn_on, shop, root):
    (root / "AGENTS.md").write_text("é" * 16_350)
    approved(review, "Late", shop)
    assert turn_on("agents_md").read_text() == "é" * 16_350
    assert states(export) == {"Late": "left out"}


async def test_a_harness_gets_a_lesson_once(review, export, turn_on, shop, root):
    approved(review, "Once", shop)
    cursor, claude = turn_on("cursor_rules"), turn_on("claude_rules")
    turn_on("agents_md")
    assert (cursor.exists(), claude.exists()) == (False, True)
    assert states(export) == {"Once": "elsewhere"}
    (root / "CLAUDE.md").write_text("See @AGENTS.md\n")
    export.write_files()
    assert not claude.exists()
    await export.remove("agents_md-shop")
    assert (cursor.exists(), claude.exists()) == (True, True)


async def test_hermes_can_still_split_and_rejoin_its_memory(home, review, export, turn_on, shop):
    file = home / ".hermes/memories/MEMORY.md"
    file.parent.mkdir(parents=True)
    file.write_text("Likes tea\n§\nUses vim\n")
    approved(review, "One", shop, personal=True, body="a\n§\nb\n§")
    turn_on("hermes_memory", None)
    file.write_text(file.read_text().strip() + "\n§\nAdded by Hermes")
    approved(review, "Two", shop, personal=True)
    await export.drain()
    entries = file.read_text().split("\n§\n")
    assert (len(entries), entries) == (5, [entry.strip() for entry in entries])
    await export.remove("hermes_memory-personal")
    assert file.read_text() == "Likes tea\n§\nUses vim\n§\nAdded by Hermes"


def test_claudes_memory_has_an_index_line_for_each_lesson(review, turn_on, shop):
    approved(review, "Use uv", shop, applicability="when installing")
    index = turn_on("claude_memory").with_name("MEMORY.md")
    assert index.parts[-3].endswith("-code-shop")
    assert "- [Use uv](beacon-tui-lessons.md) — when installing\n" in index.read_text()


def test_a_file_that_other_projects_read_is_refused(home, export, shop, blog, root):
    (root / "AGENTS.md").symlink_to(Path(blog.path, "AGENTS.md"))
    (home / ".codex").mkdir()
    for directory in (root, home, home / ".codex"):
        with pytest.raises(UserError, match="ther projects"):
            export.proposal("agents_md", str(directory))
    with pytest.raises(UserError, match="every project reads"):
        export.proposal("hermes_memory", shop.path)


@pytest.mark.parametrize(
    ("content", "said"), [("é".encode("utf-16"), "not UTF-8"), (b"<!-- beacon-tui:end -->", "mend")]
)
async def test_a_broken_file_is_left_alone_and_holds_up_no_other(
    review, export, turn_on, shop, content, said
):
    broken, well = turn_on("agents_md"), turn_on("cline_rules")
    broken.write_bytes(content)
    approved(review, "Kept", shop)
    await export.drain()
    assert said in export.states()[0].failing[0].error
    assert (broken.read_bytes(), "Kept" in well.read_text()) == (content, True)


@pytest.mark.property
@seeds(1)
def test_no_text_becomes_an_import_a_marker_or_a_command(seed):
    pieces = ["@a.md", "`", "``", "```", "~~~", "!", "\n", "\r", " ", "    ", "\\", "*", "x", "---"]
    pieces += ["§", "<!-- beacon-tui:end -->", "<a b='", "'>", "[l](", ")", "\u200b", "- ", "> "]
    chance, parser = random.Random(seed), MarkdownIt("commonmark").disable("text_join")
    for _ in range(300):
        title, when, body = ("".join(chance.choices(pieces, k=k)) for k in (4, 4, 14))
        text = wording.bullet(Content(title=title, applicability=when, body=body))
        assert not re.search(r"!`|```!|<!--|^\S(?<!\A-)", text, re.MULTILINE), text
        tokens = parser.parse(f"{text}\n- `@kept`")
        inline = [child for token in tokens for child in token.children or []]
        assert not [t for t in inline if t.type == "text" and re.search(r"(^|\s)@", t.content)], (
            text
        )
        assert inline[-1].content == "@kept", text


def test_commands_in_code_stay_exact():
    body = "Run `npm i @scope/a <b>` for me@example.com:\n```sh\n@echo off\n```"
    text = wording.passage(Content(title="T", body=body))
    assert text.replace("\n  ", "\n") == f"**T**\n{body}"


class Notebook(Destination):
    held: set[str]

    @asynccontextmanager
    async def connect(self):
        async def send(lesson):
            (self.held.add if lesson.is_live else self.held.discard)(lesson.content.title)

        yield send


async def test_a_server_keeps_to_its_scope_as_that_changes(workspace, review, shop, blog):
    approved(review, "Shop", shop)
    approved(review, "Blog", blog)
    approved(review, "Mine", shop, personal=True)
    notebook = Notebook(name="notebook", held=set())
    workspace.settings.export.mcp = [notebook]
    for notebook.project, notebook.personal, held in [
        (shop.path, False, {"Shop"}),
        ("", True, {"Mine"}),
        (blog.id, True, {"Blog", "Mine"}),
        ("", False, {"Shop", "Blog", "Mine"}),
    ]:
        await Exporter(workspace).drain()
        assert notebook.held == held
    await Exporter(workspace).remove("notebook")
    assert notebook.held == set()
