"""Reads the memory files that harnesses keep for themselves, and finds each note's project."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from beacon_adapters.destinations.files import KINDS
from beacon_adapters.destinations.layouts import Block
from beacon_adapters.harnesses.folders import hermes_folders, openclaw_workspace
from beacon_adapters.importers.fields import decoded, explained, lowered, words
from beacon_adapters.importers.passages import Passage, content_of, passages
from beacon_adapters.sources.kit.source import Home
from beacon_adapters.textfiles import Unusable
from beacon_index.model import Content
from beacon_index.model.lessons import Kind, Provenance

SIZE_LIMIT = 2_000_000
_FRONT_MATTER = re.compile(r"(?ms)---\n(.*?)^---$")
_INDEX_LINE = re.compile(r"\[[^\n]*?\]\([^\n)]+\.md\)[^\n]*")
_HOW_TO_APPLY = re.compile(r"(?im)^\W*how to apply\W*((?:when|before|after)\b[^,.;:\n]{5,120})")
_DIARY = re.compile(r"\d{4}-\d\d-\d\d")
_CODEX_GROUP = re.compile(r"(?im)^(?=# +task group:)")
_CODEX_FOLDER = re.compile(r"(?im)^applies_to: *cwd=`?((?:[/~]|[a-z]:[/\\])[^;`\n]*)")
_CODEX_SOURCES = re.compile(r"(?i)(?: *\[(?:task [^\]\n]+|ad-hoc note)\])+$")
_CODEX_SECTIONS: dict[str, Kind] = {
    "user preferences": "convention",
    "reusable knowledge": "workflow",
    "failures and how to do differently": "debugging_pattern",
}
_CLAUDE_TYPES: dict[str, Kind] = {"user": "convention", "feedback": "correction"}


class Note(NamedTuple):
    content: Content
    name: str = ""
    """Identifies the note across edits. Without a name, its text identifies it."""
    directory: str = ""
    slug: str = ""
    """Claude Code's spelling of a directory, from which the directory cannot be read back."""


class Notebook(NamedTuple):
    origin: Provenance
    files: Callable[[Home], list[Path]]
    notes: Callable[[Path, str], Iterator[Note]]


def read(notebook: Notebook, home: Home) -> tuple[list[tuple[Path, Note]], list[str]]:
    """The notes with their files, and what is wrong with each file that gives none."""
    notes, problems = [], []
    for path in filter(Path.is_file, notebook.files(home)):
        try:
            notes += [(path, note) for note in notebook.notes(path, _theirs(path))]
        except (OSError, ValueError, Unusable) as error:
            problems.append(f"{path} is skipped: {explained(error)}.")
    return notes, problems


def slug_of(directory: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", directory)


def _theirs(path: Path) -> str:
    """The file's text, without the block of lessons that we exported to it."""
    if path.stat().st_size > SIZE_LIMIT:
        raise ValueError(f"it is over {SIZE_LIMIT // 1_000_000} MB; shorten it")
    text = decoded(path.read_bytes()).replace("\N{NO-BREAK SPACE}", " ")
    return Block().holding(text, []).strip()


def _split(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text)


def _claude_files(home: Home) -> list[Path]:
    folder = home.folder("CLAUDE_CONFIG_DIR", ".claude")
    return _not_ours("claude_memory", folder.glob("projects/*/memory/*.[mM][dD]"))


def _claude_notes(path: Path, text: str) -> Iterator[Note]:
    """A file with front matter is one note. The index, and older files, hold several."""
    slug = path.parent.parent.name
    header, body = _split(text)
    if not header:
        for passage in passages(body):
            if not _INDEX_LINE.fullmatch(passage.text):
                yield Note(content_of(passage, "workflow"), slug=slug)
    elif body:
        fields = _claude_fields(header)
        named = words(fields, "type").lower()
        title = words(fields, "description") or words(fields, "name").replace("-", " ")
        when = _HOW_TO_APPLY.search(body)
        passage = Passage(body, title=title, when=when[1] if when else "")
        content = content_of(passage, _CLAUDE_TYPES.get(named, "workflow"), named == "user")
        yield Note(content, path.stem.lower(), slug=slug)


def _claude_fields(header: str) -> dict[str, object]:
    try:
        loaded = yaml.load(header, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        # A model writes these, and often leaves a colon in a description unquoted.
        loaded = dict(re.findall(r"(?im)^\s*(name|description|type):\s+(.+)", header))
    if not (loaded and isinstance(loaded, dict)):
        raise ValueError("its front matter has no keys; write lines such as `description: …`")
    fields = lowered(loaded)
    nested = fields.get("metadata")
    return fields | lowered(nested) if isinstance(nested, dict) else fields


def _codex_notes(_: Path, text: str) -> Iterator[Note]:
    """Each group of tasks names its folder. Its lists of sessions and keywords are skipped."""
    groups = _CODEX_GROUP.split(text)
    for group in groups[1:] or groups:
        folder = _CODEX_FOLDER.search(group)
        directory = re.split(r",| and | or ", folder[1])[0].strip() if folder else ""
        for passage in passages(group):
            kind = _CODEX_SECTIONS.get(passage.heading.lower(), None if groups[1:] else "workflow")
            if kind and not passage.text.lower().startswith("related skill"):
                passage = passage._replace(text=_CODEX_SOURCES.sub("", passage.text))
                yield Note(content_of(passage, kind, not directory), directory=directory)


def _openclaw_files(home: Home) -> list[Path]:
    """The dated files are a diary, from which OpenClaw itself picks what goes in MEMORY.md."""
    folder = openclaw_workspace(home)
    topics = (path for path in folder.glob("memory/*.md") if not _DIARY.match(path.name))
    return [folder / "MEMORY.md", *_not_ours("openclaw_memory", topics)]


def _openclaw_notes(_: Path, text: str) -> Iterator[Note]:
    for passage in passages(_split(text)[1]):
        yield Note(content_of(passage, "workflow", personal=True))


def _hermes_files(home: Home) -> list[Path]:
    folders = hermes_folders(home)
    return [folder / "memories" / name for folder in folders for name in ("MEMORY.md", "USER.md")]


def _hermes_notes(path: Path, text: str) -> Iterator[Note]:
    ours = KINDS["hermes_memory"].personal
    assert ours is not None
    kind: Kind = "convention" if path.name == "USER.md" else "workflow"
    for entry in re.split(r"(?m)^§$", ours.files[0].layout.holding(text, [])):
        if entry.strip():
            yield Note(content_of(Passage(entry.strip()), kind, personal=True))


def _not_ours(kind: str, paths: Iterator[Path]) -> list[Path]:
    """Leaves out the file that we export. Its name tells, as the harness may drop our markers."""
    variant = KINDS[kind].project or KINDS[kind].personal
    assert variant is not None
    return sorted(path for path in paths if path.name != Path(variant.files[0].path).name)


NOTEBOOKS = {
    "claude_code": Notebook("claude_notes", _claude_files, _claude_notes),
    "codex_cli": Notebook(
        "codex_notes",
        lambda home: [home.folder("CODEX_HOME", ".codex") / "memories/MEMORY.md"],
        _codex_notes,
    ),
    "openclaw": Notebook("openclaw_notes", _openclaw_files, _openclaw_notes),
    "hermes": Notebook("hermes_notes", _hermes_files, _hermes_notes),
}
