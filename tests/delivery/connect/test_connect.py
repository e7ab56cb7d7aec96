import io
import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import skills_ref
from typer.testing import CliRunner

from beacon_tui.cli.main import app
from beacon_tui.delivery.connect.checks import connections
from beacon_tui.delivery.connect.launcher import launcher
from beacon_tui.delivery.connect.plan import ConnectPlan
from beacon_tui.workspace import Places
from tests.cli.conftest import Cli, Terminal

ALL = "claude_code codex_cli cursor vscode gemini_cli opencode cline copilot_cli windsurf".split()
ALL += ["openclaw_gateway", "hermes"]
GEMINI, CODEX = ".gemini/settings.json", ".codex/config.toml"
HERMES, OPENCLAW = ".hermes/config.yaml", ".openclaw/openclaw.json"
OWN_HOOK = {"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt 'unclosed"}]}


def put(home, name, text):
    path = home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def tree(home):
    return {p: (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in home.rglob("*")}


def run(places, *names, undo=False):
    plan = ConnectPlan(places, names, undo=undo)
    plan.apply()
    return plan


def cli(*words):
    return CliRunner().invoke(app, words)


def test_every_harness_is_connected_once_and_leaves_no_trace(home):
    places = Places.choose(home=home)
    assert not run(places, *ALL).errors
    assert [(c.name, c.connected, c.problems) for c in connections(places)] == [
        (name, True, []) for name in ALL
    ]
    for root in (".claude", ".agents"):
        for name in ("lessons", "inbox"):
            assert skills_ref.validate(home / root / f"skills/beacon-tui-{name}") == []
    assert not ConnectPlan(places).changes
    run(places, undo=True)
    assert tree(home) == {}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        (GEMINI, ""),
        (GEMINI, "\n"),
        (GEMINI, "{}"),
        (GEMINI, '{"mcpServers":{ },"hooks":{"AfterTool":[]}}'),
        (GEMINI, '// mine\n{\n\t"url": "http://a//b,}", // why\n\t/* "x": 1 */\n}\n'),
        (GEMINI, '{\n    "mcpServers": {\n        "é": {"command": "x"} // last\n    }\n}'),
        (GEMINI, '{\n  "mcpServers": {\n    // none yet\n  }\n}\n'),
        (GEMINI, json.dumps({"hooks": {"AfterTool": [OWN_HOOK]}}, indent=2)),
        (".config/opencode/opencode.jsonc", '{\n  "mcp": {},\n}\n'),
        (".cursor/hooks.json", "{}\n"),
        (".cursor/hooks.json", '{"version": 1, "hooks": {}}'),
        (".cursor/hooks.json", '{"hooks": {}}'),
        (".cursor/hooks.json", '{\n  "hooks": {\n    "stop": [{"command": "a"}]\n  }\n}\n'),
        (".cursor/hooks.json", '{"note": "mine", "hooks": {"preToolUse": [{"command": "a"}]}}'),
        (".cursor/hooks.json", "// none yet\n"),
        (GEMINI, "// nothing yet\n/* {\n} */\n"),
        (GEMINI, "// no line end"),
        (OPENCLAW, "\n/* it's empty */ "),
        (CODEX, "# nothing yet\n"),
        (CODEX, ""),
        (CODEX, 'model = "x" # no line end'),
        (CODEX, '[mcp_servers.a]\ncommand = "a"\n\n# mine\n[tui]\nx = 1\n\n\n'),
        (CODEX, 'mcp_servers = {a = {command = "a"}}\n'),
        (CODEX, 'mcp_servers = { a = { command = "a" } }\n'),
        (CODEX, 'mcp_servers.a.command = "a"\n[tui]\nx = 1\n'),
        (CODEX, '[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = "a"\n[tui]\nx = 1'),
        (CODEX, '[hooks]\nPreToolUse = [{hooks = [{command = "a"}]}]\n'),
        (CODEX, 'hooks = {Stop = [{hooks = [{command = "a"}]}]}\n'),
        (HERMES, ""),
        (HERMES, "# nothing yet\n"),
        (HERMES, "model: x # no line end"),
        (HERMES, "mcp_servers:\nplugins:\n  enabled:\n"),
        (HERMES, "mcp_servers: {}\nplugins: {enabled: []}\n"),
        (HERMES, "mcp_servers: {a: {command: a}}\nplugins: {enabled: [a, b]}\n"),
        (HERMES, "{model: x}\n"),
        (
            HERMES,
            "mcp_servers: # mine\n    # why\n    é:\n        args:\n        - 🙂\n\n# x\ny: 1\n",
        ),
        (HERMES, "---\nplugins:\n  disabled: [a]\n  enabled:\n  - b\nsoul: |\n  Be kind.\n"),
        (OPENCLAW, '{\n  "mcp": {"servers": {}}\n}\n'),
        (
            OPENCLAW,
            "// it's mine\n{\n  a: 'x: \"y\" // z',\n  plugins: { entries: { b: {} }, },\n}\n",
        ),
    ],
)
def test_a_file_comes_back_byte_for_byte(home, places, name, text, saved):
    path = put(home, name, saved(text))
    path.chmod(0o640)
    before = tree(home)
    assert not run(places).errors
    assert [(c.connected, c.problems) for c in connections(places)] == [(True, [])]
    written = path.read_bytes().decode()
    assert "beacon" in written
    remaining = iter(written)
    assert all(character in remaining for character in saved(text) if not character.isspace())
    if "\r\n" in saved(text):
        assert written.count("\n") == written.count("\r\n")
    run(places, undo=True)
    assert tree(home) == before


