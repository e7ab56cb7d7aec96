"""A lesson as a SKILL.md that says whose it is, and shows whether someone has edited it."""

import json
import re
import unicodedata

from beacon_adapters.destinations.wording import occasion, passage
from beacon_index.model import Content, Lesson, digest, one_line

_SLUG_LIMIT = 48
_VALUE_LIMIT = 1024
_CHECKSUM = re.compile(r"^ +beacon_tui_checksum: *[\"']?(\w*)[\"']?\s*?$", re.MULTILINE)
_OWNER = re.compile(r"^ +beacon_candidate_id: *[\"']?(.*?)[\"']?\s*$", re.MULTILINE)
# Claude Code fills these in before it looks for commands. Filled with nothing, one would join
# its neighbours, as in !$1`command`. A shell reads either spelling the same way.
_ARGUMENT = re.compile(r"\$(ARGUMENTS)|(?<=[!`<~\\$])\$(\d+)|\$(\d+)(?=[!`@~$])")
_VARIABLE = re.compile(r"\$\{(CLAUDE_\w+)\}")


def slug(lesson: Lesson, *, unique: bool = False) -> str:
    """The slug that Beacon would give it, reduced to ASCII, which every harness accepts."""
    letters = unicodedata.normalize("NFKD", lesson.content.title.casefold())
    words = re.findall(r"[a-z0-9]+", "".join(c for c in letters if not unicodedata.combining(c)))
    name = "-".join(words)[:_SLUG_LIMIT].strip("-").removeprefix("beacon-")
    suffix = digest(lesson.id, length=8) if unique or not name else ""
    return "-".join(filter(None, ("beacon", name, suffix)))


def skill_text(lesson: Lesson, name: str) -> str:
    content = lesson.exported
    when = occasion(content).rstrip(".")
    if content.harness or re.match(r"(?i)(when|whenever|before|after|while|if|for|always)\b", when):
        when = f" {when[0].lower()}{when[1:]}"
    elif when:
        when = f" for this: {when}"
    description = f"{content.title.rstrip('.')}." + (when and f" Use{when}.")
    metadata = {
        "beacon_memory_id": lesson.memory_id,
        "beacon_candidate_id": lesson.id,
        "beacon_memory_kind": content.kind,
        "beacon_tags": ", ".join(content.tags),
    }
    header = [
        "---",
        f"name: {name}",
        f"description: {_value(description)}",
        "metadata:",
        *(f"  {key}: {_value(value)}" for key, value in metadata.items() if value),
    ]
    guidance = passage(Content(body=content.body)).split("\n")[1:]
    traces = dict.fromkeys(evidence.trace_id for evidence in lesson.evidence)
    parts = (
        f"# {_inline(content.title)}",
        when and _inline(f"Use this skill{when}."),
        "## Guidance",
        "\n".join(line.removeprefix("  ") for line in guidance),
        traces and "## Evidence",
        "\n".join(f"- {_inline(f'Trace `{trace}`')}" for trace in traces),
    )
    body = _literal("\n\n".join(part for part in parts if part))

    def signed(checksum: str) -> str:
        return "\n".join([*header, f'  beacon_tui_checksum: "{checksum}"', "---", "", body, ""])

    return signed(_checksum(signed("")))


def is_of(text: str, lesson: Lesson) -> bool:
    """Whether beacon-tui wrote this skill for this lesson, here or in a teammate's checkout."""
    owner = _OWNER.search(text)
    return is_ours(text) and owner is not None and f'"{owner[1]}"' == _value(lesson.id)


def is_ours(text: str) -> bool:
    return _CHECKSUM.search(text) is not None


def is_untouched(text: str) -> bool:
    signed = _CHECKSUM.search(text)
    return signed is not None and signed[1] == _checksum(text)


def _checksum(text: str) -> str:
    # An editor that changes only white space has not edited it.
    return digest(*_CHECKSUM.sub("", text, count=1).split())


def _inline(text: str) -> str:
    return passage(Content(title=text)).removeprefix("**").removesuffix("**")


def _literal(text: str) -> str:
    text = _VARIABLE.sub(r"$\1", text)
    return _ARGUMENT.sub(lambda found: f"${{{found[0][1:]}}}", text)


def _value(text: str) -> str:
    """One quoted line. Readers split the file at `---` before they parse it."""
    flat = " ".join(text.split()).replace("`", "'")
    plain = re.sub("-{3,}", "--", _literal(_inline(flat)))
    return json.dumps(one_line(plain, _VALUE_LIMIT), ensure_ascii=False)
