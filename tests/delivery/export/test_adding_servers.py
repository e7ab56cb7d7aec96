import pytest

from beacon_index.model import UserError
from beacon_tui.delivery.export import Exporter
from beacon_tui.settings import drop_destination, load_settings
from tests.lessons.samples import approved

NOTES = {"command": "notes --name 'my notes'", "tool": "add", "arguments": "key={id} text={text}"}


def test_typed_settings_become_a_table_that_is_dropped_whole(workspace):
    exporter, path = Exporter(workspace), workspace.places.settings
    typed = {**NOTES, "Withdraw-Tool ": "drop", "replace": "True", "timeout": "5", "url": " "}
    exporter.add(exporter.server_proposal("mcp", typed.items()))
    exporter.add(exporter.server_proposal("mcp", {**NOTES, "arguments": '{"n": 1}'}.items()))
    first, second = load_settings(path).export.mcp
    assert (first.command, first.replace, first.timeout) == (
        ["notes", "--name", "my notes"],
        True,
        5,
    )
    assert first.arguments == {"key": "{id}", "text": "{text}"}
    assert (second.name, second.arguments) == ("mcp-2", {"n": 1})
    with pytest.raises(UserError, match="already, as mcp"):
        exporter.server_proposal("mcp", typed.items())
    drop_destination(path, "mcp")
    assert load_settings(path).export.mcp == [second]


@pytest.mark.parametrize(
    ("kind", "typed", "said"),
    [
        ("mem0", {}, "mem0: give the `user_id`"),
        ("mem0", {"user": "me"}, "`user` is not a setting here; use user_id"),
        ("mcp", {"command": "notes"}, "`tool` is missing"),
        ("mcp", {**NOTES, "command": "notes 'open"}, "no closing quotation"),
        ("mcp", {**NOTES, "arguments": "text"}, "name=value"),
        ("mcp", {**NOTES, "arguments": "text={txt}"}, "not a placeholder"),
        ("mcp", {**NOTES, "timeout": "soon"}, "write a number"),
        ("memory", {"env": "API_TOKEN=hunter22hunter22"}, "holds a secret"),
    ],
)
def test_a_mistake_is_named(workspace, kind, typed, said):
    with pytest.raises(UserError, match=said):
        Exporter(workspace).server_proposal(kind, typed.items())


def test_the_command_previews_asks_and_then_delivers(cli, review, shop, root, monkeypatch):
    monkeypatch.chdir(root)
    approved(review, "First", shop)
    add = ("export", "add", "Beacon", "--set", "path=memory.db", "--project", ".")
    asked = cli(*add)
    assert (asked.status, "waiting: First" in asked.out) == (1, True)
    assert cli.json("export")["destinations"] == [] and not (root / "memory.db").exists()
    assert [one["state"] for one in cli.json(*add, "--yes")["lessons"]] == ["delivered"]
    assert (root / "memory.db").exists()
