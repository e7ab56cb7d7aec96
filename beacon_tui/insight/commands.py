"""What a shell command was for. Commands are only ever parsed, never run."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_PARSED_BYTES = 8000
_SETTING_UP = frozenset({"cd", "pushd", "export", "source", ".", "set", "echo", "printf", "sleep"})
_WRAPPERS = frozenset({"env", "sudo", "time", "timeout", "nice", "command", "npx", "bunx", "uvx"})
_RUNNERS = frozenset({"uv", "poetry", "pipenv", "bundle", "pdm", "mise", "pnpm"})
_WITH_SUBCOMMANDS = frozenset(
    "git gh go cargo npm pnpm yarn bun make just mise docker kubectl pip uv dotnet brew".split()
)
_MOST_COMPARED_WORDS = 400


class Step(NamedTuple):
    """One simple command. `goal` is its program, and the subcommand if it has one."""

    goal: str
    arguments: tuple[str, ...]


@lru_cache(maxsize=4096)
def steps(command: str) -> tuple[Step, ...]:
    """The commands that do the work: not `cd`, wrappers, or filters after a pipe."""
    tree = Parser(_BASH).parse(command.encode()[:_PARSED_BYTES])
    found = [step for node in _commands(tree.root_node) if (step := _step(_words(node)))]
    working = [step for step in found if step.goal not in _SETTING_UP]
    return tuple(working or found or filter(None, [_step(command.split())]))


def changed_words(before: str, after: str) -> tuple[list[range], list[range]]:
    """The stretches of each command that the other does not have."""
    old, new = (list(re.finditer(r"\S+", text))[:_MOST_COMPARED_WORDS] for text in (before, after))
    matcher = SequenceMatcher(None, [m[0] for m in old], [m[0] for m in new], autojunk=False)
    removed, added = [], []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal" and old_end > old_start:
            removed.append(range(old[old_start].start(), old[old_end - 1].end()))
        if tag != "equal" and new_end > new_start:
            added.append(range(new[new_start].start(), new[new_end - 1].end()))
    return removed, added


def _commands(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "command":
            yield node
        elif node.type == "pipeline":
            pending += node.children[:1]
        elif node.type not in ("heredoc_body", "variable_assignment"):
            pending += reversed(node.children)


def _words(command: Node) -> list[str]:
    nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    return [(node.text or b"").decode(errors="replace").strip("\"'") for node in nodes]


def _step(words: list[str]) -> Step | None:
    while words:
        program, *rest = words
        program = re.split(r"[/\\]", program)[-1].removesuffix(".exe")
        if program in _WRAPPERS or re.fullmatch(r"-.*|\w+=.*|[\d.]+[smh]?", words[0]):
            words = rest
        elif (rest[:1] == ["-m"] and program.startswith("python")) or (
            program in _RUNNERS and rest[:1] == ["exec" if program in ("mise", "pnpm") else "run"]
        ):
            words = rest[1:]
        else:
            names = [word for word in rest if re.fullmatch(r"[a-z][\w:-]*", word)]
            depth = 2 if program == "gh" or names[:1] in (["run"], ["compose"]) else 1
            subcommand = names[:depth] if program in _WITH_SUBCOMMANDS else []
            arguments = tuple(word for word in rest if word not in subcommand)
            return Step(" ".join([program, *subcommand]), arguments)
    return None
