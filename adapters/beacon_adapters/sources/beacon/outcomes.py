"""What a line of the log says about how a call ended. Each writer says it differently."""

import re

from beacon_adapters.sources.kit.fields import Json, dig, embedded, integer, prose, text
from beacon_adapters.sources.kit.sink import exit_outcome
from beacon_index.model import Outcome

_CODE_IN_OUTPUT = re.compile(
    r"\AExit code (-?\d{1,10})\b|\ACommand exited with code (-?\d{1,10})"
    r"|^(?:Process exited with code|Exit code:) (-?\d{1,10})\s*$",
    re.MULTILINE,
)
_CODEX_HEADER = ("Command: ", "Chunk ID:", "Exit code:", "Wall time", "Process ")
_DENIED = ("deny", "denied", "reject", "rejected", "block", "blocked", "decline", "declined", "no")
# These harnesses report every failed command, so any other command of theirs succeeded.
_MARK_FAILURES = ("claude_code", "cursor", "cline", "copilot_cli", "vscode_copilot")
_ALARMED = ("medium", "high", "critical")


def is_denial(line: Json, action: str) -> bool:
    decision = text(line, "approval", "decision") or text(line, "policy", "decision")
    return action in ("approval.denied", "policy.blocked") or decision.strip().lower() in _DENIED


def output_of(line: Json) -> str:
    return (
        text(line, "command", "output")
        or prose(dig(line, "gen_ai", "tool", "call", "result"))
        or text(line, "tool", "error")
        or text(line, "raw", "opencode_tool_error")
    )


def exit_code_of(line: Json, output: str) -> int | None:
    code = integer(line, "command", "exit_code")
    if code is not None:
        return code
    header = output.partition("\nOutput:")[0] if output.startswith(_CODEX_HEADER) else output[:40]
    found = _CODE_IN_OUTPUT.search(header)
    return int(found[found.lastindex or 0]) if found else None


def outcome_of(
    line: Json, action: str, harness: str, channel: str, *, exit_code: int | None, shell: bool
) -> Outcome:
    if dig(line, "raw", "claude_interrupted") or dig(line, "tool", "is_interrupt"):
        return "cancelled"
    if text(line, "tool", "failure_type") == "permission_denied":
        return "denied"
    success = str(dig(line, "raw", "attributes", "success")).lower()
    result = embedded(dig(line, "gen_ai", "tool", "call", "result"))
    if action == "tool.failed" or line.get("error") or dig(result, "isError") is True:
        return "failed"
    if exit_code is not None:
        return exit_outcome(exit_code)
    alarmed = text(line, "severity").lower() in _ALARMED and harness in ("claude_code", "codex_cli")
    if success == "false" or alarmed:
        return "failed"
    if harness == "claude_code" and channel == "otlp":
        return "ok" if success == "true" else "unknown"
    return "ok" if not shell or harness in _MARK_FAILURES else "unknown"
