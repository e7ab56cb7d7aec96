"""Turns each line into an event. Ingest later merges the lines that describe the same one."""

import re

from beacon_adapters.harnesses.prompts import typed_part
from beacon_adapters.sources.beacon import names, outcomes
from beacon_adapters.sources.kit.fields import Json, dig, integer, mapping, prose, text, usage_in
from beacon_adapters.sources.kit.jsonl import Reader, Record
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.opencode.messages import unquoted
from beacon_index.model import CALL_TYPES, Note, Sighting, Usage, Withheld, parse_time
from beacon_index.text import diffs

_STARTS = ("tool.invoked", "tool.started", "command.invoked")
_OPERATIONS = {"file.read": "read", "file.created": "create"}
_USAGE_KEYS = (
    "input_tokens output_tokens cache_read.input_tokens cache_creation.input_tokens "
    "reasoning.output_tokens"
)
KNOWN_OTHERS = re.compile(r"(agent|inventory|telemetry|endpoint|update|git|token|cost)\.")


class BeaconReader(Reader):
    """Remembers nothing between lines, because they can come late, twice or in several files."""

    def read(self, record: Record, sink: Sink) -> None:
        line = record.data
        action, category = names.action_and_category(line)
        if not action:
            raise ValueError("not one of Beacon's events")
        harness, session = _session(line)
        if not session:
            sink.note(Note.NO_SESSION)
            return
        sink.timestamp = parse_time(line.get("timestamp"))
        parent = text(line, "raw", "opencode", "properties", "info", "parentID")
        sink.enter(harness, session, owner=parent if action == "session.started" else "")
        sink.agent = text(line, "gen_ai", "agent", "id")
        _describe(line, sink)
        method = text(line, "harness", "collection_method").lower()
        sent = dig(line, "raw", "attributes") is not None or category == "metric"
        sighting = Sighting(
            channel=method or ("otlp" if sent else "hook"),
            sequence=max(integer(line, "sequence") or 0, 0),
        )
        usage = _usage(line)
        if usage:
            sink.add(
                f"{record.digest}.usage",
                "token_usage",
                usage=usage,
                model=text(line, "model") or text(line, "gen_ai", "response", "model"),
                call_id=text(line, "gen_ai", "response", "id"),
                sighting=sighting.model_copy(update=_report(line)),
            )
        event_type = names.event_type(line, action, category)
        if usage and event_type in ("other", "session"):
            return
        if event_type == "other" and category != "metric" and not KNOWN_OTHERS.match(action):
            sink.note(Note.UNKNOWN)
        fields = _common(line) | {"action": action, "sighting": sighting}
        if event_type in CALL_TYPES:
            fields |= _subject(line, action) | _call(line, action, harness, sighting)
        elif event_type == "approval":
            fields |= _subject(line, action) | _approval(line, action, sighting)
        elif event_type == "user_message":
            said = text(line, "prompt", "text") or prose(dig(line, "gen_ai", "input", "messages"))
            said = unquoted(said) if harness == "opencode" else said
            fields["text"] = typed_part(said) or said
            if said and not typed_part(said):
                event_type, fields["action"] = "session", "session.context"
        elif event_type in ("agent_message", "agent_reasoning"):
            fields["text"] = prose(dig(line, "gen_ai", "output", "messages"), "\n\n")
        else:
            fields["text"] = text(line, "message")
            fields["note"] = text(line, "error", "type")
            fields["outcome"] = "failed" if event_type == "error" else "unknown"
        event = sink.add(record.digest, event_type, **fields)
        kept = (event.text, event.command, event.output, text(line, "file", "diff"))
        event.truncated |= any(part.endswith("...[truncated]") for part in kept)


def _session(line: Json) -> tuple[str, str]:
    session = str(dig(line, "session", "id") or "").strip()
    harness = text(line, "harness", "name")
    if not session and (named := re.fullmatch("session:(.+?):(.+)", text(line, "trace", "id"))):
        harness, session = named.groups()
    return names.harness_name(harness), session.strip()


