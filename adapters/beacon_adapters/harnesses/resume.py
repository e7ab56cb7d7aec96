"""The command lines that continue a session, or start one from a prompt."""

import re
from typing import NamedTuple

from beacon_index.model import UserError

_PLAIN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,199}")


class Launcher(NamedTuple):
    """The session id follows `resume`, and a prompt follows `start`; None where it cannot."""

    name: str
    harness: str
    program: str
    resume: tuple[str, ...]
    start: tuple[str, ...] | None
    sources: tuple[str, ...] = ()
    """The sources whose stores it can continue from, unless just the one named as the harness."""

    def resumes_from(self, source: str) -> bool:
        return source in (self.sources or (self.harness,))

    def resuming(self, session_id: str) -> list[str] | None:
        """None if the id could be taken for a flag or a path."""
        is_plain = _PLAIN_ID.fullmatch(session_id)
        return [self.program, *self.resume, session_id] if is_plain else None

    def starting(self, prompt: str) -> list[str]:
        if self.start is None:
            raise UserError(f"{self.name} cannot start from a brief; add --to with {_starters()}.")
        if not (prompt[:1].isalpha() and " " in prompt):
            raise ValueError("a prompt must not read as a flag or a subcommand")
        return [self.program, *self.start, prompt]


LAUNCHERS = (
    Launcher("claude", "claude_code", "claude", ("--resume",), ()),
    Launcher("codex", "codex_cli", "codex", ("resume",), ()),
    Launcher(
        "opencode",
        "opencode",
        "opencode",
        ("--session",),
        ("--prompt",),
        ("opencode", "opencode_files"),
    ),
    Launcher(
        "gemini",
        "gemini_cli",
        "gemini",
        ("--resume",),
        ("--prompt-interactive",),
        ("gemini_cli", "gemini_cli_json"),
    ),
    Launcher("copilot", "copilot_cli", "copilot", ("--resume",), ("--interactive",)),
    # Cursor's database is the IDE's, which its command line does not read.
    Launcher("cursor", "cursor", "cursor-agent", ("--resume",), (), ("cursor_transcripts",)),
    Launcher("cline", "cline", "cline", ("--id",), ("--tui",)),
    Launcher("pi", "pi_cli", "pi", ("--session",), ()),
    Launcher("hermes", "hermes", "hermes", ("--resume",), None),
)


def launcher_for(name: str) -> Launcher:
    wanted = re.sub("[ -]", "_", name.strip().lower())
    for launcher in LAUNCHERS:
        if wanted in (launcher.name, launcher.harness):
            return launcher
    raise UserError(f"No command is known for {name}; give --to one of {_starters()}.")


def _starters() -> str:
    return ", ".join(launcher.name for launcher in LAUNCHERS if launcher.start is not None)
