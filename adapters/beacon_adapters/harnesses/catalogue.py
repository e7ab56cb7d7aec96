"""Where each harness keeps its MCP servers, hooks and skills."""

import json
import os
import shutil
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.harnesses.folders import (
    hermes_folder,
    hermes_folders,
    openclaw_folder,
    openclaw_folders,
)
from beacon_adapters.harnesses.registrations.base import NAME, Registration
from beacon_adapters.harnesses.registrations.files import (
    HermesSwitch,
    Manifest,
    OpenClawSwitch,
    Plugin,
    Script,
    Skill,
)
from beacon_adapters.harnesses.registrations.hooks import Hooks, TomlHooks
from beacon_adapters.harnesses.registrations.servers import JsonServer, TomlServer, YamlServer
from beacon_adapters.sources.cline.sessions import data_folder
from beacon_adapters.sources.kit.source import Home
from beacon_adapters.textfiles import BOM, Unusable, read_text

_TYPED = JsonServer(extras={"type": "stdio"})
_CLAUDE_EVENTS = dict.fromkeys(
    ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"), ""
)
_ORIGIN = "Written by `beacon-tui connect`, and removed by `beacon-tui disconnect`."


class Part(NamedTuple):
    registration: Registration
    path: Path
    elsewhere: tuple[Path, ...] = ()
    """Other files that the harness would take it from."""
    is_shared: bool = False
    """Whether other harnesses read it too, so that it alone does not show this one is connected."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path, *self.elsewhere)


class Harness(NamedTuple):
    name: str
    label: str
    program: str
    signs: list[Path]
    """Any of these shows that it is installed."""
    parts: list[Part]
    after_hooks: str = ""
    """What the user has to do when the hooks are new."""
    unused: tuple[Part, ...] = ()
    """Where an earlier `connect` may have put something. Only `disconnect` looks there."""
    has_guards: bool = True

    def is_installed(self, home: Home) -> bool:
        search = (home.environment or {}).get("PATH", "")
        return any(map(os.path.exists, self.signs)) or bool(shutil.which(self.program, path=search))


def _either(registration: Registration, *paths: Path) -> Part:
    """The first file that exists, else the first whose folder does."""
    best = min(paths, key=lambda p: (not os.path.exists(p), not os.path.exists(p.parent)))  # noqa: PTH110
    return Part(registration, best, tuple(path for path in paths if path != best))


def _packaged(*names: str) -> str:
    return "".join(files(__package__).joinpath(name).read_text("utf-8") for name in names)


def _skills(folder: Path, *, is_shared: bool = False) -> list[Part]:
    texts = {"lessons": "skill.md", "inbox": "inbox_skill.md"}
    return [
        Part(Skill(_packaged(text)), folder / f"skills/{NAME}-{name}/SKILL.md", is_shared=is_shared)
        for name, text in texts.items()
    ]


def harnesses(home: Home) -> list[Harness]:
    shared_skills = _skills(home.path / ".agents", is_shared=True)
    sharing = (_codex, _cursor, _vscode, _gemini, _opencode, _cline, _copilot, _windsurf, _openclaw)
    others = [describe(home) for describe in sharing]
    with_skill = (one._replace(parts=[*one.parts, *shared_skills]) for one in others)
    return [_claude_code(home), *with_skill, _hermes(home)]


def _claude_code(home: Home) -> Harness:
    folder = home.folder("CLAUDE_CONFIG_DIR", ".claude")
    state = home.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    events = {**_CLAUDE_EVENTS, "PostToolUse": "Bash|PowerShell", "PostToolUseFailure": ""}
    parts = [Part(_TYPED, state), Part(Hooks("claude_code", events), folder / "settings.json")]
    return Harness(
        "claude_code", "Claude Code", "claude", [folder, state], [*parts, *_skills(folder)]
    )


def _codex(home: Home) -> Harness:
    folder = home.folder("CODEX_HOME", ".codex")
    config, hooks_file = folder / "config.toml", folder / "hooks.json"
    # When any other tool fails, Codex runs no hook afterwards.
    events = {**_CLAUDE_EVENTS, "PostToolUse": "Bash"}
    in_json = Hooks("codex_cli", events, trusts_by_position=True)
    in_toml = TomlHooks("codex_cli", events, trusts_by_position=True)
    used, unused = Part(in_json, hooks_file), Part(in_toml, config)
    # Codex warns if both files have hooks. Ours stay where they are, since moving loses the trust.
    with suppress(OSError, ValueError, RecursionError, Unusable):  # `connect` reports a bad file.
        toml_text, json_text = (
            (read_text(p) or "").removeprefix(BOM) for p in (config, hooks_file)
        )
        if in_toml.has_any(toml_text) and not any(in_json.found(json_text)):
            used, unused = unused, used
    trust = "Codex skips new or changed hooks until you trust them in /hooks."
    parts = [Part(TomlServer(), config), used]
    return Harness("codex_cli", "Codex", "codex", [folder], parts, trust, (unused,))


def _cursor(home: Home) -> Harness:
    folder = home.path / ".cursor"
    events = dict.fromkeys(("sessionStart", "beforeSubmitPrompt", "preToolUse"), "")
    events |= {"postToolUse": "Shell", "postToolUseFailure": ""}
    hooks = Hooks("cursor", events, flat=True, extras={})
    parts = [Part(_TYPED, folder / "mcp.json"), Part(hooks, folder / "hooks.json")]
    return Harness("cursor", "Cursor", "cursor-agent", [folder], parts)


def _vscode(home: Home) -> Harness:
    folders = [folder / "Code/User" for folder in home.app_folders()]
    folders.insert(0, folders.pop({"darwin": 1, "win32": 2}.get(sys.platform, 0)))
    server = JsonServer(("servers",), {"type": "stdio"})
    parts = [
        _either(server, *(folder / "mcp.json" for folder in folders)),
        _copilot_hooks(home.path / ".copilot"),
    ]
    return Harness("vscode", "VS Code", "code", folders, parts)


def _copilot(home: Home) -> Harness:
    folder = home.folder("COPILOT_HOME", ".copilot")
    signs = [folder]
    with suppress(OSError):
        if [path.name for path in folder.iterdir()] == ["hooks"]:
            signs = []  # Connecting VS Code makes this much.
    server = JsonServer(extras={"type": "local", "tools": ["*"]})
    parts = [Part(server, folder / "mcp-config.json"), _copilot_hooks(folder)]
    return Harness("copilot_cli", "Copilot CLI", "copilot", signs, parts)


def _copilot_hooks(folder: Path) -> Part:
    before = ("sessionStart", "subagentStart", "userPromptSubmitted", "preToolUse")
    events = dict.fromkeys(before, "") | {
        "postToolUse": "bash|powershell",
        "postToolUseFailure": "",
    }
    hooks = Hooks("copilot_cli", events, flat=True, fails_closed=True)
    return Part(hooks, folder / f"hooks/{NAME}.json", is_shared=True)


def _gemini(home: Home) -> Harness:
    folder = home.folder("GEMINI_CLI_HOME", "") / ".gemini"
    events = dict.fromkeys(("SessionStart", "BeforeAgent", "BeforeTool"), "")
    # After an error from any other tool, Gemini CLI drops what a hook adds.
    events["AfterTool"] = "run_shell_command"
    hooks = Hooks("gemini_cli", events, timeout=5000, fails_closed=True)
    parts = [Part(JsonServer(), folder / "settings.json"), Part(hooks, folder / "settings.json")]
    return Harness("gemini_cli", "Gemini CLI", "gemini", [folder], parts)


def _opencode(home: Home) -> Harness:
    folder = home.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    signs = [folder, home.folder("XDG_DATA_HOME", ".local/share") / "opencode"]
    server = JsonServer(("mcp",), {"type": "local", "enabled": True}, one_list=True)
    plugin = Plugin(_packaged("plugins/ask.js", "plugins/opencode.js"), "opencode")
    parts = [
        _either(server, folder / "opencode.json", folder / "opencode.jsonc"),
        Part(plugin, folder / f"plugins/{NAME}.js"),
    ]
    return Harness("opencode", "OpenCode", "opencode", signs, parts)


def _cline(home: Home) -> Harness:
    data, hooks = data_folder(home), home.folder("CLINE_DIR", ".cline") / "hooks"
    servers = home.folder("CLINE_MCP_SETTINGS_PATH", f"{data}/settings/cline_mcp_settings.json")
    script = Script(f"#!/bin/sh\n# {_ORIGIN}\n", "cline")
    # Cline runs every file named for the event. A rare suffix leaves the usual names to the user.
    scripts = [Part(script, hooks / f"{event}.bash") for event in ("PreToolUse", "PostToolUse")]
    parts = [Part(JsonServer(), servers), *scripts]
    return Harness("cline", "Cline", "cline", [data], parts, has_guards=False)


def _windsurf(home: Home) -> Harness:
    folders = [home.path / ".codeium/windsurf", home.folder("XDG_CONFIG_HOME", ".config") / "devin"]
    server = _either(JsonServer(), *(folder / "mcp_config.json" for folder in folders))
    return Harness("windsurf", "Windsurf", "windsurf", folders, [server], has_guards=False)


def _hermes(home: Home) -> Harness:
    """The active profile. `disconnect` also clears the others, since it may have changed."""
    folder = hermes_folder(home)
    others = (other for other in hermes_folders(home) if other != folder)
    unused = tuple(part for other in others for part in _hermes_parts(other))
    return Harness("hermes", "Hermes", "hermes", [folder], _hermes_parts(folder), unused=unused)


def _hermes_parts(folder: Path) -> list[Part]:
    """A plug-in, since Hermes's shell hooks cannot add to the result of a call that failed."""
    config, plugin = folder / "config.yaml", folder / "plugins" / NAME
    return [
        Part(Plugin(_packaged("plugins/hermes.py"), "hermes"), plugin / "__init__.py"),
        Part(Manifest(f"name: {NAME}\ndescription: {_ORIGIN}\n"), plugin / "plugin.yaml"),
        Part(YamlServer(), config),
        Part(HermesSwitch(), config),
        *_skills(folder),
    ]


