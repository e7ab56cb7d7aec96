"""Written by `beacon-tui connect`, and removed by `beacon-tui disconnect`. Hermes runs it."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

COMMAND = ["beacon-tui"]


def register(hermes: Any) -> None:
    hermes.register_hook("pre_llm_call", _before_turn)
    hermes.register_hook("pre_tool_call", _before_call)
    hermes.register_hook("transform_tool_result", _after_call)


def _ask(event: str, given: dict[str, Any], **fields: object) -> dict[str, str]:
    """The hook's reply: `context` or `denial`. Trouble gives neither."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        arguments = given.get("args") or {}
        directory = Path(os.environ.get("TERMINAL_CWD", ""), str(arguments.get("workdir") or ""))
        payload = {
            "hook_event_name": event,
            "session_id": given.get("session_id") or given.get("task_id"),
            "cwd": str(directory.absolute()),
            "tool_name": given.get("tool_name"),
            "tool_input": arguments,
            "tool_use_id": given.get("tool_call_id"),
            **fields,
        }
        sent = json.dumps(payload, default=str).encode()
        done = subprocess.run(COMMAND, input=sent, capture_output=True, timeout=5, check=False)
        return dict(json.loads(done.stdout))
    return {}


def _before_turn(**given: Any) -> dict[str, str] | None:
    # Every turn asks, since a compaction can change the session's id. Each id gets a lesson once.
    start = _ask("SessionStart", given)
    task = _ask("UserPromptSubmit", given, prompt=given.get("user_message"))
    context = "\n\n".join(reply["context"] for reply in (start, task) if "context" in reply)
    return {"context": context} if context else None


def _before_call(**given: Any) -> dict[str, str] | None:
    denial = _ask("PreToolUse", given).get("denial")
    return {"action": "block", "message": denial} if denial else None


def _after_call(**given: Any) -> str | None:
    try:
        result = json.loads(given["result"])
        output = f"{result.get('output') or ''}\n{result.get('error') or ''}"
    except (KeyError, TypeError, ValueError, AttributeError):
        return None
    exit_code = result.get("exit_code", 1 if result.get("error") else None)
    if exit_code is None:
        return None
    reply = _ask("PostToolUse", given, tool_response={"output": output, "exit_code": exit_code})
    # Hermes reads the result as JSON afterwards, so the lesson goes inside it.
    lessons = reply.get("context")
    return json.dumps(result | {"lessons": lessons}, ensure_ascii=False) if lessons else None
