"""What each harness sends to a hook, and what it takes back. Standard library only."""

import json
import re
from typing import Any, Literal, NamedTuple

from beacon_adapters.harnesses.injected import without_injected

Trigger = Literal["start", "task", "failure"]
Outcome = Literal["failed", "ok", "unknown"]
_Payload = dict[str, Any]

_TRIGGERS: dict[str, dict[str, Trigger]] = {
    "claude_code": {
        "SessionStart": "start",
        "UserPromptSubmit": "task",
        "PostToolUseFailure": "failure",
    },
    "codex_cli": {"SessionStart": "start", "UserPromptSubmit": "task", "PostToolUse": "failure"},
    "gemini_cli": {"SessionStart": "start", "BeforeAgent": "task", "AfterTool": "failure"},
    # Cursor takes no context with a prompt.
    "cursor": {"sessionStart": "start", "postToolUseFailure": "failure", "postToolUse": "failure"},
}
_SHELL_TOOLS = ("Bash", "PowerShell", "run_shell_command", "Shell")


class Moment(NamedTuple):
    """A point in a session at which the harness would pass our words on to the model."""

    harness: str
    event: str
    trigger: Trigger
    session_id: str
    directory: str
    text: str = ""
    """The prompt, or the command's output."""
    command: str = ""
    outcome: Outcome = "unknown"


class UnanswerableError(Exception):
    """Nothing may be said to this payload; the message is why."""


def read_moment(harness: str, payload: object) -> Moment:
    if harness not in _TRIGGERS:
        raise UnanswerableError(f"the harness must be one of {', '.join(_TRIGGERS)}")
    if not isinstance(payload, dict):
        raise UnanswerableError("the payload is not a JSON object")
    if harness != "cursor" and "cursor_version" in payload:
        raise UnanswerableError("Cursor is running another harness's hook, and has its own")
    event = _text(payload, "hook_event_name")
    if (trigger := _TRIGGERS[harness].get(event)) is None:
        raise UnanswerableError(f"{harness} is given no lessons at {event!r}")
    session = _text(payload, "conversation_id") or _text(payload, "session_id")
    moment = Moment(harness, event, trigger, session, _directory(payload))
    if trigger != "failure":
        return moment._replace(text=without_injected(_text(payload, "prompt")))
    if _text(payload, "tool_name") not in _SHELL_TOOLS:
        raise UnanswerableError("the tool is not a shell")
    if payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied":
        raise UnanswerableError("the command was interrupted or denied")
    output, outcome = _gemini_result(payload) if harness == "gemini_cli" else _result(payload)
    command = _text(payload.get("tool_input"), "command")
    return moment._replace(text=without_injected(output), command=command, outcome=outcome)


def reply(moment: Moment, context: str) -> str:
    if moment.harness == "cursor":
        return json.dumps({"additional_context": context})
    specific = {"hookEventName": moment.event, "additionalContext": context}
    return json.dumps({"hookSpecificOutput": specific})


def _directory(payload: _Payload) -> str:
    match payload:
        case {"cwd": str(directory)} if directory:
            return directory
        case {"workspace_roots": [str(root), *_]}:
            return root
    return ""


def _result(payload: _Payload) -> tuple[str, Outcome]:
    if error := _text(payload, "error") or _text(payload, "error_message"):
        return re.sub(r"\AExit code \d+\s*", "", error), "failed"
    response = payload.get("tool_response")
    if encoded := _text(payload, "tool_output"):
        try:
            response = json.loads(encoded)
        except (ValueError, RecursionError):
            raise UnanswerableError("the tool's output is not JSON") from None
    if not isinstance(response, dict):
        return _text(payload, "tool_response"), "unknown"
    output = "\n".join(_text(response, key) for key in ("output", "stdout", "stderr"))
    code = response.get("exitCode", response.get("exit_code"))
    return output, "unknown" if code is None else "failed" if code else "ok"


def _gemini_result(payload: _Payload) -> tuple[str, Outcome]:
    response = payload.get("tool_response")
    if isinstance(response, dict) and response.get("error"):
        raise UnanswerableError("Gemini CLI drops context when the tool itself failed")
    content = _text(response, "llmContent")
    if content.startswith("Command was cancelled"):
        raise UnanswerableError("the command was interrupted")
    lines = content.strip().splitlines()
    outcome: Outcome = "ok"
    # Only the closing lines are the harness's; the same words further up are output.
    closing = (
        "Exit Code: ",
        "Signal: ",
        "Background PIDs: ",
        "Process Group PGID: ",
        "</untrusted",
    )
    while lines and lines[-1].startswith(closing):
        line = lines.pop()
        if line.startswith("Exit Code: "):
            outcome = "ok" if line == "Exit Code: 0" else "failed"
            break
    return re.sub(r"\A(?:<untrusted\w*>\s*)?Output: ", "", "\n".join(lines)), outcome


def _text(fields: object, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""
