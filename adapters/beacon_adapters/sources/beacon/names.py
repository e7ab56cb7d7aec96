"""Beacon's vocabulary: harness names, and the type that an action stands for."""

import re
from functools import lru_cache

from beacon_adapters.sources.kit.fields import Json, dig, text
from beacon_index.model import EventType

# Codex desktop shares the CLI's store and session ids, so here it has the CLI's name.
_CONTAINING = {
    "claude_cowork": "co-?work",
    "claude_agent_sdk": "claude_agent_sdk",
    "claude_web": r"claude_web|^claude\.ai$",
    "chatgpt_web": "chatgpt|openai_web",
    "claude_code": "claude",
    "openclaw_gateway": "openclaw",
    "antigravity_cli": "antigravity",
    "codex_cli": "codex",
    "gemini_cli": "gemini",
    "vscode_copilot": "vs ?code|copilot-chat",
    "copilot_cli": "copilot",
}
_ALIASES = {
    "omp": "oh_my_pi",
    "pi_cli": "pi",
    "cline": "cline",
    "qwen_code": "qwen",
    "muse_code": "muse",
    "prime_agent": "prime",
    "omo_senpi": "omo",
    "vercel_fx": "fx",
    "openhands": "openhands",
    "grok_bot": "grok_bot",
    "kiro": "kiro",
    "goose": "goose",
    "deepseek_harness": "dsh",
    "kimi_code": "kimi",
    "autopilot": "autopilot",
}
_PREFIXES = ("prompt", "command", "file", "mcp", "approval", "metric", "tool")
_ANSWERS = ("agent.message", "assistant.message", "agent.response", "agent.plan")


@lru_cache(maxsize=256)
def harness_name(written: str) -> str:
    lowered = written.strip().lower()
    for name, pattern in _CONTAINING.items():
        if re.search(pattern, lowered):
            return name
    plain = re.sub("[- ]", "_", lowered).removesuffix("_cli")
    known = (name for name, alias in _ALIASES.items() if plain in (name, alias))
    return next(known, written.strip().replace(":", "_") or "unknown")


def action_and_category(line: Json) -> tuple[str, str]:
    action = text(line, "event", "action").lower()
    category = text(line, "event", "category").lower()
    metric = text(line, "raw", "metric_name")
    prefix = action.partition(".")[0].replace("policy", "approval")
    category = category or ("metric" if metric else prefix if prefix in _PREFIXES else "")
    if category == "metric" and action in ("", "metric.observed"):
        action = metric or text(line, "message")
    return action, category


def event_type(line: Json, action: str, category: str) -> EventType:
    """Beacon's type for the line, except that a call's start and end both get the call's type."""
    if category == "prompt" or action.startswith("prompt."):
        return "user_message"
    if "reasoning" in action and category != "metric":
        return "agent_reasoning"
    if action in _ANSWERS or (
        action == "agent.response.completed" and dig(line, "gen_ai", "output", "messages")
    ):
        return "agent_message"
    if category == "approval" or action.startswith(("approval.", "policy.")):
        return "approval"
    if category == "command" or line.get("command") or text(line, "tool", "command"):
        return "command"
    if category == "file" or line.get("file"):
        return "file"
    if action in ("mcp.connection", "mcp.tool_listed"):
        return "session"
    if category == "mcp" or line.get("mcp"):
        return "mcp"
    if category == "tool" or action.startswith("tool."):
        named = text(line, "tool", "name") or dig(line, "gen_ai", "tool")
        return "session" if action == "tool.completed" and not named else "tool_call"
    if line.get("approval") or line.get("policy"):
        return "approval"
    if "error" in action or line.get("error"):
        return "error"
    in_session = action.startswith(("session.", "subagent.", "agent.response", "model."))
    return "session" if category == "session" or in_session else "other"
