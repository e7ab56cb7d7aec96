"""Takes out of a command or a message what belongs to one machine or one day."""

import re

from beacon_tui.analysis.shell.commands import Step

_HOME = re.compile(r"(?:/Users|/home|[A-Za-z]:[/\\]Users)[/\\][^/\\\s'\"`]+|/root\b")
_SCRATCH = re.compile(r"(?:/private)?/var/folders/[^\s:'\"`]+|(?:/private)?/tmp/[\w-]*[._]\w{6,}\b")
_ONE_OFF_ID = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\w*\d)[0-9a-f]{12,}\b"
)
# The end of a name that `mkdtemp` made: six letters or digits that spell no word.
_RANDOM_ENDING = re.compile(
    r"((?<![\w.])(?:tmp|temp)/[^\s'\"]*?[-_.])(?![a-z]{6}|[A-Z][a-z]{5})[A-Za-z0-9]{6}(?![\w.-])"
)
_IN_A_CACHE = re.compile(r"(~/(?:\.[\w-]+|Library/\w+)/[\w.-]+)/[^\s:'\"]+")
_IN_A_HOME = re.compile(r"~[/\\](?!\.|Library/)[^\s:'\"]*[/\\]([^/\\\s:'\"]+)")
_FREE_TEXT = {
    **dict.fromkeys(("-m", "-am", "--message"), '"<message>"'),
    **{f"--{name}": f'"<{name}>"' for name in ("title", "body")},
    **dict.fromkeys(("-run", "-k", "-t", "--grep"), "<tests>"),
}
_NAMED_FOR_THE_DAY = {"git checkout": "<branch>", "git switch": "<branch>", "git add": "<files>"}
_LONGEST_ARGUMENT = 70


class Portable:
    def __init__(self, *roots: str) -> None:
        """`roots` are the folders that a path is better given relative to."""
        folders = sorted({root for root in roots if len(root) > 3}, key=len, reverse=True)
        self._roots = [re.compile(re.escape(root) + r"(?:[/\\]|(?![\w.-]))") for root in folders]

    def text(self, text: str) -> str:
        for root in self._roots:
            text = root.sub(lambda match: "" if match[0].endswith(("/", "\\")) else ".", text)
        text = _RANDOM_ENDING.sub(r"\1*", _SCRATCH.sub("<temp>", _HOME.sub("~", text)))
        return _ONE_OFF_ID.sub("<id>", text)

    def error(self, line: str) -> str:
        """A path in somebody's home keeps its name; one in a cache keeps which cache it is."""
        line = re.sub(r"refs/heads/[\w./-]+", "refs/heads/<branch>", line).rstrip(" ━─")
        line = _IN_A_CACHE.sub(r"\1/…", self.text(line))
        return _IN_A_HOME.sub(r"…/\1", line)

    def name(self, step: Step) -> str:
        return self.text(
            step.launcher
            if len(step.launcher) <= 70 and "/tmp/" not in step.launcher
            else step.goal
        )

    def command(self, step: Step, like: Step | None = None) -> str:
        """With `like`, a test filter that only this step has is left out."""
        words: list[str] = []
        flag = ""
        for word in step.arguments[step.early :]:
            if (
                flag in _FREE_TEXT
                and not word.startswith("-")
                and (step.family == "test" or flag[1:] != "t")
            ):
                if like is None or flag in like.arguments or step.family != "test":
                    words.append(_FREE_TEXT[flag])
                else:
                    words.pop()
            elif step.goal in _NAMED_FOR_THE_DAY and not word.startswith("-"):
                words += [_NAMED_FOR_THE_DAY[step.goal]] * (
                    _NAMED_FOR_THE_DAY[step.goal] not in words
                )
            elif revision := re.match(r"--[\w-]*(?:rev|ref|branch|base|since)=", word):
                words.append(f"{revision[0]}<revision>")
            elif re.match(r"~[/\\][^.]|/tmp/|<temp>", self.text(word)):
                words.append("<path>")
            elif step.family == "install" and "@" in word[1:] and like and word in like.arguments:
                words.append("<package>")
            elif word.isdigit() and (step.program == "kill" or (step.program == "gh" and not flag)):
                words.append("<pid>" if step.program == "kill" else "<number>")
            else:
                word = self.text(word)
                words.append("…" if len(word) > _LONGEST_ARGUMENT or "\n" in word else word)
            flag = word if word.startswith("-") else ""
        variables = (self.text(f"{name}={value}") for name, value in step.variables)
        # Whatever stands before the subcommand belongs there.
        launcher, depth = self.name(step).split(), step.goal.count(" ")
        at = len(launcher) - depth
        launcher[at:at] = map(self.text, step.arguments[: step.early])
        return " ".join([*variables, *launcher, *words])
