"""Records as Beacon, Claude Code and Codex write them, and helpers that ingest them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from beacon_index.model import SECOND, parse_time, rfc3339
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.workspace import Places, Workspace

CWD = "/srv/till"
SESSION = "0198c0de-0000-7000-8000-000000000001"
CLAUDE_TRACE = f"session:claude_code:{SESSION}"
CODEX_TRACE = f"session:codex_cli:{SESSION}"
CORPUS = Path(__file__).parents[2] / "shared/corpus"
RECORDED = Path(__file__).parent / "recorded"
_START = parse_time("2026-03-02T09:00:00Z")


def stamp(seconds):
    return rfc3339(_START + round(seconds * SECOND))


def encode(*records):
    """One line for each record. Bytes stand as they are."""
    return b"".join(
        r if isinstance(r, bytes) else json.dumps(r, ensure_ascii=False).encode() + b"\n"
        for r in records
    )


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(encode(*records))
    return path


def ingest(workspace, **options):
    assert Ingestor(workspace, **options).catch_up()
    return workspace.history


def said(history, trace=CLAUDE_TRACE):
    return [event.text for event in history.events_of_type(trace, ["user_message"])]


def found(workspace, query, **options):
    return [hit.event for hit in workspace.search.page(query, limit=500, **options).hits]


def copy_corpus(name, home):
    if not (CORPUS / name).is_dir():
        pytest.skip("the corpora are not beside this checkout")
    shutil.copytree(CORPUS / name / "home", home, dirs_exist_ok=True)
    return home


def copy_recorded(home, only="", story="home"):
    """The sessions in tests/recorded, or `only` those below one folder of the home directory."""
    shutil.copytree(RECORDED / story / only, home / only, dirs_exist_ok=True)
    for dump in home.rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(""))) as database:
            database.executescript(dump.read_text("utf-8"))
        dump.unlink()
    return home


def beacon_log(home, archive=0):
    return home / f".beacon/endpoint/logs/runtime.jsonl{f'.{archive}' if archive else ''}"


def rotate(home):
    for number in range(50, -1, -1):
        if beacon_log(home, number).exists():
            beacon_log(home, number).rename(beacon_log(home, number + 1))


def beacon(at, action, *, harness="claude_code", via="hook", session=SESSION, call=None, **blocks):
    line = {
        "timestamp": stamp(at),
        "vendor": "beacon",
        "schema_version": "1.0",
        "event": {"kind": "agent_runtime", "action": action},
        "severity": "info",
        "harness": {"name": harness, "collection_method": via},
        "session": {"id": session, "working_directory": CWD},
    } | blocks
    if call:
        line.setdefault("gen_ai", {}).setdefault("tool", {}).setdefault("call", {})["id"] = call
    return line


def beacon_prompt(at, text, **blocks):
    return beacon(at, "prompt.submitted", prompt={"text": text}, **blocks)


def beacon_command(at, command, action="command.executed", result=None, **blocks):
    ran = {"command": command} | (result or {})
    return beacon(at, action, tool={"name": "Bash"}, command=ran, **blocks)


def beacon_usage(at, counts, **blocks):
    return beacon(at, "token.usage", model="m1", gen_ai={"usage": counts}, **blocks)


def claude_file(home, session=SESSION):
    return home / f".claude/projects/-srv-till/{session}.jsonl"


def claude(at, kind, content=None, *, message=None, **fields):
    return {
        "type": kind,
        "uuid": f"{kind}-{at}",
        "sessionId": SESSION,
        "timestamp": stamp(at),
        "cwd": CWD,
        "message": {"role": kind, "content": content} | (message or {}),
    } | fields


def claude_call(at, call, tool, arguments, **fields):
    block = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
    return claude(at, "assistant", [block], **fields)


def claude_result(at, call, output, *, error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": error}
    return claude(at, "user", [block], **fields)


def claude_run(at, command, output="", code=0, **fields):
    """A shell call with the id `call-<at>`, and its result."""
    output = f"Exit code {code}\n{output}" if code else output
    return [
        claude_call(at, f"call-{at}", "Bash", {"command": command}, **fields),
        claude_result(at + 0.5, f"call-{at}", output, error=bool(code), **fields),
    ]


def codex_file(home, session=SESSION):
    return home / f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{session}.jsonl"


def codex(at, stream, kind=None, **payload):
    typed = {"type": kind} if kind else {}
    return {"timestamp": stamp(at), "type": stream, "payload": typed | payload}


def codex_meta(at=0, session=SESSION, **fields):
    return codex(at, "session_meta", id=session, cwd=CWD, cli_version="0.150.0", **fields)


def codex_prompt(at, text):
    return codex(at, "event_msg", "user_message", message=text)


def codex_item(at, kind, **item):
    return codex(at, "event_msg", "item_completed", item={"type": kind} | item)


def codex_call(at, call, tool, arguments, **fields):
    """Text goes to a custom tool, and anything else to a function."""
    fields |= {"name": tool, "call_id": call}
    if isinstance(arguments, str):
        return codex(at, "response_item", "custom_tool_call", input=arguments, **fields)
    return codex(at, "response_item", "function_call", arguments=json.dumps(arguments), **fields)


def codex_output(at, call, output):
    return codex(at, "response_item", "function_call_output", call_id=call, output=output)


def codex_exited(code, output=""):
    return (
        f"Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
    )


def codex_running(process, output=""):
    return f"Chunk ID: 1f\nProcess running with session ID {process}\nOutput:\n{output}"


def codex_run(at, command, output="", code=0):
    return [
        codex_call(at, f"call-{at}", "exec_command", {"cmd": command}),
        codex_output(at + 0.5, f"call-{at}", codex_exited(code, output)),
    ]


def codex_tokens(at, sent, cached, output):
    total = {"input_tokens": sent, "cached_input_tokens": cached, "output_tokens": output}
    return codex(at, "event_msg", "token_count", info={"total_token_usage": total})


def pi_header(at=0, session=SESSION, **fields):
    return {"type": "session", "id": session, "timestamp": stamp(at), "cwd": CWD} | fields


def pi_message(at, role, content=None, **fields):
    message = {"role": role, "content": content, "timestamp": _START // 1000 + round(at * 1000)}
    return {"type": "message", "timestamp": stamp(at), "message": message | fields}


def pi_call(at, call, tool, arguments, **fields):
    block = {"type": "toolCall", "id": call, "name": tool, "arguments": arguments}
    return pi_message(at, "assistant", [block], **fields)


def pi_result(at, call, output, *, error=False, **fields):
    content = [{"type": "text", "text": output}]
    return pi_message(at, "toolResult", content, toolCallId=call, isError=error, **fields)


def pi_chain(*entries, after=None):
    """Format 3: each entry gets an id, and the one before it as its parent."""
    chained = []
    for entry in entries:
        chained.append(entry | {"id": entry["timestamp"], "parentId": after})
        after = entry["timestamp"]
    return chained


def read_in_steps(folder, place, records):
    """Every trace's events when read whole, and when read one record at a time."""
    append(place(folder / "home"), *records)
    found = []
    for size in (1 << 20, 1):
        with Workspace(Places.choose(home=folder / "home", data=folder / str(size))) as workspace:
            history = ingest(workspace, batch_bytes=size)
            found.append([event for t in history.traces() for event in history.events(t.id)])
    return found
