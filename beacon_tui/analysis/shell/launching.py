"""What a step runs besides its own program: another program, or code typed into the command."""

import re
from itertools import takewhile

from beacon_tui.analysis.shell.commands import Step, program_name, steps

_DEEPEST_WRAPPING = 3  # words, as in `wrapper run -- make`
_PLAIN_WORD = re.compile(r"[a-z][\w.-]*|--")
# Their operands are files or text, whatever programs those are named after.
_LAUNCH_NOTHING = frozenset({"rm", "cp", "mv", "mkdir", "rmdir", "touch", "ln", "chmod", "man"})
# Unlike `test`, `diff` or `find`, these are seldom a program's own subcommands.
_UNMISTAKABLE = frozenset({"cat", "grep", "rg", "sed", "awk", "head", "tail"})
_INTERPRETERS = frozenset({"python", "py", "node", "bun", "tsx", "ruby", "perl"})
_CODE_FOLLOWS = frozenset({"-c", "-e", "-p", "-pe", "-ne", "--eval", "-"})


def programs_of(step: Step) -> set[str]:
    """Every name that it may complain in: its own, its wrappers', and that of what it may wrap."""
    return {step.program, *map(program_name, step.wrappers), *_leading_words(step)}


def wrapped(step: Step) -> Step:
    """The well-known command behind a wrapper that we do not know, or else the step itself."""
    for at, word in enumerate(_leading_words(step), 1):
        if word == "--" or word.endswith("sh"):  # A shell's script has steps of its own.
            continue
        for inner in steps(" ".join(step.argv[at:]))[:1]:
            is_set_off = step.argv[at - 1] == "--" and inner.family
            if " " in inner.goal or inner.goal in _UNMISTAKABLE or is_set_off:
                return inner._replace(
                    variables=step.variables,
                    launcher=" ".join([*step.wrappers, *step.argv[:at], inner.launcher]),
                    directory=step.directory,
                    text=step.text,
                    typed=step.typed,
                    wrappers=(*step.wrappers, *step.argv[:at], *inner.wrappers),
                )
    return step


def is_inline_script(step: Step) -> bool:
    has_code = bool(step.typed.heredoc) or not _CODE_FOLLOWS.isdisjoint(step.arguments[:3])
    return step.program in _INTERPRETERS and has_code


def _leading_words(step: Step) -> list[str]:
    if step.role != "work" or " " in step.goal or step.program in _LAUNCH_NOTHING:
        return []
    return list(takewhile(_PLAIN_WORD.fullmatch, step.argv[1 : 1 + _DEEPEST_WRAPPING]))