def test_yaml_with_mixed_line_ends_comes_back_too(home, places):
    put(home, HERMES, "a: 1\r\nmcp_servers:\n  b: {}\r\nc: 2\n")
    before = tree(home)
    assert not run(places).errors and tree(home) != before
    run(places, undo=True)
    assert tree(home) == before


def test_later_changes_outlive_a_disconnect(home, places):
    toml = put(home, CODEX, 'model = "x"\n')
    run(places, "gemini", "codex")
    settings = json.loads((home / GEMINI).read_text())
    settings["mcpServers"]["mine"] = {"command": "mine"}
    settings["hooks"]["AfterTool"][0]["hooks"].append({"command": "mine"})
    put(home, GEMINI, json.dumps(settings, indent=4, sort_keys=True))
    later = "# my screen\n[tui]\nx = 1\n"
    put(home, CODEX, f"{toml.read_text()}enabled = false # off\n\n{later}")
    skill = put(home, ".agents/skills/beacon-tui-lessons/SKILL.md", "My own words")
    assert not ConnectPlan(places).changes
    plan = run(places, undo=True)
    assert json.loads((home / GEMINI).read_text()) == {
        "mcpServers": {"mine": {"command": "mine"}},
        "hooks": {"AfterTool": [{"matcher": "run_shell_command", "hooks": [{"command": "mine"}]}]},
    }
    assert toml.read_text() == f'model = "x"\n\n{later}'
    assert skill.read_text() == "My own words"
    assert "has been edited" in plan.notes[0]


def test_a_save_while_the_user_reads_the_diff_is_kept(home, places):
    plan = ConnectPlan(places, ["claude"])
    path = put(home, ".claude.json", '{"numStartups": 2}')
    plan.apply()
    assert list(json.loads(path.read_text())) == ["numStartups", "mcpServers"]


@pytest.mark.parametrize(
    "text", ['{"a": ', "[]", "{,}", '{"mcpServers": []}', '{"hooks": null}', "{}".encode("utf-16")]
)
def test_a_bad_file_is_refused_and_the_others_go_on(home, text):
    path = put(home, GEMINI, text)
    before = path.read_bytes()
    result = cli("connect", "gemini", "codex", "--yes")
    assert result.exit_code == 1
    assert str(path) in result.stderr
    assert path.read_bytes() == before
    assert "beacon-tui" in tomllib.loads((home / CODEX).read_text())["mcp_servers"]
    assert "trust them in /hooks" in result.stdout


