"""The hooks that `connect` writes: beside other people's, over an earlier release's, and run."""

import json
import runpy
import shutil
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
import yaml

from beacon_tui.delivery.connect.checks import connections
from beacon_tui.delivery.connect.launcher import launcher
from beacon_tui.delivery.connect.plan import ConnectPlan
from beacon_tui.workspace import Places
from tests.delivery.connect.test_connect import CODEX, HERMES, OPENCLAW, cli, put, run, tree

MINE = {"hooks": [{"type": "command", "command": "mine"}]}
RELEASED = {
    "claude_code": (".claude/settings.json", "UserPromptSubmit", "PostToolUseFailure", "Bash"),
    "codex_cli": (".codex/hooks.json", "UserPromptSubmit", "PostToolUse", "Bash"),
    "gemini_cli": (".gemini/settings.json", "BeforeAgent", "AfterTool", "run_shell_command"),
}


def released_hooks(home, places, harness, beside=()):
    """As the first release wrote them."""
    name, prompt, failure, shell = RELEASED[harness]
    command = " ".join([*launcher(places), "hook", harness])
    ours = {"type": "command", "command": command, "timeout": 5}
    hooks = {"SessionStart": [{"hooks": [ours]}], prompt: [{"hooks": [ours]}]}
    hooks[failure] = [{"matcher": shell, "hooks": [ours, *beside]}]
    return put(home, name, json.dumps({"hooks": hooks}, indent=2))


def hooks_in(path):
    return json.loads(path.read_text())["hooks"]


@pytest.mark.parametrize("harness", RELEASED)
def test_released_hooks_are_recognised_upgraded_and_removed(home, places, harness):
    path = released_hooks(home, places, harness)
    (found,) = connections(places)
    assert found.connected and found.lacks_guards
    assert f"which guards need; run `beacon-tui connect {harness}`" in cli("doctor").output
    run(places, undo=True)
    assert "beacon" not in path.read_text()

    released_hooks(home, places, harness)
    run(places)
    (found,) = connections(places)
    assert (found.problems, found.lacks_guards) == ([], False)
    hooks = hooks_in(path)
    assert {len(groups) for groups in hooks.values()} == {1}
    assert "matcher" not in (hooks.get("PreToolUse") or hooks["BeforeTool"])[0]
    assert ("matcher" in hooks[RELEASED[harness][2]][0]) == (harness != "claude_code")
    run(places, undo=True)
    assert "beacon" not in path.read_text()


def test_an_upgrade_does_not_widen_the_users_own_hook(home, places):
    path = released_hooks(home, places, "claude_code", beside=MINE["hooks"])
    before = hooks_in(path)["PostToolUseFailure"]
    run(places)
    assert hooks_in(path)["PostToolUseFailure"] == before


def test_codex_gets_our_hooks_where_it_has_the_users_and_no_trust(home, places):
    trust = '[hooks.state."x:pre_tool_use:0:0"]\ntrusted_hash = "sha256:1"\n'
    mine = '[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = "mine"\n'
    path = put(home, CODEX, mine + trust)
    plan = run(places)
    hooks = tomllib.loads(path.read_text())["hooks"]
    assert hooks["PreToolUse"][0] == MINE and len(hooks["PreToolUse"]) == 2
    assert hooks["state"] == tomllib.loads(trust)["hooks"]["state"]
    assert not (home / ".codex/hooks.json").exists() and not plan.side_effects

    run(Places.choose(home=home, data=home / "moved"))
    assert path.read_text().count("/moved hook codex_cli") == path.read_text().count("hook c") == 5

    path.write_text(f"{path.read_text()}\n# later\n{mine}")
    asked = cli("disconnect", "--dry-run").stdout
    assert "Your own PreToolUse hooks move up" in asked
    run(places, undo=True)
    assert tomllib.loads(path.read_text())["hooks"]["PreToolUse"] == [MINE, MINE]
    assert "beacon" not in path.read_text() and "# later" in path.read_text()


