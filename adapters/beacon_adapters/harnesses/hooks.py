"""What each harness sends to a hook, and what it takes back. Standard library only."""

import json
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from beacon_adapters.harnesses.injected import stopped_by, without_injected

Trigger = Literal["start", "task", "call", "failure"]
Outcome = Literal["failed", "ok", "unknown"]
_Payload = dict[str, Any]

_WITH_OUR_PLUGIN = ("opencode", "hermes", "openclaw_gateway")
"""These run a plug-in of ours, which sends what Claude Code would and takes a plainer reply."""
_CLAUDE_EVENTS: dict[str, Trigger] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "task",
    "PreToolUse": "call",
    "PostToolUse": "failure",
}
_TRIGGERS: dict[str, dict[str, Trigger]] = {
    "claude_code": {**_CLAUDE_EVENTS, "PostToolUseFailure": "failure"},
    "codex_cli": _CLAUDE_EVENTS,
    "gemini_cli": {
        "SessionStart": "start",
        "BeforeAgent": "task",
        "BeforeTool": "call",
        "AfterTool": "failure",
    },
    "cursor": {
        "sessionStart": "start",
        "beforeSubmitPrompt": "task",
        "preToolUse": "call",
        "postToolUseFailure": "failure",
        "postToolUse": "failure",
    },
    "copilot_cli": {
        "sessionStart": "start",
        "subagentStart": "start",
        "userPromptSubmitted": "task",
        "preToolUse": "call",
        "postToolUse": "failure",
        "postToolUseFailure": "failure",
    },
    "vscode": _CLAUDE_EVENTS,
    # Cline ends the task if a hook refuses a call, and does not wait for its start or prompt
    # hooks. So it has no guards, and its first call stands in for the start.
    "cline": {"tool_call": "start", "tool_result": "failure"},
    **dict.fromkeys(_WITH_OUR_PLUGIN, _CLAUDE_EVENTS),
}
_SHELL_TOOLS = {
    "claude_code": ("Bash", "PowerShell"),
    "codex_cli": ("Bash",),
    "gemini_cli": ("run_shell_command",),
    "cursor": ("Shell",),
    "copilot_cli": ("bash", "powershell"),
    "vscode": ("run_in_terminal",),
    "cline": ("run_commands",),
    "opencode": ("bash", "shell"),
    "hermes": ("terminal",),
    "openclaw_gateway": ("exec", "bash"),
}
_COPILOT_EVENTS = {
    "toolResult": "postToolUse",
    "error": "postToolUseFailure",
    "toolName": "preToolUse",
    "agentName": "subagentStart",
    "prompt": "userPromptSubmitted",
    "source": "sessionStart",
}
"""Copilot CLI does not name the event. The first of these keys in the payload tells it."""


class Moment(NamedTuple):
    """A point in a session at which the harness would pass our words on to the model."""

    harness: str
    event: str
    trigger: Trigger
    session_id: str
    directory: str
    text: str = ""
    """The prompt, or the call's output."""
    command: str = ""
    outcome: Outcome = "unknown"
    """As the harness reports it. A pipe can make a failed command "ok"."""
    tool: str = ""
    """Empty for a shell. Any other tool is named as in `Event.tool`."""
    arguments: dict[str, Any] = {}
    call_id: str = ""
    agent: str = ""
    """The sub-agent's id. Empty for the main agent."""
    is_fresh: bool = False
    """Whether this start follows a compaction or a clear, so that earlier lessons are gone."""


class UnanswerableError(Exception):
    """Nothing may be said to this payload; the message is why."""