def test_nothing_is_written_without_consent_and_no_key_is_shown(home, monkeypatch, capfd):
    def answered(stdin, *options):
        monkeypatch.setattr("sys.stdin", stdin)
        return Cli(monkeypatch, capfd)("connect", *options)

    key = "ghp_" + "a1B2" * 9
    put(home, GEMINI, f'{{\n  "token": "{key}"\n}}\n')
    before = tree(home)
    for refused in (answered(io.StringIO("y\n")), answered(Terminal("y\n"), "--json")):
        assert (refused.status, "--yes" in refused.err) == (1, True)
    assert answered(Terminal("")).status == 1
    status, shown, asked = answered(Terminal("n\n"))
    assert (status, asked) == (1, "Change 3 files? [y/N] Nothing was changed.\n")
    assert '+  "mcpServers"' in shown
    assert '"token"' in shown and key not in shown
    changes = json.loads(cli("connect", "--dry-run", "--json").stdout)["changes"]
    assert [change["action"] for change in changes] == ["edit", "create", "create"]
    assert not any(change["written"] for change in changes)
    assert tree(home) == before
    assert "Connected Gemini CLI" in answered(Terminal("Y\n")).out


def test_links_stay_links_and_never_lead_out_of_a_named_home(home, places, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "other"))
    inner, outer = put(home, "dotfiles/g.json", "{}"), put(tmp_path, "outer.toml", "")
    for name, target in ((GEMINI, inner), (CODEX, outer)):
        (home / name).parent.mkdir()
        (home / name).symlink_to(target)
    (error,) = run(places).errors
    assert "outside the home" in error
    assert (home / GEMINI).is_symlink() and "beacon-tui" in inner.read_text()
    assert outer.read_text() == "" and not (tmp_path / "other").exists()


def test_a_server_set_up_by_hand_is_left_alone(home, places):
    own = '{"mcpServers": {"beacon-tui": {"command": "uvx", "args": ["beacon-tui"]}}}'
    path = put(home, ".cursor/mcp.json", own)
    for undo in (False, True):
        assert "by hand" in run(places, undo=undo).notes[0]
        assert path.read_text() == own


def test_the_shared_skill_goes_with_its_last_user(home, places):
    run(places, "codex", "cursor")
    run(places, "codex", undo=True)
    assert (home / ".agents").exists() and not (home / ".codex").exists()
    run(places, "cursor", undo=True)
    assert tree(home) == {}


def test_a_shell_runs_the_hook_from_an_awkward_folder(home, tmp_path, monkeypatch):
    program = put(tmp_path, "it's $HOME/beacon-tui", '#!/bin/sh\nprintf "%s\\n" "$@"')
    program.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(program)])
    places = Places.choose(home=home, data=tmp_path / "a b;c")
    run(places, "claude")
    hooks = json.loads((home / ".claude/settings.json").read_text())["hooks"]
    command = hooks["PostToolUseFailure"][0]["hooks"][0]["command"]
    words = subprocess.check_output(command, shell=True, text=True).splitlines()
    assert words == ["--home", str(home), "--data-dir", str(places.data), "hook", "claude_code"]
    assert shlex.split(command)[0] == str(program)


def test_only_options_that_a_harness_could_not_know_are_written(tmp_path, monkeypatch):
    assert "--data-dir" not in launcher(Places.choose())
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "moved"))
    assert launcher(Places.choose())[-2:] == ["--data-dir", str(Places.choose().data)]


def test_doctor_notices_what_a_second_connect_repairs(home, places, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", [str(put(tmp_path, "old/beacon-tui", ""))])
        run(Places.choose(home=home, data=tmp_path / "elsewhere"), "claude", "codex", "opencode")
        Path(sys.argv[0]).unlink()
    (home / ".claude/settings.json").unlink()
    claude, *others = json.loads(cli("doctor", "--json").stdout)["connections"]
    for fault in ("is missing or not executable", "elsewhere, not from", "lacks the hooks"):
        assert fault in " ".join(claude["problems"])
    assert [len(other["problems"]) for other in others] == [2, 2]
    run(places)
    assert [c.problems for c in connections(places)] == [[], [], []]
    assert (home / ".codex/hooks.json").read_text().count("hook codex_cli") == 5


def test_cursors_version_stays_for_hooks_that_were_added_since(home, places):
    path = put(home, ".cursor/hooks.json", "{}")
    run(places)
    document = json.loads(path.read_text())
    document["hooks"]["stop"] = [{"command": "a"}]
    path.write_text(json.dumps(document))
    run(places, undo=True)
    assert json.loads(path.read_text()) == {"version": 1, "hooks": {"stop": [{"command": "a"}]}}
