"""The one test for "the same error", used by the inbox, upkeep, `find_fix` and the hook.

An error line is reduced to a template, the words that stay from one occurrence to the next, and
a subject, the name that it complains of. Tools chain their messages with colons and put the root
cause last, so the template comes from the end of the line.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from beacon_index.text.characters import strip_escapes
from beacon_index.text.words import words, worth

ANY = "<name>"
"""In a lesson's error, this stands for whichever subject."""
NO_COMMAND, NO_PATH, DIRECTORY = "command not found", "no such file", "is a directory"
RULE, FAILED_TEST, NO_MATCHES = "breaks the rule", "test fails", "no matches found"
REFUSED, FORBIDDEN = "connection refused", "not permitted"
_LONGEST_LINE = 400
_LINES_READ = 600
_ENOUGH_WORDS = 3
_SUMMARY = (
    r"exit(?:ed)? (?:code|status)|\b(?:errors|issues|problems|warnings|failures)\b"
    r"|(?:command|script|task|build|hook|tests?|run) failed|most recent call|^command timed out"
    r"|(?:parse|syntax) error near"
)
_COMPLAINT = (
    r"(?i)err(?:or|no|\b|_)|exception|fatal|fail|panic|denied|refused|cannot|can't|could ?n|unable"
    r"|not |no such|invalid|unknown|missing|unexpected|timed? ?out|abort|conflict|exceed|killed"
    r"|^e\s|undefined |unrecogni|illegal |no (?:matches|module|rule) "
)


class Symptom(NamedTuple):
    template: str
    subject: str = ""
    """Empty where it makes no difference: any unmatched glob is the same mistake."""

    @property
    def is_particular(self) -> bool:
        """False for an error such as `Invalid input`, which has any number of causes."""
        said = self.template.split()
        if re.search(_SUMMARY, self.template):
            return False
        has_a_rare_word = len(said) > 1 and any(worth(word) == 1 for word in said)
        return bool(self.subject) or has_a_rare_word or len(said) > _ENOUGH_WORDS

    def covers(self, seen: "Symptom") -> bool:
        return self.template == seen.template != "" and self.subject in ("", seen.subject)


class Wording(NamedTuple):
    """An error that many programs report, each in its own words."""

    template: str
    clue: str
    """Text that every such line has, which spares the hook from compiling the pattern."""
    pattern: str
    example: str
    counterexample: str