def test_codexs_record_of_trust_is_not_taken_for_a_hook(home, places):
    put(home, CODEX, '[hooks.state."x:stop:0:0"]\ntrusted_hash = "sha256:1"\n')
    path = put(home, ".codex/hooks.json", json.dumps({"hooks": {"PreToolUse": [MINE]}}))
    run(places)
    assert len(hooks_in(path)["PreToolUse"]) == 2
    assert not ConnectPlan(places, undo=True).side_effects


def test_vs_code_and_copilot_cli_share_one_file_of_hooks(home, places):
    shared = home / ".copilot/hooks/beacon-tui.json"
    run(places, "vscode")
    assert [c.name for c in connections(places)] == ["vscode"]
    run(places, "copilot")
    (note,) = run(places, "vscode", undo=True).notes
    assert shared.exists() and "stays for Copilot CLI, so VS Code still runs" in note
    run(places, "copilot", undo=True)
    assert tree(home) == {}


def test_a_config_that_hermes_has_saved_again_loses_only_our_part(home, places):
    path = put(home, HERMES, "plugins:\n  enabled: [mine]\n")
    run(places)
    saved = yaml.safe_load(path.read_text())
    assert saved["plugins"]["enabled"] == ["beacon-tui", "mine"]
    saved["mcp_servers"]["beacon-tui"]["timeout"] = 9
    path.write_text(yaml.safe_dump(saved | {"z": 1}))
    run(Places.choose(home=home, data=home / "moved"))
    entry = yaml.safe_load(path.read_text())["mcp_servers"]["beacon-tui"]
    assert entry["timeout"] == 9 and str(home / "moved") in entry["args"]
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text())))
    put(home, ".hermes/active_profile", "work")
    run(places, undo=True)
    assert yaml.safe_load(path.read_text()) == {"plugins": {"enabled": ["mine"]}, "z": 1}
    assert not (home / ".hermes/plugins/beacon-tui/__init__.py").exists()


@pytest.mark.parametrize(
    "text", ["a: [", "- a", "mcp_servers: 3", "plugins:\n  enabled: a", "a: &a {}\nplugins: *a"]
)
def test_yaml_that_cannot_be_added_to_is_refused(home, places, text):
    path = put(home, HERMES, text)
    (error,) = run(places).errors
    assert str(path) in error and path.read_text() == text


def test_the_users_lists_of_plug_ins_are_respected(home, places):
    hermes = put(home, HERMES, "plugins:\n  disabled: [beacon-tui]\n")
    openclaw = put(home, OPENCLAW, "{plugins: {allow: ['mine']}}")
    plan = run(places)
    assert "enabled" not in hermes.read_text() and "plugins.disabled" in plan.notes[0]
    assert "['mine']" in openclaw.read_text() and "plugins.allow" in plan.side_effects[0]


@pytest.fixture
def program(home, places, tmp_path, monkeypatch):
    """Everything is connected to a program that logs each payload and refuses or answers it."""
    script = f"""#!{sys.executable}
import json, sys
payload = json.load(sys.stdin)
print(json.dumps(payload), file=open(sys.argv[0] + ".log", "a"))
key = "denial" if payload["hook_event_name"] == "PreToolUse" else "context"
print(json.dumps({{key: payload["hook_event_name"]}}))
"""
    path = put(tmp_path, 'it\'s "é"/beacon-tui', script)
    path.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(path)])
    run(places, "hermes", "opencode", "openclaw", "gemini", "copilot", "cline")
    assert [c.problems for c in connections(places)] == [[]] * 6
    return path


def logged(program):
    return list(map(json.loads, program.with_suffix(".log").read_text().splitlines()))


