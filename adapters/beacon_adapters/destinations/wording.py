"""A lesson as Markdown in which a harness finds nothing to import, run or split on."""

import re
import unicodedata
from collections.abc import Iterator

from beacon_adapters.harnesses.names import label_of
from beacon_index.model import Content, Lesson, one_line
from beacon_index.text.code import split_blocks, split_spans
from beacon_index.text.hidden import without_hidden

_IMPORT = re.compile(r"\\+@|(?:(?<![A-Za-z0-9])|(?<=\\.))@")
# A tag, a link or a reference loads a file in some harnesses, and can swallow a backtick in any.
_ACTIVE = re.compile(r"\\*(<(?=[A-Za-z/?])|(?<=\])\(|#(?=file:|tool:))")
_STRUCTURE = re.compile(r"^(\s*)(?=#|---|===|\+\+\+|§\s*$)")
_ADDRESS_INTO_CODE = re.compile(r"(?:://|www\.)[^\s`]*`")
_INDEX_TITLE, _INDEX_HINT = 70, 50


def occasion(content: Content) -> str:
    """When it applies. A file is read by every harness, so one for a single harness says which."""
    only = content.harness and f"in {label_of(content.harness)} only"
    return ", ".join(filter(None, [only, " ".join(content.applicability.split())]))


def statements(lesson: Lesson) -> list[str]:
    """A server knows no projects, so the text says where the lesson holds."""
    content = lesson.content
    stated = (
        content.title,
        occasion(content) and f"Applies: {occasion(content)}",
        content.body,
        f"Project: {'any' if content.personal else without_hidden(lesson.project.id)}",
        f"Kind: {content.kind}",
        content.tags and f"Tags: {', '.join(content.tags)}",
    )
    return list(dict.fromkeys(text for text in stated if text))


def record_text(lesson: Lesson) -> str:
    """For a server that keeps a lesson as one plain text."""
    return "\n".join([*statements(lesson), f"Lesson: {lesson.memory_id}"])


def bullet(content: Content) -> str:
    return f"- {passage(content)}"


def passage(content: Content) -> str:
    """Every line after the first is indented, so none can be a marker or a separator."""
    head = f"**{_line(one_line(content.title, len(content.title) + 1))}**"
    if when := occasion(content):
        head += f" ({_line(when)})"
    body = (f"  {line}".rstrip() for line in _lines(content.body.strip("\r\n").rstrip()))
    return "\n".join([head, *body])


def index_line(content: Content, target: str) -> str:
    title = _line(re.sub(r"[\[\]\\]", "", one_line(content.title, _INDEX_TITLE)))
    hint = _line(one_line(occasion(content) or content.body, _INDEX_HINT))
    return f"- [{title}]({target}) — {hint}"


def _lines(text: str) -> Iterator[str]:
    """Code blocks keep their text, inside fences that are plain and always closed."""
    after_block = False
    for piece in split_blocks("\n".join(map(_printable, text.splitlines()))):
        lines = piece.text.splitlines()
        if piece.kind == "block":
            yield "```" + (piece.language if re.fullmatch(r"[\w+-]+", piece.language) else "")
            yield from (_defused(re.sub("`{3,}", "'''", line)) for line in lines)
            yield "```"
        else:
            # Prose after a block starts with the end of the closing fence's line.
            yield from (_STRUCTURE.sub(r"\1\\", _line(line)) for line in lines[after_block:])
        after_block = piece.kind == "block"


def _line(line: str) -> str:
    line = re.sub("`{3,}", "`", _printable(line))
    parts = [_prose(p.text) if p.kind == "prose" else p.source for p in split_spans(line)]
    if any(_ADDRESS_INTO_CODE.search(f"{prose}`") for prose in parts[:-1:2]):
        # A bare address takes the backtick after it, and what looked like code is then prose.
        parts = [_prose(line)]
    return _defused("".join(parts))


def _prose(text: str) -> str:
    # A backtick without a partner would pair with a later one, and turn code inside out.
    text = text.replace("`", "'").replace("~~~", r"\~\~\~")
    return _IMPORT.sub(r"\\@", _ACTIVE.sub(r"\\\1", text))


def _defused(text: str) -> str:
    """Harnesses look for these by pattern, in code as well."""
    return text.replace("!`", "! `").replace("<!", "< !")


def _printable(line: str) -> str:
    kept = (c for c in line if c == "\t" or unicodedata.category(c) not in ("Cc", "Cs"))
    return without_hidden("".join(kept))