_NAME = r"""['"`‘]?([^\s'"`‘’:,]+)['"`’]?"""
_PATH = r"""(?:['"`‘]([^'"`’]+)['"’]|((?:\w:)?[^\s:]+))"""
_PLACE = r"\S+\.\w+(?::\d+){1,2}:?"
WORDINGS = (
    Wording(
        RULE, ")", rf"{_PLACE} .*\s\(([a-z][\w-]+)\)$", "a.go:1:2: bad (errcheck)", "a.go:1: (x y)"
    ),
    Wording(
        RULE,
        "]",
        rf"{_PLACE} error: .*\s\[([a-z][\w-]+)\]$",
        "a.py:1: error: x [arg-type]",
        "x [y]",
    ),
    Wording(
        RULE, ":", rf"{_PLACE} (?:error )?([A-Z]{{1,4}}\d{{3}})\b", "a.py:1:2: E501 long", "E501"
    ),
    Wording(RULE, "lint/", rf"{_PLACE} (lint/\S+)", "a.ts:1:2 lint/style/noVar", "see lint/x"),
    Wording(
        RULE, "error", r"^\d+:\d+ +error +.*\s([@\w/]+-[\w/-]+)$", "1:2 error Bad no-var", "1:2 ok"
    ),
    Wording(
        FAILED_TEST,
        "fail",
        r"^\W*(?:FAIL(?:ED)?:?|\(fail\)) +(?!git )(\S+)|^test (\S+) \.{3} FAILED",
        "--- FAIL: TestA",
        "FAIL",
    ),
    Wording(
        NO_MATCHES, NO_MATCHES, f"{NO_MATCHES}: ", "zsh: no matches found: *.go", "No matches found"
    ),
    Wording(
        NO_COMMAND,
        "not ",
        rf"command not found: {_NAME}|{_NAME}: command not found(?!: )"
        rf"|sh: \d+: {_NAME}: not found$"
        rf"|{_NAME} is not recognized as|{_NAME}: executable file not found",
        "bash: line 1: timeout: command not found",
        "user not found",
    ),
    Wording(
        DIRECTORY,
        "a directory",
        rf"{_PATH}: [Ii]s a directory|(?:on a directory, read|Is a directory:) ?{_PATH}?",
        "cat: tasks/lint: Is a directory",
        "this is a directory listing",
    ),
    Wording(
        NO_PATH,
        "",
        rf"(?i:no such file or directory)(?::|, \w+) {_PATH}"
        rf"|(?<!\S)(?!ENOENT){_PATH}: (?i:no such file or dir)"
        rf"|(?:pathspec|Cannot find path|ambiguous argument) {_PATH}"
        rf"|^(?:File|Path|Directory) does not exist(?:: {_PATH}|\.)",
        "sed: can't read src/a.go: No such file or directory",
        "relation does not exist",
    ),
    Wording(
        REFUSED,
        "refused",
        r"(?:port |[\w\]]:)(\d{2,5})\b.*(?i:connection refused)|ECONNREFUSED \S*:(\d+)",
        'server at "localhost", port 5432 failed: Connection refused',
        "agent refused operation",
    ),
    Wording(
        FORBIDDEN,
        "",
        rf"(?i)(?:\] |E[A-Z]+: )(?:operation not permitted|permission denied)(?::|, \w+) {_PATH}"
        rf"|{_PATH}: (?:operation not permitted|permission denied(?! \(| for| to)|read-only file)",
        "listen tcp :0: bind: operation not permitted",
        "git@host: Permission denied (publickey).",
    ),
)
_UNWRAPPED = r"""</?\w+_error>|^(?:\[[^\]]{1,40}\] ?)+|^.*\blevel=\w+ msg="|[ ━─]+$"""
_SLOT = (
    r"""(?<!\w)(?:'[^']{0,200}'|"[^"]{0,200}"|`[^`']{0,200}[`']|‘[^’]{0,200}’|<[\w -]{1,20}>)"""
    r"|(?<!\S)[(\[]?(?:--?\w\S*?|\S*?(?:[/\\\d_=@*…]|\w\.\w|[a-z][A-Z])\S*?)(?=[:,.)]?(?:\s|$))"
)
_LABEL = r"(?i)\W*(?:e\s+)?(?:[\w.]*(?:error|exception)|fatal|panic|warning|exit status \d+)\W*"
# These complain of a name, so with another name it is another error.
_OF_A_NAME = frozenset(
    """unknown unrecognized unrecognised undefined unexpected missing invalid illegal unsupported
    required find found named exist such set defined resolve resolved installed provides""".split()
)
_FILLER = frozenset("a an the is are was be to of in on at for from with by".split())


@lru_cache(maxsize=20_000)
def symptom(line: str) -> Symptom:
    line = plain(line)
    if known := _known_wording(line):
        template, named = known
        return Symptom(template, _subject(template, named))
    return _from_the_end(line)


def _known_wording(line: str) -> tuple[str, str] | None:
    """Its template, and the name in it as the line spells it."""
    lowered = line.lower()
    for wording in WORDINGS:
        if wording.clue in lowered and (found := re.search(wording.pattern, line)):
            return wording.template, next(filter(None, found.groups()), "")
    return None


def plain(line: str) -> str:
    """Without what a harness or a logger has put around the message."""
    bare = re.sub(_UNWRAPPED, "", " ".join(line[:_LONGEST_LINE].split()))
    return bare.removesuffix('"') if "msg=" in line else bare


def reads_as_error(line: str) -> bool:
    return re.search(_COMPLAINT, line) is not None


def with_path(output: str, path: str) -> str:
    """A file tool's error, after a line that names the path that the tool left out."""
    seen = symptom(output.strip().partition("\n")[0])
    if not path or seen.subject:
        return output
    named = {NO_PATH: f"File does not exist: '{path}'", DIRECTORY: f"'{path}': Is a directory"}
    return f"{named[seen.template]}\n{output}" if seen.template in named else output