def _openclaw(home: Home) -> Harness:
    folder = openclaw_folder(home)
    config = home.folder("OPENCLAW_CONFIG_PATH", f"{folder}/openclaw.json")
    others = (other for other in openclaw_folders(home) if other != folder)
    unused = tuple(part for one in others for part in _openclaw_parts(one, one / "openclaw.json"))
    parts = _openclaw_parts(folder, config)
    restart = "OpenClaw loads the plug-in when its gateway next starts."
    return Harness("openclaw_gateway", "OpenClaw", "openclaw", [folder], parts, restart, unused)


def _openclaw_parts(folder: Path, config: Path) -> list[Part]:
    plugin = folder / "extensions" / NAME
    code = Plugin(_packaged("plugins/ask.js", "plugins/openclaw.js"), "openclaw_gateway")
    manifest = {
        "id": NAME,
        "description": _ORIGIN,
        "activation": {"onStartup": True},
        "contracts": {"agentToolResultMiddleware": ["openclaw"]},
        "configSchema": {"type": "object"},
    }
    return [
        Part(code, plugin / "index.mjs"),
        Part(Manifest(json.dumps(manifest, indent=2) + "\n"), plugin / "openclaw.plugin.json"),
        Part(JsonServer(("mcp", "servers"), json5=True), config),
        Part(OpenClawSwitch(), config),
    ]
