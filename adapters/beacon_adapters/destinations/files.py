"""The instruction and memory files that harnesses load: where each is, and what it can hold."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from beacon_adapters.destinations import wording
from beacon_adapters.destinations.base import Recipient
from beacon_adapters.destinations.layouts import Block, Entries, Layout
from beacon_adapters.harnesses.folders import hermes_folder, openclaw_workspace
from beacon_adapters.sources.kit.source import Home
from beacon_adapters.textfiles import Unusable, real
from beacon_index.model import Content
from beacon_index.text.code import with_placeholders

_LESSONS = Block("## Lessons from earlier sessions")
_TOPIC = "beacon-tui-lessons.md"
_ABOUT = "Reviewed lessons from earlier agent sessions"
_LONGEST_SLUG = 200
_IMPORTS_AGENTS_MD = re.compile(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md\b")


class Limit(NamedTuple):
    """How much of a whole file its harness loads."""

    most: int
    unit: Literal["bytes", "characters", "lines"]

    def allows(self, text: str) -> bool:
        if self.unit == "lines":
            return len(text.splitlines()) <= self.most
        # Harnesses written in JavaScript count an emoji as two characters.
        size = len(text.encode()) if self.unit == "bytes" else len(text.encode("utf-16-le")) // 2
        return size <= self.most

    def __str__(self) -> str:
        return f"{self.most:,} {self.unit}"


@dataclass(frozen=True)
class File:
    path: str
    """Under the kind's folder."""
    limits: tuple[Limit, ...] = ()
    front_matter: str = ""
    """Written when the file is made, and the user's to change from then on."""
    layout: Layout = _LESSONS
    entry: Callable[[Content], str] = wording.bullet
    lock: str = ""
    """The file beside it that its harness locks while writing."""

    @property
    def opening(self) -> str:
        return f"---\n{self.front_matter}\n---\n" if self.front_matter else ""


