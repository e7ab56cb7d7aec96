"""What a lesson tells an agent to run, and whether a command does that."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from beacon_index.model import Content
from beacon_index.text.code import PLACEHOLDER, with_placeholders
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.shell.commands import Step, purposeful, steps
from beacon_tui.analysis.shell.parsing import unquoted

# In prose, a variable or a long flag is code even without backticks, unless it is in a quotation.
_MENTION = re.compile(
    r"“[^”]*”|\"[^\"\n]*\""
    r"|(?<![\w-])([A-Z][A-Z0-9_]+=[^\s,;\0]*[^\s,;.\0]|--[a-z][\w-]+(?:=[^\s,;\0]*[^\s,;.\0])?)"
    rf"|{PLACEHOLDER.pattern}"
)
_CLAUSE_END = re.compile(r"[.;:!?,](?:\s|$)|\n|\s[—–]\s")
_AGAINST = re.compile(
    r"(?i)\b(?:not|never|don.?t|avoid|without|instead of|rather than|drop|remove|unset|refused"
    r"|fails?|failed|errors?|prints?|says|reports|stops|see|if|when|otherwise)\b"
)
_AT_FAULT = re.compile(
    r"(?i)\s*(?:\w+ )?(?:again|fails|failed|breaks|hangs|crashes|does not|doesn.t|is )"
)
_BLANK = re.compile(r"<[\w -]+>|…")
_ANY = "ANYTHING"
_SETTING = re.compile(r"(?:export )?([A-Z][A-Z0-9_]+)=(\S+)")


class Remedy(NamedTuple):
    """What a step must have, and lack, to count. No goals means any work."""

    goals: frozenset[str]
    launcher: str = ""
    variables: tuple[tuple[str, str], ...] = ()
    flags: tuple[str, ...] = ()
    naming: tuple[str, ...] = ()
    operands: tuple[str, ...] | None = None
    """The exact operands, set only if nothing else distinguishes it from the failed command."""
    without: frozenset[str] = frozenset()

    @property
    def clues(self) -> list[str]:
        """A command that runs it has one of these, in lower case."""
        names = [name for name, _ in self.variables] or [x.split()[-1] for x in self.goals]
        return [name.lower() for name in names]

    def is_run_by(self, step: Step) -> bool:
        given = {name: unquoted(value) for name, value in step.variables}
        return (
            (step.goal in self.goals if self.goals else step.role == "work")
            and not {"--help", "--version", "--dry-run"} & {*step.flags} - {*self.flags}
            and _plain(step.launcher).endswith(self.launcher)
            and all(n in given and _fits(unquoted(v), given[n]) for n, v in self.variables)
            and all(any(_fits(flag, own) for own in step.flags) for flag in self.flags)
            and all(any(_fits(name, own) for own in step.operands) for name in self.naming)
            and (self.operands is None or _same_operands(self.operands, step.operands))
            and not self.without & {*given, *step.flags}
        )


def remedies(content: Content, failed: Iterable[str]) -> list[Remedy]:
    """Any one of them counts. `failed` are the commands that went wrong before the lesson."""
    advised: list[str] = []
    warned = list(dict.fromkeys(failed))
    for text, is_advised in _mentions(content):
        (advised if is_advised else warned).append(_BLANK.sub(_ANY, text))
    wrong = [step for command in warned for step in purposeful(command)]
    commands = [text for text in advised if text[0] != "-" and not _SETTING.fullmatch(text)]
    right = [step for text in commands for step in steps(text) if step.role == "work"]
    found = [remedy for step in right if (remedy := _remedy(step, wrong))]
    goals = frozenset(step.goal for step in (*wrong, *right))
    for text in advised:
        if any(text in command for command in (*commands, *warned)):
            continue
        if setting := _SETTING.fullmatch(text):
            found.append(Remedy(frozenset(), variables=((setting[1], setting[2]),)))
        elif text[0] == "-" and goals:
            found.append(Remedy(goals, flags=(text.split()[0],)))
    # A remedy that only changes the operands is weak, so it counts only if there is no other.
    return list(dict.fromkeys([x for x in found if x.operands is None] or found))


def advised_code(content: Content) -> list[str]:
    """What it says to run, without what it only quotes or warns of."""
    return [text for text, is_advised in _mentions(content) if is_advised]


def follows(command: str, wanted: Iterable[Remedy]) -> bool:
    return any(remedy.is_run_by(step) for remedy in wanted for step in steps(command))


def _mentions(content: Content) -> Iterator[tuple[str, bool]]:
    """Each piece of code, and whether its clause advises it or only quotes or warns of it."""
    text, held = with_placeholders(f"{content.title}\n{content.body}")
    clause, end = "", 0
    for found in _MENTION.finditer(text):
        clause = _CLAUSE_END.split(clause + text[end : found.start()])[-1]
        end = found.end()
        code = held[int(found[2])].text if found[2] else found[1] or ""
        is_advised = not (_AGAINST.search(clause) or _AT_FAULT.match(text, end))
        for line in filter(None, map(str.strip, code.replace("\\\n", " ").splitlines())):
            yield line.removeprefix("$ "), is_advised


def _remedy(step: Step, wrong: list[Step]) -> Remedy | None:
    """None if the step is the failed command itself, which lessons often name."""
    remedy = Remedy(frozenset([step.goal]), _plain(step.launcher), step.variables)
    changes = [compare(other, step) for other in wrong if other.goal == step.goal]
    if not changes:
        # Which tests are run is only an example; which folder is removed is the point.
        naming = () if step.family == "test" or step.variables else tuple(step.operands)
        return remedy._replace(flags=tuple(step.flags), naming=naming)
    if any(not change.size - change.other_operands for change in changes):
        operands = tuple(step.operands)
        repeats = any(o.goal == step.goal and _same_operands(operands, o.operands) for o in wrong)
        return None if repeats else remedy._replace(operands=operands)
    return remedy._replace(
        flags=tuple(dict.fromkeys(flag for change in changes for flag in change.added_flags)),
        without=frozenset(x for c in changes for x in (*c.dropped_flags, *c.unset_variables)),
    )


def _plain(text: str) -> str:
    return text.replace("./", "")


def _fits(wanted: str, given: str) -> bool:
    wanted, given = (_plain(word).rstrip("/") for word in (wanted, given))
    return given.startswith(wanted.partition(_ANY)[0]) if _ANY in wanted else wanted == given


def _same_operands(wanted: tuple[str, ...], given: list[str]) -> bool:
    return len(wanted) == len(given) and all(map(_fits, wanted, given))