def test_an_uninstalled_program_refuses_no_call(home, program):
    program.unlink()
    gemini = hooks_in(home / ".gemini/settings.json")["BeforeTool"][0]["hooks"][0]
    copilot = hooks_in(home / ".copilot/hooks/beacon-tui.json")["preToolUse"][0]
    for hook in (gemini, copilot):
        done = subprocess.run(hook["command"], shell=True, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")


def test_the_plug_in_for_hermes(home, program):
    hooks = {}
    plugin = runpy.run_path(str(home / ".hermes/plugins/beacon-tui/__init__.py"))
    plugin["register"](SimpleNamespace(register_hook=hooks.__setitem__))
    call = {"session_id": "s", "tool_name": "terminal", "args": {"command": "make"}}
    result = json.dumps({"output": "no rule", "exit_code": 2})
    assert hooks["pre_llm_call"](user_message="Hi") == {
        "context": "SessionStart\n\nUserPromptSubmit"
    }
    assert hooks["pre_tool_call"](**call) == {"action": "block", "message": "PreToolUse"}
    after = json.loads(hooks["transform_tool_result"](**call, result=result))
    assert after == {"output": "no rule", "exit_code": 2, "lessons": "PostToolUse"}
    assert logged(program)[-1]["tool_response"] == {"output": "no rule\n", "exit_code": 2}
    program.unlink()
    assert [hook(**call, result=result) for hook in hooks.values()] == [None] * 3


OPENCODE_SESSION = """
const hooks = await plugin.BeaconTui({directory: "/srv/till"});
const call = {tool: "bash", sessionID: "s", args: {command: "make"}};
const parts = [{id: "prt_1", type: "text", text: "Hi"}];
await hooks["chat.message"](call, {message: {id: "m"}, parts});
const denial = await hooks["tool.execute.before"](call, call).catch((error) => error.message);
await hooks.event({event: {type: "session.compacted", properties: call}});
const result = {output: "no rule", metadata: {exit: 2}};
await hooks["tool.execute.after"](call, result);
console.log(JSON.stringify([parts[1]?.text, denial, result.output]));
"""
OPENCLAW_SESSION = """
const hooks = {}, context = {sessionId: "s", workspaceDir: "/srv/till"};
const on = (name, hook) => { hooks[name] = hook };
plugin.default.register({on, registerAgentToolResultMiddleware: (hook) => on("after", hook)});
const call = {toolName: "exec", params: {command: "make"}, args: {command: "make"}};
const prompt = await hooks.before_prompt_build({prompt: "Hi"}, context);
const denial = await hooks.before_tool_call(call, context);
const result = {content: [{type: "text", text: "no rule"}], details: {exitCode: 2}};
const {content} = (await hooks.after({...call, result}, context))?.result ?? result;
const output = content.map((block) => block.text).join("\\n\\n");
console.log(JSON.stringify([prompt?.prependContext, denial?.blockReason, output]));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(
    ("file", "session", "after"),
    [
        (".config/opencode/plugins/beacon-tui.js", OPENCODE_SESSION, "SessionStart\n\nPostToolUse"),
        (".openclaw/extensions/beacon-tui/index.mjs", OPENCLAW_SESSION, "PostToolUse"),
    ],
    ids=["opencode", "openclaw"],
)
def test_the_plug_ins_in_javascript(home, program, tmp_path, file, session, after):
    shutil.copy(home / file, tmp_path / "plugin.mjs")
    script = put(tmp_path, "session.mjs", f'import * as plugin from "./plugin.mjs";{session}')

    def played():
        return json.loads(subprocess.check_output(["node", script]))

    assert played() == ["SessionStart\n\nUserPromptSubmit", "PreToolUse", f"no rule\n\n{after}"]
    assert {(sent["session_id"], sent["cwd"]) for sent in logged(program)} == {("s", "/srv/till")}
    assert logged(program)[-1]["tool_input"] == {"command": "make"}
    program.unlink()
    assert played() == [None, None, "no rule"]


def test_the_script_for_cline_passes_the_payload_on(home, program):
    script = home / ".cline/hooks/PostToolUse.bash"
    reply = subprocess.check_output(["sh", script], input=b'{"hook_event_name": "x"}')
    assert json.loads(reply) == {"context": "x"}


def test_an_edited_plug_in_is_the_users(home, places, program):
    path = home / ".config/opencode/plugins/beacon-tui.js"
    path.write_text(edited := f"{path.read_text()}// mine\n")
    (places.data / "connections.json").unlink()
    assert "has been edited" in run(places, undo=True).notes[0]
    assert path.read_text() == edited and not (home / ".cline/hooks/PreToolUse.bash").exists()