@dataclass(frozen=True)
class Variant:
    """A kind's files for one scope."""

    files: tuple[File, ...]
    folder: Callable[[Home, Path], Path] | None = None
    """From the home and the project's root. By default it is that root."""
    also_read_by: frozenset[str] = frozenset()
    imported_through: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Harnesses that read it only if one of these files of theirs imports it or links to it."""
    hidden_by: str = ""
    hermes_reads_as: Literal["", "memory", "instructions"] = ""

    @property
    def is_committed(self) -> bool:
        """Whether it is in the checkout, where teammates write to it too."""
        return self.folder is None


@dataclass(frozen=True)
class Kind:
    label: str
    harness: str
    project: Variant | None = None
    personal: Variant | None = None
    max_chars: int = 16_000
    """Our own limit, since the text costs tokens in every session."""


def _at_home(variable: str, default: str, *files: File) -> Variant:
    return Variant(files, lambda home, _: home.folder(variable, default))


def _claude_memory(home: Home, root: Path) -> Path:
    slug = re.sub("[^A-Za-z0-9]", "-", str(root))
    if len(slug) > _LONGEST_SLUG:
        raise Unusable(f"Claude Code hashes a path as long as {root}; use claude_rules instead")
    return home.folder("CLAUDE_CONFIG_DIR", ".claude") / "projects" / slug / "memory"


_AGENTS = File("AGENTS.md", (Limit(32 * 1024, "bytes"),))
_CLAUDE_LINES = (Limit(200, "lines"),)
_COPILOT = partial(File, limits=(Limit(4000, "characters"),), front_matter='applyTo: "**"')

# Of two files that one harness reads, the earlier here gets the lesson.
KINDS = {
    "agents_md": Kind(
        "AGENTS.md",
        "codex_cli",
        Variant(
            (_AGENTS,),
            also_read_by=frozenset({"cursor", "copilot", "cline", "windsurf"}),
            imported_through={
                "claude_code": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
                "gemini_cli": ("GEMINI.md",),
            },
            hidden_by="AGENTS.override.md",
            hermes_reads_as="instructions",
        ),
        Variant(
            (_AGENTS,),
            lambda home, _: home.folder("CODEX_HOME", ".codex"),
            hidden_by="AGENTS.override.md",
        ),
    ),
    "claude_rules": Kind(
        "Claude Code rules",
        "claude_code",
        Variant(
            (File(".claude/rules/beacon-tui.md", _CLAUDE_LINES),),
            also_read_by=frozenset({"copilot"}),
        ),
        _at_home("CLAUDE_CONFIG_DIR", ".claude", File("rules/beacon-tui.md", _CLAUDE_LINES)),
    ),
    "cursor_rules": Kind(
        "Cursor rules",
        "cursor",
        Variant(
            (
                File(
                    ".cursor/rules/beacon-tui.mdc", (), f"description: {_ABOUT}\nalwaysApply: true"
                ),
            ),
            hermes_reads_as="instructions",
        ),
    ),
    "copilot_instructions": Kind(
        "Copilot instructions",
        "copilot",
        Variant((_COPILOT(".github/instructions/beacon-tui.instructions.md"),)),
        _at_home(
            "COPILOT_HOME",
            ".copilot",
            _COPILOT("instructions/beacon-tui.instructions.md", limits=()),
        ),
    ),
    "cline_rules": Kind(
        "Cline rules",
        "cline",
        Variant((File(".clinerules/beacon-tui.md"),)),
        Variant((File("Documents/Cline/Rules/beacon-tui.md"),), lambda home, _: home.path),
    ),
    "windsurf_rules": Kind(
        "Windsurf rules",
        "windsurf",
        Variant(
            (
                File(
                    ".windsurf/rules/beacon-tui.md",
                    (Limit(12_000, "characters"),),
                    "trigger: always_on",
                ),
            )
        ),
        Variant(
            (File(".codeium/windsurf/memories/global_rules.md", (Limit(6000, "characters"),)),),
            lambda home, _: home.path,
        ),
    ),
    "gemini_md": Kind(
        "GEMINI.md",
        "gemini_cli",
        Variant((File("GEMINI.md"),)),
        _at_home("GEMINI_CLI_HOME", "", File(".gemini/GEMINI.md")),
    ),
    "claude_memory": Kind(
        "Claude Code memory",
        "claude_code",
        Variant(
            (
                File(
                    _TOPIC,
                    front_matter=f"name: beacon-tui-lessons\ndescription: {_ABOUT}\n"
                    "metadata:\n  type: feedback",
                ),
                File(
                    "MEMORY.md",
                    (*_CLAUDE_LINES, Limit(25_000, "bytes")),
                    layout=Block(),
                    entry=partial(wording.index_line, target=_TOPIC),
                ),
            ),
            _claude_memory,
        ),
    ),
    "openclaw_memory": Kind(
        "OpenClaw memory",
        "openclaw",
        personal=Variant((File("memory/beacon-tui.md"),), lambda home, _: openclaw_workspace(home)),
        max_chars=200_000,  # It is searched, not loaded.
    ),
    "hermes_memory": Kind(
        "Hermes memory",
        "hermes",
        personal=Variant(
            (
                File(
                    "memories/MEMORY.md",
                    (Limit(2200, "characters"),),
                    layout=Entries("§", "[beacon-tui] "),
                    entry=wording.passage,
                    lock="MEMORY.md.lock",
                ),
            ),
            lambda home, _: hermes_folder(home),
            hermes_reads_as="memory",
        ),
        max_chars=1100,  # In a full file, Hermes could save nothing of its own.
    ),
}


class LessonFile(Recipient):
    """Holds all its lessons at once, for one project or for the person."""

    kind: str
    max_chars: int | None = Field(default=None, gt=0)

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        kind = re.sub("[-.]", "_", kind.strip().lower())
        if kind not in KINDS:
            raise ValueError(f"use one of {', '.join(KINDS)}")
        return kind

    @model_validator(mode="after")
    def _has_one_scope(self) -> Self:
        kind = KINDS[self.kind]
        if bool(self.project) == self.personal:
            raise ValueError("give either `project` or `personal`")
        if self.project and not kind.project:
            raise ValueError(f"every project reads {kind.label}, so make it `personal`")
        if self.personal and not kind.personal:
            raise ValueError(f"{kind.label} belongs to a project, so give it a `project`")
        return self

    @property
    def variant(self) -> Variant:
        variant = KINDS[self.kind].personal if self.personal else KINDS[self.kind].project
        assert variant is not None
        return variant

    def paths(self, home: Home, root: Path) -> list[Path]:
        variant = self.variant
        folder = variant.folder(home, root) if variant.folder else root
        paths = [folder / file.path for file in variant.files]
        if self.personal:
            return paths
        if not (root.is_absolute() and root.is_dir()):
            raise Unusable(f"{root} is not a folder here; give the project's whole path")
        if real(home.path).is_relative_to(real(root)):
            raise Unusable(f"Other projects read the files in {root}; name a project's own folder")
        for path in paths:
            if real(path) in _read_by_all(home) or not real(path).is_relative_to(real(folder)):
                raise Unusable(
                    f"{path} leads to {real(path)}, which other projects may read; "
                    "make it a file of this project's own"
                )
        return paths

    def readers(self, path: Path) -> set[str]:
        """The harnesses that load it, where `path` is its first file."""
        variant = self.variant
        importing = {
            harness
            for harness, names in variant.imported_through.items()
            if any(_leads_to(path.parent / name, path) for name in names)
        }
        return {KINDS[self.kind].harness, *variant.also_read_by, *importing}


def _read_by_all(home: Home) -> set[Path]:
    return {
        real(variant.folder(home, home.path) / file.path)
        for variant in (kind.personal for kind in KINDS.values())
        if variant and variant.folder
        for file in variant.files
    }


def _leads_to(other: Path, path: Path) -> bool:
    if real(other) == real(path):
        return True
    try:
        text = other.read_text("utf-8-sig", errors="replace") if other.is_file() else ""
    except OSError:
        return False
    return bool(_IMPORTS_AGENTS_MD.search(with_placeholders(text)[0]))
