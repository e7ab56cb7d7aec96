"""Splits a command line into its simple commands. It is only ever parsed, never run."""

import math
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_PARSED_CHARACTERS = 20_000
_PARSING_SECONDS = 0.15
"""Of CPU time. A real script of the greatest length takes a tenth of it; junk can take seconds."""
_CHUNK = 512
_MOST_PIPES = 200
"""On one line. The grammar spends seconds on the end of a longer pipeline, past any deadline."""
_POWERSHELL = re.compile(
    r"(?:^|[;|&(=]\s*)(?:Get|Set|New|Select|Where|ForEach|Invoke|Out|Write|Remove|Test|Expand|Start)"
    r"-[A-Z]\w+|\$env:|\$LASTEXITCODE|2>\$null|(?:^|\s)(?:\.|[A-Z]:)\\\w",
    re.MULTILINE,
)
_POWERSHELL_WORD = re.compile(r"""(?:"(?:[^"`]|`.)*"|'[^']*'|[^\s;|&"']|&(?=\d))+|\|\||&&|[;|\n]""")
_ASSIGNMENT = re.compile(r"(?:\$env:)?([A-Za-z_]\w*)=(.*)", re.DOTALL)
_REDIRECTION = re.compile(r"[\d*]?>+\S*")
_DISCARDS = ("/dev/null", "$null", "/dev/stderr")


class Simple(NamedTuple):
    """A program and its arguments, as written."""

    words: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()
    filters: bool = False
    """Whether it reads from a pipe."""
    writes: str = ""
    """The file that its output goes to."""


def simple_commands(line: str) -> list[Simple]:
    """In order. An assignment on its own has no words."""
    line = line[:_PARSED_CHARACTERS]
    is_endless = any(one.count("|") > _MOST_PIPES for one in line.splitlines())
    found = [] if is_endless or _POWERSHELL.search(line) else list(_bash(line))
    return found or list(_by_words(line))


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else word


def _parsed(data: bytes) -> Node | None:
    """None if it takes too long: on some text, the grammar is quadratic."""
    if len(data) <= _CHUNK:
        return Parser(_BASH).parse(data).root_node
    deadline = time.thread_time() + _PARSING_SECONDS

    def read(offset: int, _: object) -> bytes:
        return data[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

    root = Parser(_BASH).parse(read).root_node
    if time.thread_time() >= deadline:
        return None
    deadline = math.inf  # Nodes get their text through `read` too.
    return root


def _bash(line: str) -> Iterator[Simple]:
    root = _parsed(line.encode(errors="replace"))
    pending = [(root, False, "")] if root else []
    while pending:
        node, filters, writes = pending.pop()
        children = node.named_children
        if node.type == "command":
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            yield Simple(tuple(map(_text, parts)), _variables(children), filters, writes)
        elif node.type == "test_command":
            yield Simple(("test", _text(node)))
        elif node.type == "variable_assignment":
            yield Simple((), _variables([node]))
        elif node.type not in ("heredoc_body", "function_definition", "command_substitution"):
            body = node.child_by_field_name("body") if node.type == "redirected_statement" else None
            for index, child in reversed(list(enumerate(children))):
                piped = filters or (node.type == "pipeline" and index > 0)
                # A redirection after a list or a pipeline is its last command's.
                target = _target(node) if child == body else writes * (child == children[-1])
                pending.append((child, piped, target))


def _target(statement: Node) -> str:
    nearby = (n for child in statement.named_children[1:] for n in (child, *child.named_children))
    for redirect in (node for node in nearby if node.type == "file_redirect"):
        written = re.fullmatch(r">>?\s*([^&\s].*)", _text(redirect))
        if written and written[1] not in _DISCARDS:
            return unquoted(written[1])
    return ""


def _variables(nodes: list[Node]) -> tuple[tuple[str, str], ...]:
    written = (_text(node) for node in nodes if node.type == "variable_assignment")
    return tuple((m[1], m[2]) for m in map(_ASSIGNMENT.fullmatch, written) if m)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _by_words(line: str) -> Iterator[Simple]:
    words: list[str] = []
    filters = False
    for word in [*_POWERSHELL_WORD.findall(re.sub(r"(\$[\w:]+) *= *", r"\1=", line)), ";"]:
        if word not in (";", "|", "&&", "||", "\n"):
            words += [] if _REDIRECTION.fullmatch(word) or word in "{}" else [word]
            continue
        if words and (named := _ASSIGNMENT.fullmatch(words[0])):
            yield Simple(tuple(words[1:]), ((named[1], named[2]),))
        elif words:
            # `$result = command` still runs the command.
            yield Simple((re.sub(r"^\$\w+=[@(&]*", "", words[0]), *words[1:]), (), filters)
        words, filters = [], word == "|"