def read_moment(harness: str, payload: object) -> Moment:
    if harness not in _TRIGGERS:
        raise UnanswerableError(f"the harness must be one of {', '.join(_TRIGGERS)}")
    if not isinstance(payload, dict):
        raise UnanswerableError("the payload is not a JSON object")
    harness = _sender(harness, payload)
    if translate := _TRANSLATIONS.get(harness):
        payload = translate(payload)
    event = _text(payload, "hook_event_name")
    if (trigger := _TRIGGERS[harness].get(event)) is None:
        raise UnanswerableError(f"{harness} is given no lessons at {event!r}")
    session = _text(payload, "conversation_id") or _text(payload, "session_id")
    agent = _text(payload, "agent_id")
    moment = Moment(harness, event, trigger, session, _directory(payload), agent=agent)
    if trigger == "start":
        return moment._replace(is_fresh=_text(payload, "source") in ("compact", "clear"))
    if trigger == "task":
        return moment._replace(text=_typed(_text(payload, "prompt")))
    moment = _with_call(moment, payload)
    return moment if trigger == "call" else _with_result(moment, payload)


def reply(moment: Moment, context: str, notice: str = "") -> str:
    """Gives the model `context`, and shows the user `notice` where the harness can."""
    if moment.harness in _WITH_OUR_PLUGIN:
        return _encoded({"context": context}, notice=notice)
    if moment.harness == "cursor":
        return json.dumps({"additional_context": context})
    if moment.harness == "cline":
        return json.dumps({"contextModification": context})
    if moment.harness == "copilot_cli":
        return json.dumps({"additionalContext": context})
    specific = {"hookEventName": moment.event, "additionalContext": context}
    return _encoded({"hookSpecificOutput": specific}, systemMessage=notice)


def denial(moment: Moment, reason: str, notice: str = "") -> str:
    """Stops the call and gives the model `reason`. Nothing here rewrites or allows a call."""
    if moment.harness in _WITH_OUR_PLUGIN:
        return _encoded({"denial": reason}, notice=notice)
    if moment.harness == "cursor":
        return _encoded({"permission": "deny", "agent_message": reason}, user_message=notice)
    if moment.harness == "gemini_cli":
        return _encoded({"decision": "deny", "reason": reason}, systemMessage=notice)
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    if moment.harness == "copilot_cli":
        return json.dumps(decision)
    specific = {"hookEventName": moment.event, **decision}
    return _encoded({"hookSpecificOutput": specific}, systemMessage=notice)


def _encoded(fields: _Payload, **optional: str) -> str:
    return json.dumps(fields | {key: value for key, value in optional.items() if value})


def _sender(harness: str, payload: _Payload) -> str:
    """Editors also run other harnesses' hooks. Only one may answer, or a stop would count twice."""
    if harness != "cursor" and "cursor_version" in payload:
        raise UnanswerableError("Cursor is running another harness's hook, and has its own")
    is_vscode = "hookEventName" in payload or (
        "timestamp" in payload and "copilot-chat" in _text(payload, "transcript_path").lower()
    )
    if harness == "claude_code" and is_vscode:
        raise UnanswerableError("VS Code is running another harness's hook, and has its own")
    # VS Code and Copilot CLI share one file of hooks, and only VS Code names the event.
    if harness == "copilot_cli" and (is_vscode or "hook_event_name" in payload):
        return "vscode"
    return harness


def _from_vscode(payload: _Payload) -> _Payload:
    """Its documentation spells two keys both ways."""
    spelled = {"hook_event_name": "hookEventName", "session_id": "sessionId"}
    return {key: payload.get(other) for key, other in spelled.items()} | payload


def _from_copilot(payload: _Payload) -> _Payload:
    event = next((event for key, event in _COPILOT_EVENTS.items() if key in payload), "")
    arguments = payload.get("toolArgs")
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    output = _text(payload.get("toolResult"), "textResultForLlm")
    response: _Payload = {"output": output}
    before, _, last_line = output.rstrip().rpartition("\n")
    if last_line.startswith("<") and (code := re.search(r"exit code (-?\d{1,10})>$", last_line)):
        response = {"output": before, "exit_code": int(code[1])}
    # A sub-agent has no id here, so the time of its start tells it from others of its kind.
    agent = _text(payload, "agentName")
    return payload | {
        "hook_event_name": event,
        "session_id": payload.get("sessionId"),
        "agent_id": agent and f"{agent} {payload.get('timestamp')}",
        "tool_name": payload.get("toolName"),
        "tool_input": arguments,
        "tool_response": response,
    }


