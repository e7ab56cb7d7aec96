"""Code in Markdown: finding its blocks and spans, and writing a span."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

PLACEHOLDER = re.compile(r"\0(\d+)\0")
# People also open a block at the end of a sentence, which CommonMark does not allow.
_OPENING = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})(.*)|([^`]*[ :])(```)(\w*)\s*")
_SPAN = re.compile(r"(?<![`\\])(`++)(.+?)(?<!`)\1(?!`)")
# A short text in single quotes is more likely to lie between two apostrophes.
_QUOTATION = re.compile(r""""[^"\n]+"|“[^“”\n]+”|(?<!\w)'[^'\n]{12,}'(?!\w)""")


class Piece(NamedTuple):
    kind: Literal["prose", "span", "block"]
    text: str
    """Without the backticks or fences."""
    source: str
    """As written. The sources of a text's pieces add up to the text."""
    language: str = ""


def pieces(text: str) -> Iterator[Piece]:
    """Prose, code spans and fenced blocks, in order."""
    for piece in split_blocks(text):
        yield from split_spans(piece.text) if piece.kind == "prose" else [piece]


def split_blocks(text: str) -> Iterator[Piece]:
    """Fenced blocks and the prose around them. A block that is never closed runs to the end."""
    lines, prose = iter(text.splitlines(keepends=True)), ""
    for line in lines:
        opening = _OPENING.fullmatch(line.rstrip("\r\n"))
        if not opening:
            prose += line
            continue
        lead, fence = opening[3] or "", opening[1] or opening[4]
        if prose := prose + lead:
            yield Piece("prose", prose, prose)
        code = closing = prose = ""
        for inner in lines:
            if inner.strip().startswith(fence) and not inner.strip().strip(fence[0]):
                closing = inner.rstrip()
                prose = inner[len(closing) :]
                break
            code += inner
        language = (opening[2] or opening[5] or "").strip()
        yield Piece("block", code, line[len(lead) :] + code + closing, language)
    if prose:
        yield Piece("prose", prose, prose)


def split_spans(text: str) -> Iterator[Piece]:
    """Prose and spans in turn, with prose, perhaps empty, at both ends. A span is on one line."""
    start = 0
    for span in _SPAN.finditer(text):
        yield Piece("prose", text[start : span.start()], text[start : span.start()])
        yield Piece("span", span[2].strip(), span[0])
        start = span.end()
    yield Piece("prose", text[start:], text[start:])


def code_lines(text: str) -> list[str]:
    """Each span, and each line of a block that is not blank."""
    code = (piece.text for piece in pieces(text) if piece.kind != "prose")
    return [line.strip() for one in code for line in one.splitlines() if line.strip()]


def with_placeholders(text: str) -> tuple[str, list[Piece]]:
    """The text with a `PLACEHOLDER` for each span and block, and the pieces that they number."""
    prose, code = [], list[Piece]()
    for piece in pieces(text.replace("\0", "")):
        prose.append(piece.text if piece.kind == "prose" else f"\0{len(code)}\0")
        code += [] if piece.kind == "prose" else [piece]
    return "".join(prose), code


def quotations(text: str) -> list[str]:
    """What the prose has in quotation marks, with any spans inside them."""
    prose, code = with_placeholders(text)
    quoted = (found[1:-1] for found in _QUOTATION.findall(prose))
    return [PLACEHOLDER.sub(lambda held: code[int(held[1])].source, one) for one in quoted]


def backticks_for(text: str) -> str:
    """A longer run of them than any in the text."""
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def code_span(text: str) -> str:
    """One line as Markdown code, whatever backticks it holds."""
    fence, pad = backticks_for(text), " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}"
