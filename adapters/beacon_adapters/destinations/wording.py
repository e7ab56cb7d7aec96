"""A lesson as Markdown in which a harness finds nothing to import, run or split on."""

import re
import unicodedata
from collections.abc import Iterator

from beacon_index.model import Content, one_line

_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})\s*(.*)")
_CODE = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)")
_IMPORT = re.compile(r"\\+@|(?:(?<![A-Za-z0-9])|(?<=\\.))@")
# A tag, a link or a reference loads a file in some harnesses, and can swallow a backtick in any.
_ACTIVE = re.compile(r"\\*(<(?=[A-Za-z/?])|(?<=\])\(|#(?=file:|tool:))")
_STRUCTURE = re.compile(r"^(\s*)(?=#|---|===|\+\+\+|§\s*$)")
_ADDRESS_INTO_CODE = re.compile(r"(?:://|www\.)[^\s`]*`")
_INDEX_TITLE, _INDEX_HINT = 70, 50


def bullet(content: Content) -> str:
    return f"- {passage(content)}"


def passage(content: Content) -> str:
    """Every line after the first is indented, so none can be a marker or a separator."""
    head = f"**{_line(one_line(content.title, len(content.title) + 1))}**"
    if when := " ".join(content.applicability.split()):
        head += f" ({_line(when)})"
    body = (f"  {line}".rstrip() for line in _lines(content.body.strip("\r\n").rstrip()))
    return "\n".join([head, *body])


def index_line(content: Content, target: str) -> str:
    title = _line(re.sub(r"[\[\]\\]", "", one_line(content.title, _INDEX_TITLE)))
    hint = _line(one_line(content.applicability or content.body, _INDEX_HINT))
    return f"- [{title}]({target}) — {hint}"


def _lines(text: str) -> Iterator[str]:
    """Code blocks keep their text, inside fences that are plain and always closed."""
    fence = ""
    for line in map(_printable, text.splitlines()):
        found = _FENCE.fullmatch(line)
        if found and not fence:
            fence = found[1]
            yield "```" + (found[2] if re.fullmatch(r"[\w+-]+", found[2]) else "")
        elif found and found[1].startswith(fence) and not found[2]:
            fence = ""
            yield "```"
        elif fence:
            yield _defused(re.sub("`{3,}", "'''", line))
        else:
            yield _STRUCTURE.sub(r"\1\\", _line(line))
    if fence:
        yield "```"


def _line(line: str) -> str:
    line = re.sub("`{3,}", "`", _printable(line))
    parts, prose_from = [], 0
    for code in _CODE.finditer(line):
        parts += [_prose(line[prose_from : code.start()]), code[0]]
        prose_from = code.end()
    parts.append(_prose(line[prose_from:]))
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
    return "".join(
        c for c in line if c == "\t" or unicodedata.category(c) not in ("Cc", "Cf", "Cs")
    )
