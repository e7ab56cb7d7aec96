"""Each harness's records for a story."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from beacon_index.model import SECOND, rfc3339
from beacon_index.text.diffs import file_diff, replacement

Json = dict[str, Any]
Written = tuple[str, list[Json]]


class Step(BaseModel):
    you: str = ""
    say: str = ""
    run: str = ""
    edit: str = ""
    mcp: str = ""
    query: str = ""
    old: str = ""
    new: str = ""
    out: str = ""
    exit: int = 0
    refused: str = ""
    """A hook's reason for stopping the command."""
    seconds: float = 0.4


class Story(BaseModel):
    id: str
    harness: str
    cwd: str
    minutes_ago: int
    steps: list[Step]

    def played(self, start: int) -> Iterator[tuple[str, Step, str, str]]:
        """Each step with an id, and the times at which it began and ended."""
        for number, step in enumerate(self.steps):
            end = start + int(step.seconds * SECOND)
            yield f"{self.id}-{number}", step, rfc3339(start), rfc3339(end)
            start = end + 6 * SECOND


def _claude_code(story: Story, start: int) -> Written:
    records = []

    def add(role: str, uuid: str, at: str, block: Json, **more: Any) -> None:
        message = {"id": uuid, "role": role, "content": [block], **more}
        about = {"sessionId": story.id, "cwd": story.cwd, "gitBranch": "main"}
        records.append({"type": role, "uuid": uuid, "timestamp": at, "message": message, **about})

    for key, step, began, ended in story.played(start):
        usage = {"input_tokens": 40, "output_tokens": 180, "cache_read_input_tokens": 14_200}
        reply = {"model": "claude-sonnet-4-6", "usage": usage}
        if step.you:
            add("user", key, began, {"type": "text", "text": step.you})
        elif step.say:
            add("assistant", key, began, {"type": "text", "text": step.say}, **reply)
        else:
            tool, given = "Bash", {"command": step.run}
            if step.edit:
                tool = "Edit"
                given = {"file_path": step.edit, "old_string": step.old, "new_string": step.new}
            elif step.mcp:
                tool, given = f"mcp__{step.mcp}", {"query": step.query}
            call = {"type": "tool_use", "id": key, "name": tool, "input": given}
            add("assistant", key, began, call, **reply)
            output = f"Exit code {step.exit}\n{step.out}" if step.exit else step.out
            is_error = bool(step.exit or step.refused)
            result = {"tool_use_id": key, "content": step.refused or output, "is_error": is_error}
            add("user", f"{key}-result", ended, {"type": "tool_result", **result})
    return f".claude/projects/demo/{story.id}.jsonl", records


def _codex(story: Story, start: int) -> Written:
    meta = {"id": story.id, "cwd": story.cwd, "git": {"branch": "main"}}
    records = [{"timestamp": rfc3339(start), "type": "session_meta", "payload": meta}]

    def add(stream: str, at: str, kind: str, **payload: Any) -> None:
        records.append({"timestamp": at, "type": stream, "payload": {"type": kind, **payload}})

    for key, step, began, ended in story.played(start):
        if step.you:
            add("event_msg", began, "user_message", message=step.you)
        elif step.say:
            add("response_item", began, "message", role="assistant", content=[{"text": step.say}])
        else:
            name, given = "exec_command", json.dumps({"cmd": step.run})
            if step.edit:
                changes = replacement(step.old, step.new)
                name, given = "apply_patch", f"*** Update File: {step.edit}\n{changes}"
            add("response_item", began, "function_call", call_id=key, name=name, arguments=given)
            output = f"Process exited with code {step.exit}\nOutput:\n{step.out}"
            add("response_item", ended, "function_call_output", call_id=key, output=output)
    return f".codex/sessions/rollout-{story.id}.jsonl", records


def _beacon(story: Story, start: int) -> Written:
    records = []
    for _, step, began, _ in story.played(start):
        line: Json
        if step.you:
            action, line = "prompt.submitted", {"prompt": {"text": step.you}}
        elif step.say:
            action, line = "agent.message", {"gen_ai": {"output": {"messages": [step.say]}}}
        elif step.edit:
            diff = file_diff(step.edit, [replacement(step.old, step.new)])
            action, line = "file.modified", {"file": {"path": step.edit, "diff": diff}}
        else:
            command = {"command": step.run, "exit_code": step.exit, "output": step.out}
            action, line = "command.executed", {"command": command}
        session = {"id": story.id, "working_directory": story.cwd}
        about = {"harness": {"name": story.harness}, "session": session, "timestamp": began}
        records.append({"event": {"action": action}, **about, **line})
    return ".beacon/endpoint/logs/runtime.jsonl", records


_WRITERS = {"claude_code": _claude_code, "codex_cli": _codex, "cursor": _beacon}


def write(home: Path, story: Story, start: int) -> None:
    path, records = _WRITERS[story.harness](story, start)
    (home / path).parent.mkdir(parents=True, exist_ok=True)
    with (home / path).open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
