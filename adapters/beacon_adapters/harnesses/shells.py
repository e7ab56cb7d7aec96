"""Tells an agent's shell from a person's, by the variables that harnesses set for commands."""

from collections.abc import Mapping

AGENT_VARIABLES = {
    "CLAUDECODE": "claude_code",
    "CODEX_THREAD_ID": "codex_cli",
    "CODEX_SANDBOX": "codex_cli",
    "CODEX_SANDBOX_NETWORK_DISABLED": "codex_cli",
    "CODEX_CI": "codex_cli",
    "CURSOR_AGENT": "cursor",
    "GEMINI_CLI": "gemini_cli",
    "COPILOT_CLI": "copilot_cli",
    "COPILOT_AGENT": "vscode",
    "OPENCODE": "opencode",
    "CLINE_ACTIVE": "cline",
    "CLINE_WRAPPER_PATH": "cline",
    "HERMES_SESSION_ID": "hermes",
    "OPENCLAW_SHELL": "openclaw_gateway",
    "PI_CODING_AGENT": "pi",
    "AI_AGENT": "agent",
}
"""None is a setting, such as `CODEX_HOME`, that a person may have in their own shell."""


def agent_of(environment: Mapping[str, str]) -> str:
    """The harness whose agent is running us, or `agent` if it is unknown. Empty for a person."""
    for name, harness in AGENT_VARIABLES.items():
        if environment.get(name, "").strip().lower() not in ("", "0", "false"):
            return harness
    return ""