def _describe(line: Json, sink: Sink) -> None:
    repository = text(line, "repository")
    is_remote = "://" in repository or re.match(r"[\w.-]+@[\w.-]+:", repository)
    sink.describe(
        cwd=text(line, "session", "working_directory") or ("" if is_remote else repository),
        remote=repository if is_remote else "",
        branch=text(line, "branch"),
        version=text(line, "harness", "version"),
    )


def _common(line: Json) -> Json:
    content = mapping(line, "content")
    left_out = content.get("included") is False or text(content, "retention") == "metadata"
    withheld = None
    if left_out or (text(line, "file", "diff_hash") and not text(line, "file", "diff")):
        withheld = Withheld(
            hash=text(content, "hash") or text(line, "file", "diff_hash"),
            bytes=integer(content, "bytes") or integer(line, "file", "diff_bytes"),
        )
    return {
        "model": text(line, "model"),
        "withheld": withheld,
        "redacted": content.get("redacted") is True,
        "truncated": content.get("truncated") is True or line.get("field_truncated") is True,
    }


def _subject(line: Json, action: str) -> Json:
    command = text(line, "command", "command") or text(line, "tool", "command")
    path = text(line, "file", "path") or (text(line, "tool", "path") if line.get("file") else "")
    operation = text(line, "file", "operation") or _OPERATIONS.get(action, "modify")
    tool = text(line, "tool", "name") or text(line, "gen_ai", "tool", "name")
    return {
        "call_id": text(line, "gen_ai", "tool", "call", "id"),
        "tool": tool,
        "command": command,
        "cwd": text(line, "session", "working_directory"),
        "path": path,
        "operation": operation if path else "",
        "mcp_server": text(line, "mcp", "server"),
        "mcp_tool": text(line, "mcp", "tool"),
        "arguments": None if command or path else dig(line, "gen_ai", "tool", "call", "arguments"),
    }


def _call(line: Json, action: str, harness: str, sighting: Sighting) -> Json:
    output = outcomes.output_of(line)
    diff = diffs.mended(text(line, "file", "diff"), text(line, "file", "path"))
    # Claude Code's hooks and telemetry log some results as `tool.invoked`.
    is_result = output or dig(line, "raw", "attributes", "success") is not None
    is_result = is_result or (
        text(line, "message") == "Tool execution observed" and text(line, "tool", "name") == "Agent"
    )
    if action.startswith(_STARTS) and not is_result:
        sighting.phase = "start"
        return {"diff": diff}
    sighting.phase = "end"
    shell = action.startswith("command.") or bool(line.get("command"))
    exit_code = outcomes.exit_code_of(line, output) if shell else None
    return {
        "outcome": outcomes.outcome_of(
            line, action, harness, sighting.channel, exit_code=exit_code, shell=shell
        ),
        "exit_code": exit_code,
        "output": output,
        "diff": diff,
        "duration_ms": integer(line, "command", "duration_ms")
        or integer(line, "tool", "duration_ms"),
        "note": text(line, "error", "type"),
    }


def _approval(line: Json, action: str, sighting: Sighting) -> Json:
    denied = outcomes.is_denial(line, action)
    about_call = any(line.get(key) for key in ("tool", "command", "file", "mcp"))
    about_call = about_call or bool(dig(line, "gen_ai", "tool"))
    if about_call:
        sighting.phase = "end" if denied else "approval"
    decision = "denied" if denied else "requested" if action.endswith("requested") else "allowed"
    inferred = text(line, "event", "fidelity") == "inferred"
    return {
        "decision": f"{decision} (nobody was asked)" if inferred and not denied else decision,
        "note": text(line, "approval", "reason") or text(line, "policy", "reason"),
        "outcome": "denied" if denied else "running" if about_call else "unknown",
    }


def _usage(line: Json) -> Usage | None:
    counts = mapping(line, "gen_ai", "usage")
    usage = usage_in(counts, _USAGE_KEYS, "cost_usd") if counts else None
    return usage if usage and usage.reported() else None


def _report(line: Json) -> Json:
    is_turn_span = text(line, "raw", "source") == "codex_turn_span"
    return {
        "report": "codex_turn_span" if is_turn_span else text(line, "raw", "metric_name"),
        "cumulative": text(line, "raw", "metric_temporality").lower() == "cumulative",
    }
