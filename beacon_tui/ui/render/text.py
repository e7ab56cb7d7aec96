"""Plain text, Markdown, code and diffs."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import ClassVar

from markdown_it import MarkdownIt
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token, is_token_subtype
from pygments.util import ClassNotFound
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.rule import Rule
from rich.table import Table
from rich.text import Text
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from beacon_index.model.times import local as local
from beacon_index.text.visible import visible
from beacon_tui.analysis.shell.writes import relative as relative
from beacon_tui.analysis.words import changed_words

BLANK = Text()
# Some lexers are slow on long input, so longer text is drawn without colour.
_MOST_HIGHLIGHTED = 20_000
_LABEL_WIDTH = 8
_TOKEN_STYLES = (
    (Token.Comment, "muted"),
    (Token.Keyword, "agent"),
    (Token.Literal.String, "string"),
    (Token.Literal.Number, "accent"),
    (Token.Name.Variable, "user"),
    (Token.Name.Tag, "user"),
    (Token.Name.Builtin, "tool"),
    (Token.Name.Function, "user"),
    (Token.Name.Class, "accent"),
    (Token.Generic.Error, "failed"),
    (Token.Generic.Deleted, "failed"),
    (Token.Generic.Inserted, "ok"),
    (Token.Generic.Traceback, "muted"),
    (Token.Generic.Subheading, "muted"),
)
_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(
    ["strikethrough", "table"]
)
_DIFF_STYLES = {"+": "ok", "-": "failed", "@": "muted"}
_DIFF_SIGNS = {"+": ("+", "ok", "added"), "-": ("-", "failed", "removed")}
_SHORT_NAMES = {"claude_code": "claude", "openclaw_gateway": "openclaw"}


def plain(text: str, style: str = "") -> Text:
    return Text(visible(text).expandtabs(4), style)


def flat(text: str, style: str = "") -> Text:
    return plain(" ".join(text.split()), style)


def with_tilde(thing: object, home: PurePath, style: str = "") -> Text:
    """As plain text, with ~ for the home directory at the start of each path."""
    return plain(re.sub(rf"(?<![\w./\\-]){re.escape(str(home))}(?=[/\\])", "~", str(thing)), style)


def spread(left: Text, right: Text, width: int) -> Text:
    """One row with `right` at its end. `left` is cut to make room."""
    cut = left.copy()
    cut.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis", pad=True)
    return Text.assemble(cut, " " if right else "", right)


def row(*parts: str | Text | tuple[str, str]) -> Text:
    """Never wrapped: what does not fit gives way to an ellipsis."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def mark_changes(before: Text, after: Text, removed: str, added: str) -> None:
    """Give these two styles to the words that differ."""
    changes = changed_words(before.plain, after.plain)
    for text, spans, style in zip((before, after), changes, (removed, added), strict=True):
        for span in spans:
            text.stylize(style, span.start, span.stop)


def section(title: str) -> Rule:
    return Rule(flat(title, "muted"), style="line", align="left")


def hanging(marker: Text, body: RenderableType) -> Table:
    grid = Table.grid(padding=(0, 1), expand=True)
    grid.add_column(no_wrap=True, width=marker.cell_len)
    grid.add_column(overflow="fold", ratio=1)
    grid.add_row(marker, body)
    return grid


def labelled(parts: Iterable[tuple[str, RenderableType]]) -> Table:
    """Each part beside its name. The names have one width, so that several tables line up."""
    grid = Table.grid(padding=(0, 1), expand=True)
    grid.add_column(no_wrap=True, width=_LABEL_WIDTH)
    grid.add_column(overflow="fold", ratio=1)
    for name, part in parts:
        grid.add_row(Text(name, "muted"), part)
    return grid


def abridged(text: str, lines: int | None) -> str:
    """The head and the tail of a long text; all of it if `lines` is None."""
    text = text.strip("\n").rstrip()
    if lines is None:
        return text
    kept = [line if len(line) < 2000 else f"{line[:2000]}…" for line in text.split("\n")]
    if len(kept) > lines + 1:
        gap = f"… {len(kept) - lines:,} more lines …"
        kept = [*kept[: lines // 2], gap, *kept[-(lines - lines // 2) :]]
    return "\n".join(kept)


def code(source: str, language: str) -> Text:
    """`language` is a lexer's name or a file's."""
    source = visible(source).expandtabs(4)
    if len(source) > _MOST_HIGHLIGHTED:
        return Text(source)
    text = Text()
    lexer = _lexer(f"file{PurePath(language).suffix or '.txt'}" if "." in language else language)
    for token, value in lexer.get_tokens(source):
        styles = (name for kind, name in _TOKEN_STYLES if is_token_subtype(token, kind))
        text.append(value, next(styles, None))
    # The lexer adds a newline, without which some of its rules do not match.
    return text[: len(source)]


def markdown(source: str) -> RenderableType:
    return _Markdown(source) if len(source) <= _MOST_HIGHLIGHTED else plain(source)


def diff(source: str, lines: int | None, root: str = "") -> RenderableType:
    try:
        patch = PatchSet(source)
    except UnidiffParseError:
        patch = PatchSet("")
    if not any(patch):
        return code(abridged(source, lines), "diff")
    return Group(*_diff_rows(patch, lines, root))


def diff_lines(source: str) -> list[Text]:
    """One file's unified diff as it is written, in colour and without the file's names."""
    return [plain(line, _DIFF_STYLES.get(line[:1], "")) for line in source.splitlines()[2:]]


def harness(name: str) -> str:
    return _SHORT_NAMES.get(name, name.removesuffix("_cli"))


def clock(moment: int, *, seconds: bool = False) -> str:
    shape = "%H:%M:%S" if seconds else "%H:%M"
    return local(moment).strftime(shape) if moment else re.sub("%.", "--", shape)


def day(moment: int, now: int) -> str:
    if not moment:
        return "Undated"
    then = local(moment)
    ago = (local(now).date() - then.date()).days
    return {0: "Today", 1: "Yesterday"}.get(ago) or f"{then:%a} {then.day} {then:%b %Y}"


def _diff_rows(patch: PatchSet, lines: int | None, root: str) -> Iterator[RenderableType]:
    room = float("inf") if lines is None else lines
    for file in patch:
        name = flat(relative(file.target_file.removeprefix("b/"), root), "bold")
        yield Text.assemble(name, (f"  +{file.added}", "ok"), (f" -{file.removed}", "failed"))
        for index, hunk in enumerate(file):
            if index:
                yield Text("⋮", "muted")
            for line in hunk:
                if (room := room - 1) < 0:
                    yield Text("… the diff goes on …", "muted")
                    return
                body = code(line.value.rstrip("\r\n")[:2000], file.target_file)
                sign, ink, back = _DIFF_SIGNS.get(line.line_type, (" ", "", ""))
                yield Text.assemble(
                    (f"{sign} ", ink), body, style=back, justify="left", overflow="fold"
                )


@lru_cache(maxsize=128)
def _lexer(language: str) -> Lexer:
    try:
        if "." in language:
            return get_lexer_for_filename(language, stripnl=False)
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return get_lexer_by_name("text", stripnl=False)


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield hanging(Text(" "), code(self.text.plain.rstrip(), self.lexer_name))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Markdown(Markdown):
    """Shows HTML as the text that it is, and links as their addresses."""

    elements: ClassVar = {
        **Markdown.elements,
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
    }

    def __init__(self, source: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(visible(source))
        for token in (child for block in self.parsed for child in block.children or ()):
            # An entity such as &#27; has only now become a control character.
            token.content = visible(token.content)
            if token.type == "softbreak":
                token.type = "hardbreak"