def lines_of(output: str) -> list[str]:
    """The distinct lines, from both ends if there are many."""
    lines = [line.strip() for line in strip_escapes(output).splitlines() if line.strip()]
    if len(lines) > _LINES_READ:
        lines = lines[: _LINES_READ // 2] + lines[-_LINES_READ // 2 :]
    return list(dict.fromkeys(line[:_LONGEST_LINE] for line in lines))


def shown_by(errors: Iterable[str], lines: list[str]) -> Iterator[Symptom]:
    """The symptoms of those known errors that one of the lines has."""
    for known in dict.fromkeys(map(symptom, errors)):
        word = sure_word(known)
        if any(word in line.lower() and known.covers(symptom(line)) for line in lines):
            yield known


def sure_word(known: Symptom) -> str:
    """One that every line with this symptom has, by which most lines are quickly passed over."""
    is_reworded = any(known.template == wording.template for wording in WORDINGS)
    needed = known.subject.rpartition("/")[2] if is_reworded else known.template
    return max(words(needed), key=len, default="")


def named_in(line: str) -> str:
    """The subject as the line spells it: a whole path, where the subject keeps only a part."""
    line = plain(line)
    if known := _known_wording(line):
        return known[1]
    subject = symptom(line).subject
    at = line.lower().rfind(subject)
    return line[at : at + len(subject)] if at >= 0 else subject


def _from_the_end(line: str) -> Symptom:
    slots: list[str] = []

    def masked(found: re.Match[str]) -> str:
        slots.append(found[0])
        return f"\0{len(slots) - 1}\0"

    # After the first sentence, or a semicolon, comes advice.
    sentence = re.split(
        r"(?<=[\w\0)])[.;?] (?=[A-Za-z])", re.sub(_SLOT, masked, line.replace("\0", ""))
    )[0]
    chain = re.split(r": | -- ", sentence)
    clauses = [clause for clause in chain if not re.fullmatch(_LABEL, clause)]
    said: list[str] = []
    names: list[str] = []
    for place, clause in enumerate(reversed(clauses)):
        own = [word for word in words(re.sub(r"\0\d+\0", " ", clause)) if word not in _FILLER]
        given = [slots[int(number)] for number in re.findall(r"\0(\d+)\0", clause)]
        if " " not in clause.strip() and len(clauses) > 1:
            # A lone word is the subject if it ends the line, and else a place or a program.
            names = names if place else given or [clause.strip()]
            continue
        said, names = own + said, given + names
        if len(said) >= _ENOUGH_WORDS or _OF_A_NAME & set(said):
            break
    if not said and chain[1:]:
        # `undefined: name`, `KeyError: 'name'`.
        said = words(re.sub(r"\0(\d+)\0", lambda held: slots[int(held[1])], chain[-2]))[-1:]
        said = [word for word in said if word.isalpha()]
    matters = len(said) < _ENOUGH_WORDS or _OF_A_NAME & set(said)
    names = [name for name in names if not re.fullmatch(r"[\W\d]+\w{0,2}(?<!-\w)(?<!-\w\w)", name)]
    names = [name for name in names if not re.search(r"\.\w+:\d", name)]
    return Symptom(" ".join(said), _subject("", names[0]) if names and matters else "")


def _subject(template: str, name: str) -> str:
    name = name.strip("'\"`‘’.,()[]" if template in ("", RULE) else "'\"`").lower()
    if name == ANY:
        return ""
    parts = [part for part in re.split(r"[/\\]+", name) if part not in ("", ".", "…")]
    if template == FORBIDDEN:
        # What is forbidden is a place, such as a cache, and not one file in it.
        in_a_home = parts[:1] in (["users"], ["home"])
        start = parts.index(".git") if ".git" in parts else 2 if in_a_home else parts[:1] == ["~"]
        return "/".join(parts[start:][: 1 if ".git" in parts else 2])
    return "/".join(parts[-2:]).partition("=")[0] if template != RULE else name
