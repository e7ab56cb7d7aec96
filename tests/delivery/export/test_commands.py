import pytest

from tests.lessons.samples import approved


def test_add_previews_asks_writes_and_remove_undoes(cli, review, export, shop, root, places):
    own = b"\xef\xbb\xbf# Mine\r\n[history]\r\nmax_age_days = 9 # kept\r\n"
    places.settings.parent.mkdir(parents=True)
    places.settings.write_bytes(own)
    approved(review, "First", shop)
    asked = cli("export", "add", "AGENTS.md", "--project", root)
    assert (asked.status, "+- **First**" in asked.out, "--yes" in asked.err) == (1, True, True)
    assert not (root / "AGENTS.md").exists()
    assert cli("export", "add", "agents_md", "--project", root, "--yes").status == 0

    approved(review, "Second", shop)
    assert "+- **Second**" in cli("export", "--dry-run").out
    assert "Second" not in (root / "AGENTS.md").read_text()
    [done] = cli.json("export")["destinations"]
    assert [lesson["state"] for lesson in done["lessons"]] == ["delivered"] * 2

    assert len(export.destinations) == 1
    assert cli("export", "remove", done["name"], "--yes").status == 0
    export.write_files()  # As an app that was open all along would.
    assert not (root / "AGENTS.md").exists()
    assert places.settings.read_bytes() == own


def test_a_preview_hides_a_key_on_the_neighbouring_lines(cli, review, shop, root):
    key = "ghp_" + "a1B2" * 9
    (root / "AGENTS.md").write_text(f"Push with {key}\n")
    approved(review, "First", shop)
    add = ("export", "add", "agents_md", "--project", root)
    for shown in (cli(*add, "--dry-run").out, cli.json(*add, "--dry-run")["diff"]):
        assert "Push with" in shown and key not in shown
    cli(*add, "--yes")
    assert key in (root / "AGENTS.md").read_text()


def test_an_edit_fails_the_export_until_it_is_overwritten(cli, review, turn_on, shop):
    approved(review, "First", shop)
    file = turn_on("agents_md")
    file.write_text(file.read_text().replace("Do this", "By hand"))
    refused = cli("export")
    assert (refused.status, "--overwrite agents_md-shop" in refused.err) == (1, True)
    assert cli("export", "--overwrite", "agents_md-shop").status == 0
    assert "By hand" not in file.read_text()


def test_verdicts_reach_files_without_the_app(cli, turn_on, root):
    file = turn_on("agents_md")
    fields = ("--title", "First", "--body", "Do this.", "--project", root)
    cli(
        "memory", "candidates", "approve", cli.json("memory", "candidates", "create", *fields)["id"]
    )
    assert "First" in file.read_text()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["add", "agent"], "use one of agents_md"),
        (["add", "cursor_rules", "--personal"], "belongs to a project"),
        (["add", "agents_md", "--project", "absent"], "not a folder"),
        (["remove", "absent"], "No destination is named absent"),
        (["--dry-run", "add", "agents_md", "--personal", "--yes"], "options after `add`"),
    ],
)
def test_a_mistake_is_one_sentence(cli, arguments, said):
    result = cli("export", *arguments)
    assert (result.status, said in result.err) == (1, True), result.err
