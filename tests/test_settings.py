import pytest

from beacon_index.model import UserError
from beacon_tui.settings import Settings, drop_destination, load_settings, save_destination

SERVER = """
[[export.mcp]]
name = "notes"
command = ["notes", "serve"]
tool = "remember"
arguments = { text = "Café: {body}" }
"""
COMMAND = 'command = ["notes", "serve"]'


def test_no_file_means_the_defaults(tmp_path):
    assert load_settings(tmp_path / "settings.toml") == Settings()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "settings.toml").write_text(SERVER, "utf-8-sig", newline="\r\n")
    [server] = load_settings(tmp_path / "settings.toml").export.mcp
    assert (server.command, server.arguments) == (["notes", "serve"], {"text": "Café: {body}"})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("theme = dark", "line 1"),
        ('them = "dark"', "`them` is not a setting"),
        (SERVER.replace('tool = "remember"', ""), "`export.mcp[0].tool` is missing"),
        (SERVER.replace("{body}", "{bdy}"), "{bdy} is not a placeholder"),
        (SERVER.replace(COMMAND, ""), "either `command` or `url`"),
        (SERVER.replace(COMMAND, 'command = "notes serve"'), "in square brackets"),
        (SERVER.replace("[[export.mcp]]", "[export.mcp]"), "[[export.mcp]]"),
        (SERVER.replace(COMMAND, 'url = "notes.example/mcp"'), "http://"),
        (SERVER + 'withdraw_arguments = { id = "{id}" }', "`withdraw_tool`"),
        (SERVER * 2, "a name of its own"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, said):
    (tmp_path / "settings.toml").write_text(text, "utf-8")
    with pytest.raises(UserError, match=r"settings\.toml") as error:
        load_settings(tmp_path / "settings.toml")
    assert said in str(error.value)


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "settings.toml").write_text(SERVER, "utf-16")
    with pytest.raises(UserError, match="not UTF-8"):
        load_settings(tmp_path / "settings.toml")


@pytest.mark.parametrize(
    "text",
    [
        SERVER + "\n# About the history\n[history]\nmax_age_days = 1\n",
        SERVER + "# About the history\n[history]\n"
        '[[export.files]]\nname="b"\nkind="gemini_md"\nproject="~/b"\n',
        "# About the history\n"
        'export = { mcp = [{ name = "notes", url = "http://a", tool = "t", arguments = {} }] }\n',
    ],
)
def test_destinations_come_and_go_and_comments_stay(tmp_path, text):
    path = tmp_path / "settings.toml"
    path.write_text(text, "utf-8")
    before = [file.name for file in load_settings(path).export.files]
    save_destination(path, "files", {"name": "mine", "kind": "agents_md", "personal": True})
    drop_destination(path, "notes")
    assert [one.name for one in load_settings(path).export.destinations] == [*before, "mine"]
    assert "# About the history" in path.read_text("utf-8")