def _from_cline(payload: _Payload) -> _Payload:
    event = _text(payload, "hookName")
    if event == "tool_call" and payload.get("iteration") != 1:
        raise UnanswerableError("Cline has no guards, and this is not the first call of a turn")
    call = payload.get("tool_result")
    call = call if isinstance(call, dict) else {}
    tool, arguments, error = _text(call, "name"), call.get("input"), _text(call, "error")
    # One call runs several commands or reads several files, each with a result of its own.
    results = call.get("output")
    results = results if isinstance(results, list) else [results]
    results = [one for one in results if isinstance(one, dict)]
    result = next((one for one in results if one.get("success") is False), None)
    if result:
        error = f"{_text(result, 'result')}\n{_text(result, 'error')}"
    result = result or (results[-1] if results else {})
    if tool in _SHELL_TOOLS["cline"]:
        arguments = {"command": _text(result, "query")}
    root = _text(payload.get("sessionContext"), "rootSessionId")
    return {
        "hook_event_name": event,
        "session_id": root or payload.get("taskId"),
        "agent_id": payload.get("parent_agent_id") and payload.get("agent_id"),
        "workspace_roots": payload.get("workspaceRoots"),
        "tool_name": tool,
        "tool_input": arguments,
        "tool_use_id": call.get("id"),
        "error": error,
        "tool_response": {"output": _text(result, "result"), "exit_code": 0},
    }


_TRANSLATIONS = {"vscode": _from_vscode, "copilot_cli": _from_copilot, "cline": _from_cline}
"""Each puts a payload in Claude Code's words."""


def _typed(prompt: str) -> str:
    # Its patterns take time to compile, which a hook before a call cannot spare.
    from beacon_adapters.harnesses.prompts import typed_part

    if not (typed := typed_part(prompt)):
        raise UnanswerableError("the prompt has nothing that a person typed")
    return typed


def _with_call(moment: Moment, payload: _Payload) -> Moment:
    if not (tool := _text(payload, "tool_name")):
        raise UnanswerableError("the payload names no tool")
    given = payload.get("tool_input")
    arguments = given if isinstance(given, dict) else {}
    moment = moment._replace(arguments=arguments, call_id=_text(payload, "tool_use_id"))
    if tool in _SHELL_TOOLS[moment.harness]:
        return moment._replace(command=_text(arguments, "command"))
    return moment._replace(tool=tool)


def _with_result(moment: Moment, payload: _Payload) -> Moment:
    if payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied":
        raise UnanswerableError("the call was interrupted or denied")
    read = _gemini_result if moment.harness == "gemini_cli" else _result
    output, outcome = read(payload)
    if moment.harness == "claude_code" and moment.event == "PostToolUse":
        outcome = "ok"
    # What another tool returns, such as a file's text, may quote any error.
    if moment.tool and outcome != "failed":
        raise UnanswerableError("the tool is not a shell, and did not fail")
    return moment._replace(text=without_injected(output), outcome=outcome)


def _directory(payload: _Payload) -> str:
    match payload:
        case {"cwd": str(directory)} if directory:
            return directory
        case {"workspace_roots": [str(root), *_]}:
            return root
    return ""


def _result(payload: _Payload) -> tuple[str, Outcome]:
    if error := _text(payload, "error") or _text(payload, "error_message"):
        if stopped_by(error):
            raise UnanswerableError("a guard stopped the call")
        return re.sub(r"\AExit code \d+\s*", "", error), "failed"
    response = payload.get("tool_response")
    if encoded := _text(payload, "tool_output"):
        try:
            response = json.loads(encoded)
        except (ValueError, RecursionError):
            raise UnanswerableError("the tool's output is not JSON") from None
    if not isinstance(response, dict):
        return _text(payload, "tool_response"), "unknown"
    if response.get("interrupted"):
        raise UnanswerableError("the command was interrupted")
    if response.get("isError") and isinstance(blocks := response.get("content"), list):
        return "\n".join(_text(block, "text") for block in blocks), "failed"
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
