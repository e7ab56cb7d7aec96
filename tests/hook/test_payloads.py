"""Each harness's payloads and replies. VS Code's and Cursor's are as documented."""

import json

import pytest

from beacon_adapters.harnesses.hooks import UnanswerableError, denial, read_moment, reply
from beacon_adapters.harnesses.injected import NOT_RUN, marked
from tests.hook.payloads import COMMAND, ERROR, claude, cursor, event, shell
from tests.records import CWD

VSCODE = {"timestamp": "2026-01-01", "transcript_path": "/u/GitHub.copilot-chat/transcripts/1"}
DENY = {"permissionDecision": "deny", "permissionDecisionReason": "why"}
AS_CLAUDE = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **DENY}, "systemMessage": "told"}
TO_PLUGIN = {"denial": "why", "notice": "told"}


def copilot(**fields):
    return {"sessionId": "s1", "timestamp": 1, "cwd": CWD} | fields


def copilot_shell(**fields):
    return copilot(toolName="bash", toolArgs=json.dumps({"command": COMMAND})) | fields


def cline(name, **fields):
    return {"hookName": name, "taskId": "s1", "workspaceRoots": [CWD], "iteration": 1} | fields


def cline_ran(*results):
    return cline("tool_result", tool_result={"name": "run_commands", "output": list(results)})


@pytest.mark.parametrize(
    ("harness", "payload", "refusal"),
    [
        ("claude_code", shell("PreToolUse", "Bash", COMMAND), AS_CLAUDE),
        ("codex_cli", shell("PreToolUse", "Bash", COMMAND), AS_CLAUDE),
        ("copilot_cli", shell("PreToolUse", "run_in_terminal", COMMAND, **VSCODE), AS_CLAUDE),
        ("copilot_cli", copilot_shell(), DENY),
        (
            "gemini_cli",
            shell("BeforeTool", "run_shell_command", COMMAND),
            {"decision": "deny", "reason": "why", "systemMessage": "told"},
        ),
        (
            "cursor",
            cursor("preToolUse"),
            {"permission": "deny", "agent_message": "why", "user_message": "told"},
        ),
        ("opencode", shell("PreToolUse", "bash", COMMAND), TO_PLUGIN),
        ("hermes", shell("PreToolUse", "terminal", COMMAND), TO_PLUGIN),
        ("openclaw_gateway", shell("PreToolUse", "exec", COMMAND), TO_PLUGIN),
    ],
)
def test_a_call_is_read_and_refused_in_the_harnesss_words(harness, payload, refusal):
    moment = read_moment(harness, payload)
    assert (moment.trigger, moment.tool, moment.command) == ("call", "", COMMAND)
    assert moment.directory == CWD and moment.session_id
    assert json.loads(denial(moment, "why", "told")) == refusal


@pytest.mark.parametrize(
    ("harness", "payload", "expected"),
    [
        ("claude_code", event("SessionStart", source="compact"), {"is_fresh": True}),
        ("claude_code", event("SessionStart", source="resume"), {"is_fresh": False}),
        ("claude_code", event("SubagentStart", agent_id="a"), {"trigger": "start", "agent": "a"}),
        (
            "claude_code",
            event("PreToolUse", tool_name="Read", tool_input={"file_path": "x"}, tool_use_id="c"),
            {"tool": "Read", "arguments": {"file_path": "x"}, "call_id": "c", "command": ""},
        ),
        (
            "claude_code",
            shell("PostToolUse", "Bash", COMMAND, tool_response={"stdout": ERROR}),
            {"trigger": "failure", "outcome": "ok"},
        ),
        (
            "codex_cli",
            event(
                "PostToolUse",
                tool_name="mcp__db__ask",
                tool_response={"isError": True, "content": [{"text": ERROR}]},
            ),
            {"tool": "mcp__db__ask", "outcome": "failed", "text": ERROR},
        ),
        ("cursor", cursor("beforeSubmitPrompt", prompt="Hi"), {"trigger": "task", "text": "Hi"}),
        ("copilot_cli", copilot(source="new", initialPrompt="Hi"), {"trigger": "start"}),
        ("copilot_cli", copilot(prompt="Hi"), {"trigger": "task", "text": "Hi"}),
        ("copilot_cli", copilot(agentName="explore"), {"trigger": "start", "agent": "explore 1"}),
        (
            "copilot_cli",
            copilot_shell(
                toolResult={"textResultForLlm": "no\n<shellId: 0 completed with exit code 1>"}
            ),
            {"outcome": "failed", "command": COMMAND},
        ),
        (
            "copilot_cli",
            copilot(hookEventName="SessionStart"),
            {"harness": "vscode", "trigger": "start", "session_id": "s1"},
        ),
        ("cline", cline("tool_call"), {"trigger": "start", "directory": CWD}),
        (
            "cline",
            cline_ran({"query": "make", "success": False, "error": "no"}, {"query": "ls"}),
            {"outcome": "failed", "command": "make"},
        ),
    ],
)
def test_what_is_read(harness, payload, expected):
    moment = read_moment(harness, payload)
    assert {name: getattr(moment, name) for name in expected} == expected
    answer = reply(moment, "a lesson")
    assert "a lesson" in answer and "ecision" not in answer and "cancel" not in answer


@pytest.mark.parametrize(
    ("harness", "payload"),
    [
        ("claude_code", shell("PreToolUse", "run_in_terminal", COMMAND, **VSCODE)),
        ("claude_code", event("PostToolUse", tool_name="Read", tool_response={"output": ERROR})),
        ("claude_code", shell("PostToolUse", "Bash", "x", tool_response={"interrupted": True})),
        ("claude_code", claude(error=marked(f"{NOT_RUN}\n\nLesson memory_1: Use od"))),
        ("cline", cline("tool_call", iteration=2)),
        ("copilot_cli", copilot()),
    ],
)
def test_what_gets_no_answer(harness, payload):
    with pytest.raises(UnanswerableError):
        read_moment(harness, payload)
