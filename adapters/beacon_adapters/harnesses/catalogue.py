"""Where each harness keeps its MCP servers, hooks and skills."""

import os
import shutil
import sys
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.harnesses.registrations import (
    Hooks,
    JsonServer,
    Registration,
    Skill,
    TomlServer,
)
from beacon_adapters.sources.cline.sessions import data_folder
from beacon_adapters.sources.kit.source import Home


class Part(NamedTuple):
    registration: Registration
    path: Path
    elsewhere: tuple[Path, ...] = ()
    """Other files that the harness would take it from."""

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

    def is_installed(self, home: Home) -> bool:
        search = (home.environment or {}).get("PATH", "")
        return any(map(os.path.exists, self.signs)) or bool(shutil.which(self.program, path=search))


def _either(registration: Registration, *paths: Path) -> Part:
    """The first file that exists, else the first whose folder does."""
    best = min(paths, key=lambda p: (not os.path.exists(p), not os.path.exists(p.parent)))  # noqa: PTH110
    return Part(registration, best, tuple(path for path in paths if path != best))


def harnesses(home: Home) -> list[Harness]:
    skill = Skill(files(__package__).joinpath("skill.md").read_text("utf-8"))
    skill_file = "skills/beacon-tui-lessons/SKILL.md"
    shared_skill = Part(skill, home.path / ".agents" / skill_file)
    plain, typed = JsonServer(), JsonServer(extras={"type": "stdio"})

    claude = home.folder("CLAUDE_CONFIG_DIR", ".claude")
    claude_state = home.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    codex = home.folder("CODEX_HOME", ".codex")
    copilot = home.folder("COPILOT_HOME", ".copilot")
    cursor = home.path / ".cursor"
    gemini = home.folder("GEMINI_CLI_HOME", "") / ".gemini"
    config = home.folder("XDG_CONFIG_HOME", ".config")
    opencode = config / "opencode"
    windsurf = [home.path / ".codeium/windsurf", config / "devin"]
    vscode = [folder / "Code/User" for folder in home.app_folders()]
    vscode.insert(0, vscode.pop({"darwin": 1, "win32": 2}.get(sys.platform, 0)))
    cline = data_folder(home)
    cline_file = home.folder("CLINE_MCP_SETTINGS_PATH", f"{cline}/settings/cline_mcp_settings.json")

    start = {"SessionStart": ""}
    prompt = {**start, "UserPromptSubmit": ""}
    claude_hooks = Hooks("claude_code", {**prompt, "PostToolUseFailure": "Bash"})
    codex_hooks = Hooks("codex_cli", {**prompt, "PostToolUse": "Bash"})
    gemini_events = {**start, "BeforeAgent": "", "AfterTool": "run_shell_command"}
    gemini_hooks = Hooks("gemini_cli", gemini_events, timeout=5000)
    cursor_events = {"sessionStart": "", "postToolUse": "Shell", "postToolUseFailure": "Shell"}
    cursor_hooks = Hooks("cursor", cursor_events, flat=True)
    opencode_server = JsonServer("mcp", {"type": "local", "enabled": True}, one_list=True)
    copilot_server = JsonServer(extras={"type": "local", "tools": ["*"]})
    vscode_server = JsonServer("servers", {"type": "stdio"})

    def harness(name: str, label: str, program: str, signs: list[Path], *parts: Part) -> Harness:
        own_skill = Part(skill, claude / skill_file) if name == "claude_code" else shared_skill
        return Harness(name, label, program, signs, [*parts, own_skill])

    return [
        harness(
            "claude_code",
            "Claude Code",
            "claude",
            [claude, claude_state],
            Part(typed, claude_state),
            Part(claude_hooks, claude / "settings.json"),
        ),
        harness(
            "codex_cli",
            "Codex",
            "codex",
            [codex],
            Part(TomlServer(), codex / "config.toml"),
            Part(codex_hooks, codex / "hooks.json"),
        )._replace(after_hooks="Codex skips new or changed hooks until you trust them in /hooks."),
        harness(
            "cursor",
            "Cursor",
            "cursor-agent",
            [cursor],
            Part(typed, cursor / "mcp.json"),
            Part(cursor_hooks, cursor / "hooks.json"),
        ),
        harness(
            "vscode",
            "VS Code",
            "code",
            vscode,
            _either(vscode_server, *(folder / "mcp.json" for folder in vscode)),
        ),
        harness(
            "gemini_cli",
            "Gemini CLI",
            "gemini",
            [gemini],
            Part(plain, gemini / "settings.json"),
            Part(gemini_hooks, gemini / "settings.json"),
        ),
        harness(
            "opencode",
            "OpenCode",
            "opencode",
            [opencode, home.folder("XDG_DATA_HOME", ".local/share") / "opencode"],
            _either(opencode_server, opencode / "opencode.json", opencode / "opencode.jsonc"),
        ),
        harness("cline", "Cline", "cline", [cline], Part(plain, cline_file)),
        harness(
            "copilot_cli",
            "Copilot CLI",
            "copilot",
            [copilot],
            Part(copilot_server, copilot / "mcp-config.json"),
        ),
        harness(
            "windsurf",
            "Windsurf",
            "windsurf",
            windsurf,
            _either(plain, *(folder / "mcp_config.json" for folder in windsurf)),
        ),
    ]
