"""Splits a POSIX or PowerShell command line into its simple commands, without running it.

The hook parses every command before it runs, and importing a full grammar such as tree-sitter's
would double its time. This scanner reads the line once and accepts any text.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

_DEEPEST_NESTING = 20
_POWERSHELL = re.compile(
    r"(?m)(?:^|[;|&(=]\s*)"
    r"(?:Get|Set|New|Select|Where|ForEach|Invoke|Out|Write|Remove|Test|Expand|Start)-[A-Z]\w"
    r"|\$env:|\$LASTEXITCODE|2>\$null|(?:^|\s)(?:(?:\.|[A-Z]:)\\\w|@['\"]\r?$)"
)
_BETWEEN_WORDS = re.compile(
    r"[^\S\n]+|[\\`]\r?\n|#.*"
    r"|(?P<redirection>[\d*&]?(?:<<[<-]?|>[>|&]?|<&?)(?!\())[ \t]*"
    r"|(?P<operator>\|[|&]?|&&?|;;?|[\n)])"
)
_PLAIN = re.compile(r"""[^\s;|&<>()'"`\\${}@]*""")
_ASSIGNMENT = re.compile(r"(?s)(?:\$env:)?([A-Za-z_]\w*)=(.*)")
_DISCARDS = ("/dev/null", "$null", "/dev/stderr")
_OPENERS = ("(", "{", "if", "while", "until", "for", "select", "case")
_CLOSERS = (")", "}", "fi", "done", "esac")
_KEYWORDS = (*_OPENERS, *_CLOSERS, "then", "elif", "else", "do", "!", "function")
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset", "unset")


class Simple(NamedTuple):
    """A program and its arguments, as typed. An assignment on its own has no words."""

    words: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()
    """The `NAME=value` assignments before the words."""
    filters: bool = False
    """Whether it reads from a pipe."""
    writes: str = ""
    """The file that its output goes to."""
    heredoc: str = ""
    substitutions: tuple[str, ...] = ()
    """The command lines inside its `$(…)`, `<(…)` and backticks."""
    has_fallback: bool = False
    """Whether `||` follows it."""


@lru_cache(maxsize=4096)
def simple_commands(line: str, limit: int = 20_000) -> tuple[Simple, ...]:
    """In order. Comments, strings, here-documents and the bodies of functions hold none."""
    return tuple(_Scanner(line[:limit]).commands(depth=0))


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else word


def assignment(word: str) -> tuple[str, str] | None:
    found = _ASSIGNMENT.fullmatch(word)
    return (found[1], found[2]) if found else None


class _Clause:
    """What stands between two operators."""

    def __init__(self) -> None:
        self.keyword = self.operator = self.writes = self.heredoc = ""
        self.words: list[str] = []
        self.substitutions: list[str] = []


class _Group(NamedTuple):
    """A subshell, a loop, a branch or a block in braces."""

    opener: str
    filters: bool
    is_function: bool


class _Scanner:
    def __init__(self, line: str) -> None:
        self._is_powershell = _POWERSHELL.search(line) is not None
        if self._is_powershell:
            # `$result = command` still runs the command.
            line = re.sub(r"(?m)(^|[;{] *)\$\w+ *= *(?:@(?=\())?(?=[\w&(])", r"\1", line)
            line = re.sub(r"(\$env:\w+) *= *", r"\1=", line)
        self._line, self._at = line, 0
        self._escape = "`" if self._is_powershell else "\\"

    def commands(self, depth: int) -> list[Simple]:
        """Up to the end of the line, or inside a substitution up to its closing bracket."""
        found: list[Simple] = []
        groups = [_Group("", filters=False, is_function=False)]
        piped, defining, pipeline_start = False, False, 0
        # All are read first, since a here-document comes after the end of its clause.
        for clause in list(self._clauses(depth)):
            group, words = groups[-1], clause.words
            filters = piped or group.filters
            pipeline_start = pipeline_start if piped else len(found)
            if clause.keyword in _OPENERS:
                groups.append(_Group(clause.keyword, filters, defining or group.is_function))
                defining = False
            elif clause.keyword in _CLOSERS and groups[1:]:
                groups.pop()
            if clause.keyword == "function" or (words and words[0].endswith("()")):
                defining = not self._is_powershell or clause.keyword == "function"
            elif group.is_function:
                pass
            elif group.opener == "case" and clause.operator == ")":
                # These words are a pattern, and so are those that `|` joins to it.
                del found[pipeline_start:]
            elif words and clause.keyword not in ("for", "select", "case"):
                found.append(_simple(clause, filters))
            elif clause.substitutions:
                found.append(Simple((), substitutions=tuple(clause.substitutions)))
            elif clause.writes and clause.keyword in _CLOSERS and found:
                found[-1] = found[-1]._replace(writes=clause.writes)
            if words or clause.operator != "\n":
                piped = clause.operator in ("|", "|&")
        return found

    def _clauses(self, depth: int) -> Iterator[_Clause]:
        clause, brackets = _Clause(), 0
        awaited: list[tuple[_Clause, str]] = []
        while self._at < len(self._line):
            gap = _BETWEEN_WORDS.match(self._line, self._at)
            self._at = gap.end() if gap else self._at
            if not gap:
                if self._add_word(clause, depth):
                    brackets += clause.keyword == "("
                    yield clause
                    clause = _Clause()
            elif sign := gap["redirection"]:
                target = unquoted(self._word(clause, depth))
                if sign in ("<<", "<<-"):
                    awaited.append((clause, target.lstrip("\\")))
                elif sign.lstrip("1") in (">", ">>", ">|") and target not in _DISCARDS:
                    clause.writes = clause.writes or target
            elif operator := gap["operator"]:
                if clause.words[:1] == ["[["] and clause.words[-1] != "]]" and operator != "\n":
                    clause.words.append(operator)
                    continue
                clause.operator = operator
                yield clause
                clause = _Clause()
                if operator == "\n":
                    for reader, delimiter in awaited:
                        reader.heredoc = self._heredoc(delimiter)
                    awaited = []
                elif operator == ")" and brackets:
                    clause.keyword, brackets = ")", brackets - 1
                    if self._is_powershell:
                        self._word(clause, depth)  # A member or an index: `(Get-Date).Year`.
                elif operator == ")" and depth:
                    return
        yield clause

    def _add_word(self, clause: _Clause, depth: int) -> bool:
        """Returns whether the word ends the clause, as a keyword before a command does."""
        first = self._line[self._at]
        if clause.words == ["time"] and first in "({":
            clause.words = []
        is_start = not clause.words and clause.keyword in ("", *_CLOSERS)
        if first == "(" and is_start and not self._line.startswith("((", self._at):
            word, self._at = first, self._at + 1
        elif first in "{}" and (self._is_powershell or _names_function(clause)):
            if clause.words or clause.keyword:
                return True
            word, self._at = first, self._at + 1
        else:
            word = self._word(clause, depth)
        if is_start and word in _KEYWORDS and not (self._is_powershell and word in _OPENERS[2:]):
            clause.keyword = word
            return word not in (*_CLOSERS, "for", "select", "case", "function")
        clause.words.append(word)
        return clause.keyword == "case" and word == "in"

    def _word(self, clause: _Clause, depth: int) -> str:
        line, start, in_quotes = self._line, self._at, False
        while plain := _PLAIN.match(line, self._at):
            at = plain.end()
            one, two = line[at : at + 1], line[at : at + 2]
            self._at = at + 1
            if one == self._escape:
                self._at += 1
            elif one == '"':
                in_quotes = not in_quotes
            elif one == "`":
                clause.substitutions.append(self._through("`"))
            elif two == "$(" or (not in_quotes and (one == "(" or two in ("<(", ">("))):
                self._at = opened = at + 1 + (one != "(")
                if depth < _DEEPEST_NESTING:
                    self.commands(depth + 1)
                if one != "(" and line[opened : opened + 1] != "(":
                    clause.substitutions.append(line[opened : self._at].removesuffix(")"))
            elif two == "${":
                self._through("}")
            elif in_quotes and one:
                continue
            elif one == "'":
                self._through("'")
            elif two in ("@'", '@"') and line[at + 2 : at + 3] in ("\r", "\n"):
                self._through(f"\n{two[1]}@")  # A PowerShell here-string.
            elif one in ";|&<>)" or one.isspace() or (one in "{}" and self._is_powershell):
                self._at = at
                break
        return line[start : self._at]

    def _through(self, closer: str) -> str:
        """The text before `closer`, or all that is left if it never comes."""
        start, end = self._at, self._line.find(closer, self._at)
        end = len(self._line) if end < 0 else end
        self._at = end + len(closer)
        return self._line[start:end]

    def _heredoc(self, delimiter: str) -> str:
        lines = []
        while self._at < len(self._line):
            line = self._through("\n")
            if line.strip() == delimiter:
                break
            lines.append(f"{line}\n")
        return "".join(lines)


def _names_function(clause: _Clause) -> bool:
    return clause.keyword == "function" or "".join(clause.words[:2]).endswith("()")


def _simple(clause: _Clause, filters: bool) -> Simple:
    words, inner = clause.words, tuple(clause.substitutions)
    if words[0] in _DECLARATIONS:
        return Simple((), tuple(filter(None, map(assignment, words))), substitutions=inner)
    if words[0] in ("[", "[["):
        words = ["test", " ".join(words)]
    variables = tuple(filter(None, takewhile(bool, map(assignment, words))))
    typed, has_fallback = tuple(words[len(variables) :]), clause.operator == "||"
    return Simple(typed, variables, filters, clause.writes, clause.heredoc, inner, has_fallback)
