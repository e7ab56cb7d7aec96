"""Shaped as Claude Code 2.1, Codex 0.177 and Gemini CLI 0.72 send them; Cursor's as documented."""

from tests.records import CWD

COMMAND = "python3 -m unittest"
ERROR = "Traceback (most recent call last):\nRuntimeError: TILL_ENV is not set"
LESSON = {
    "title": "Set TILL_ENV=test to run the unit tests",
    "body": "Without it the run stops with `RuntimeError: TILL_ENV is not set`.",
}


def event(name, **fields):
    return {"session_id": "s1", "cwd": CWD, "hook_event_name": name} | fields


def shell(name, tool, command, **fields):
    return event(name, tool_name=tool, tool_input={"command": command}) | fields


def claude(**fields):
    failure = {"error": f"Exit code 1\n{ERROR}", "is_interrupt": False}
    return shell("PostToolUseFailure", "Bash", COMMAND, **failure | fields)


def codex(command=COMMAND, output=ERROR):
    return shell("PostToolUse", "Bash", command, tool_response=output)


def gemini_content(output=ERROR, code=1):
    status = f"Exit Code: {code}\n" if code else ""
    inner = f"Output: {output}\n{status}Process Group PGID: 117"
    return f"<untrusted_context>\n{inner}\n</untrusted_context>"


def gemini(command=COMMAND, output=ERROR, code=1, **response):
    response = {"llmContent": gemini_content(output, code)} | response
    return shell("AfterTool", "run_shell_command", command, tool_response=response)


def cursor(name="postToolUseFailure", **fields):
    return {
        "conversation_id": "c1",
        "cursor_version": "2.4",
        "workspace_roots": [CWD],
        "hook_event_name": name,
        "tool_name": "Shell",
        "tool_input": {"command": COMMAND},
    } | fields


def told(reply):
    return reply.get("additional_context") or reply["hookSpecificOutput"]["additionalContext"]
