"""What each harness is called: by people, and by itself as an MCP client."""

import re
from typing import NamedTuple


class Names(NamedTuple):
    harness: str
    label: str
    client: str
    """A pattern for the start of the client's name."""
    example: str
    not_example: str


NAMES = (
    Names("claude_code", "Claude Code", r"claude[- ]code", "claude-code", "claude-ai"),
    Names("codex_cli", "Codex", r"codex", "codex-mcp-client", "my-codex-bridge"),
    Names("gemini_cli", "Gemini CLI", r"gemini-cli", "gemini-cli-mcp-client", "gemini-chat"),
    Names("opencode", "OpenCode", r"opencode", "opencode", "opencoder"),
    Names("cursor", "Cursor", r"cursor", "cursor-vscode", "cursory"),
    Names(
        "vscode_copilot", "VS Code", r"visual studio code", "Visual Studio Code", "cursor-vscode"
    ),
    Names("copilot_cli", "Copilot CLI", r"copilot-cli", "copilot-cli", "copilot-studio"),
    Names("cline", "Cline", r"@?cline", "@cline/core", "decline"),
    Names("windsurf", "Windsurf", r"windsurf", "windsurf-client", "windsurfer"),
    Names("openclaw_gateway", "OpenClaw", r"openclaw", "openclaw-bundle-mcp", "opencode"),
    # Today's Hermes keeps the SDK's default name, which any client may have.
    Names("hermes", "Hermes", r"hermes", "hermes-agent", "mcp"),
)


def harness_of_client(client: str) -> str:
    """Empty for a client that we do not know."""
    named = (row for row in NAMES if re.match(rf"{row.client}(?![a-z])", client.strip().lower()))
    return next((row.harness for row in named), "")


def label_of(harness: str) -> str:
    return next((row.label for row in NAMES if row.harness == harness), harness)
