"""What a lesson's words and commands name, and which of it the lesson relies on."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from beacon_index.checkout.citations.forms import RUNNERS
from beacon_index.model import Content
from beacon_index.text.code import PLACEHOLDER, Piece, with_placeholders
from beacon_index.text.words import sentences

Stance = Literal["relies", "aside", "creates"]

_NEAR = 200
"""How many characters on each side of a mention say what is meant by it."""
_SAID = re.compile(r'"[^"\n]* [^"\n]*"|“[^“”\n]*”')
_CLAUSE = re.compile(
    r"(?i);|\s[\u2014\u2013-]\s|[,:]\s*(?=(?:and |but |so )?(?:always )?(?:use|run|call)\b)"
    r"|,? (?:and )?then |, (?:so|but|which) | because "
)
_CREATES = re.compile(
    r"(?i)\b(?:(?:re-?)?(?:creat(?:e|es|ing)|generat(?:e|es|ing))|touch|mkdir|delete|remove|rm"
    r"|rename|(?:add|write|make) (?:an?|the) (?:new|empty)|(?:add|write)(?: an?)?(?= *$))\b"
    r"(?!.*\b(?:with|by|using|via|through|from|run|running|in)\b)"
    r"|\b(?:copy|cp|mv|move|save)\b.*\s(?:to|as) *$|> *$"
)
_AVOIDS = re.compile(
    r"(?i)\b(?:never|not(?! forget)|\w+n['\u2019]t(?! forget)|avoid|instead of|rather than"
    r"|no longer|without|stop using|ignore|skip|deprecated|obsolete|old|legacy|no|e\.g|such as"
    r"|for example|unlike|otherwise|even though|failed|replaces?(?!.*\bwith\b)"
    r"|(?:fails?|stops?|crash(?:es)?|dies) (?:with|at|on)|prints|raises|throws|reports|complains)\b"
)
_DISOWNS = re.compile(
    r"(?i)^\W*(?:alone |directly )?(?:(?:fail|hang|break|crash)(?:s|es|ed)?\b|does ?n[o']t"
    r"|(?:is|was|are|has been) (?:not|no|deprecated|obsolete|broken|gone|removed|generated|missing)"
    r"|(?:must|should) (?:not|never)|(?:\w+ ){1,4}and (?:fail|hang|break)s\b)"
)
_INCIDENTAL = re.compile(
    r"(?i)\W*(?:verif(?:y|ied)|confirm|check (?:that|with|by)|to verify|it has worked"
    r"|the agent then)\b"
)
_RUN = re.compile(rf"(?<![\w./-])({'|'.join(RUNNERS)})((?:[ \t]+[^\s;&|)]+){{1,8}})")
_TAKES_A_VALUE = frozenset(
    "-C -f -F -w -j --filter --prefix --workspace --dir --cwd --directory --package --project "
    "--with --extra --group --file --justfile workspace".split()
)
_BUILT_IN = frozenset("install add remove update exec dlx create init publish link ci i".split())
_PATH = re.compile(r"[^\s`'\"(),;:=<>|&\[\]!?\0]+")


class Passage(NamedTuple):
    """A piece of prose or one span of code, with what its sentence says of it."""

    text: str
    is_code: bool
    stance: Stance


def passages(content: Content) -> Iterator[Passage]:
    """The trigger is left out: it tells when a lesson applies, not what it needs."""
    text, code = with_placeholders(f"{content.title}\n{content.body}")
    text = _SAID.sub(" ", text)
    # A list or a block goes with the words that introduce it.
    text = re.sub(r"(?<!\s)[^\S\n]*+\n\s*+[-*] (?=\0)|(?<=:)[^\S\n]*+\n\s*+(?=\0)", " ", text)
    for number, sentence in enumerate(sentences(text)):
        # The title and the first sentence are the instruction, even if that is to verify.
        is_aside = number > 1 and _INCIDENTAL.match(sentence) is not None
        for clause in _CLAUSE.split(sentence):
            for piece in re.finditer(r"\0\d+\0|[^\s\0]+", clause):
                held = PLACEHOLDER.fullmatch(piece[0])
                before, after = _before(clause, piece), clause[piece.end() : piece.end() + _NEAR]
                if held:
                    stance = _stance(before, after, is_aside)
                    yield from (Passage(x, True, stance) for x in _commands(code[int(held[1])]))
                elif piece[0] in RUNNERS or re.search(r"\w[./_:-]\w|file\b", piece[0]):
                    words = piece[0] + after.partition("\0")[0] * (piece[0] in RUNNERS)
                    yield Passage(words, False, _stance(before, after, is_aside))


def _commands(code: Piece) -> list[str]:
    """Its lines, without those that are a command's output."""
    lines = [line.strip() for line in code.text.splitlines()]
    typed = [line[2:] for line in lines if line.startswith("$ ")]
    return typed or ([] if code.language in ("text", "diff", "log", "output") else lines)


def _before(text: str, found: re.Match[str]) -> str:
    return text[max(found.start() - _NEAR, 0) : found.start()]


def _stance(before: str, after: str, is_aside: bool) -> Stance:
    if _CREATES.search(before):
        return "creates"
    return "aside" if is_aside or _AVOIDS.search(before) or _DISOWNS.match(after) else "relies"


def targets(text: str) -> Iterator[str]:
    """As citations. They are only what a command looks like; the checkout says which are real."""
    for runner, rest in _RUN.findall(text):
        given = [word.strip("'\"`.,") for word in rest.split()]
        words = [
            word
            for before, word in zip(["", *given], given, strict=False)
            if before not in _TAKES_A_VALUE and re.fullmatch(r"(?!workspace$)\w[\w:./-]*", word)
        ]
        if runner in ("make", "just", "poe"):
            yield from (f"{runner} {word}" for word in words[:1])
        elif words[1:] and words[0] in ("run", "run-script"):
            yield f"{runner} run {words[1]}"
        elif words and RUNNERS[runner] == "package" and words[0] not in _BUILT_IN:
            yield f"{runner} run {words[0]}"


def paths(text: str) -> Iterator[tuple[str, bool]]:
    """Each word that may be a path, and whether a command in `text` makes or removes it."""
    for found in _PATH.finditer(text):
        word, before = found[0].rstrip(".").replace("\\", "/"), _before(text, found)
        if re.search(r"\w\.\w|\w/|^\.\w|\./\w|[a-z]file$", word) and not re.search(r"[*${]", word):
            made = r"(?:>|\b(?:touch|mkdir|rm|mv|tee)\b[^;&|]*|\bcp (?:-\w+ )*[^\s-]\S* | -o )\s*$"
            yield word, bool(re.search(made, before))
