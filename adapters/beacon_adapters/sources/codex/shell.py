"""The several generations of Codex's shell tool, as commands and results."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from beacon_adapters.sources.kit.fields import embedded, integer, parse_json, prose, text
from beacon_adapters.sources.kit.sink import exit_outcome
from beacon_index.model import Outcome

_HEADER_START = ("Command: ", "Chunk ID:", "Exit code:", "Wall time", "Process ", "Script ")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})\s*$", re.MULTILINE)
_RUNNING = re.compile(r"^(?:Process|Script) running with (?:session|cell) ID (\w+)", re.MULTILINE)
_REFUSED = re.compile(r"Rejected\(|rejected by user")
_NOT_RUN = re.compile(
    r"(exec[_ ]command|apply_patch|patch|shell\w*|write_stdin|collab) (\w+ )?(failed|rejected)"
    r"|failed to parse function arguments|unsupported (custom tool )?call"
)
_SANDBOX_CODE = re.compile(r"exit_code: (-?\d{1,10})")
_SANDBOX_OUTPUT = re.compile(r'aggregated_output: StreamOutput \{ text: \\"(.*?)\\", truncated_')
_SCRIPT_CALL = re.compile(r"tools\.(exec_command|shell_command|write_stdin)\(")
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"""
_SCRIPT_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*({_STRING})""", re.DOTALL)
_SCRIPT_PROCESS = re.compile(r"""\bsession_id["']?\s*:\s*(\d+)""")
_ESCAPES = {'"': '\\"', "\n": "\\n", "\t": "\\t"}


class Output(NamedTuple):
    """`process` names what to poll while the outcome is `running`."""

    outcome: Outcome
    text: str
    exit_code: int | None = None
    process: str = ""


def command_line(command: Any) -> str:
    if not isinstance(command, list):
        return text(command)
    words = [str(word) for word in command]
    wrapped = len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c")
    shell = words and re.search(r"(sh|powershell|cmd)(\.exe)?$", words[0].lower())
    return words[-1] if wrapped and shell else shlex.join(words)


def read_output(content: Any) -> Output:
    """The outcome is `unknown` where no exit code is recorded."""
    whole = prose(content)
    if structured := _structured(embedded(whole)):
        return structured
    header, marker, body = whole.partition("\nOutput:")
    if not (marker and header.startswith(_HEADER_START)):
        header, body = (whole, "") if whole.startswith(_HEADER_START) else ("", whole)
    body = body.lstrip("\n")
    if codes := _EXIT_CODE.findall(header):
        return Output(exit_outcome(int(codes[-1])), body, int(codes[-1]))
    if running := _RUNNING.search(header):
        return Output("running", body, process=running[1])
    if header.startswith("Script failed"):
        return Output("failed", body)
    if "aborted by user" in whole[:80] or header.startswith("Script terminated"):
        return Output("cancelled", whole)
    if _NOT_RUN.match(whole):
        return _refusal(whole)
    return Output("unknown", body or whole)


def script_calls(script: str) -> Iterator[tuple[str, str]]:
    """Each command that a script runs, or else the process that it polls.

    Only literal arguments are found, not those that the script computes.
    """
    parts = _SCRIPT_CALL.split(script)[1:]
    for tool, arguments in zip(parts[::2], parts[1::2], strict=True):
        if tool == "write_stdin":
            if process := _SCRIPT_PROCESS.search(arguments):
                yield "", process[1]
        elif command := _SCRIPT_COMMAND.search(arguments):
            yield _unescaped(command[1][1:-1]), ""


def script_outputs(body: str, count: int) -> list[Output]:
    """One output for each call of a script. Only a printed result object has an exit code."""
    lines = (line for line in body.split("\n") if line.startswith("{"))
    printed = list(filter(None, (_structured(embedded(line)) for line in lines)))
    if len(printed) == count:
        return printed
    return [Output("unknown", body if count == 1 else "")] * count


def _structured(result: Any) -> Output | None:
    if not isinstance(result, dict) or "output" not in result:
        return None
    code = integer(result, "metadata", "exit_code")
    code = integer(result, "exit_code") if code is None else code
    if code is not None:
        return Output(exit_outcome(code), prose(result["output"]), code)
    if result.get("session_id"):
        return Output("running", prose(result["output"]), process=str(result["session_id"]))
    return None


def _refusal(message: str) -> Output:
    """A command that the sandbox stopped ran and failed; one that was rejected never ran."""
    if code := _SANDBOX_CODE.search(message):
        quoted = _SANDBOX_OUTPUT.search(message)
        output = _unescaped(_unescaped(quoted[1])) if quoted else ""
        return Output("failed", output or message, int(code[1]))
    return Output("denied" if _REFUSED.search(message) else "failed", message)


def _unescaped(literal: str) -> str:
    inner = re.sub(
        r"""\\(.)|["\n\t]""",
        lambda m: m[1] if m[1] in ("'", "`", "$") else m[0] if m[1] else _ESCAPES[m[0]],
        literal,
    )
    try:
        return str(parse_json(f'"{inner}"'))
    except ValueError:
        return literal
