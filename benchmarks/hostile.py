"""How the cost of reading hostile text grows with its length.

usage: python benchmarks/hostile.py [--size N] [READER…]

Each reader gets each shape at N and at 8N characters. The ratio of the CPU times is 8 for linear
work and 64 for quadratic. Shapes that take under 10 ms at 8N are too quick to have a ratio.
The status is 1 if a ratio is over 20.
"""

import argparse
import gc
import random
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from beacon_adapters.harnesses import jsonc, prompts
from beacon_index.checkout.citations import forms
from beacon_index.model import Content, Event, Project, Trace
from beacon_index.recall.cards import Card, RecallQuery
from beacon_index.recall.failures import failure_score
from beacon_index.recall.tasks import task_scores
from beacon_index.search import Matcher, syntax
from beacon_index.text import diffs
from beacon_index.text.symptoms import symptom
from beacon_tui.analysis.failures import corrections, errors, outputs
from beacon_tui.analysis.lenses import LENSES
from beacon_tui.analysis.lenses.shape import LensInput
from beacon_tui.analysis.shell import commands, writes
from beacon_tui.analysis.shell.guards import Call, read_guard
from beacon_tui.lessons.citations import mentions
from beacon_tui.redaction import Redactor

UNITS = [
    *"aA1 \n./-\"'`“([<$|",
    *("a ", "a.", "a/", ":1", "a=b ", "A=1;", "a|", "a&&", "$(", "${", "<<a ", '\\"', "/* "),
    *("<a>", "```a\n", "`a` ", "a.b ", "\x1b[", "token=", "password: 1", "://a:", "eyJ-", "curl "),
    *("error: ", "no, ", "make ", "sudo ", "git push ", "rm -r a ", "cd a;", "@@\n+a\n", "迁"),
    *("token ", "password a1 ", "<token>", "name: token ", "mysql -p", " -u ", "a:a1B@", "key=a1"),
]
LEADS = ("password=", "git checkout ", "cat ")
TOO_QUICK, TOO_STEEP = 0.01, 20
_ERROR = "error: a is not 1"
_REDACTOR = Redactor()
_TRACE = Trace(id="session:pi:1", harness="pi", project=Project(id="till"))


def shapes(size: int) -> dict[str, str]:
    """Each ends in a character that makes a match fail at the last moment."""
    found = {ascii(unit): unit * (size // len(unit)) for unit in UNITS}
    found |= {f"{lead!a} {unit!a}": lead + unit * size for lead in LEADS for unit in "a1."}
    for seed in range(2):
        junk = random.Random(seed).choices(UNITS if seed else "(){}[]<>$\"'`|&;\\ a\n", k=size)
        found[f"junk {seed}"] = "".join(junk)[:size]
    return {name: f"x{text}é~" if text.isspace() else f"{text}é~" for name, text in found.items()}


def recall(text: str) -> None:
    """As the lesson, and then as the question. Matching costs the product of the two."""
    for body, asked in ((text, _ERROR), (f"`{_ERROR}`", text)):
        card = Card("Run the tests", body=body)
        failure_score(card, RecallQuery(asked, "make test"))
        task_scores([card], RecallQuery(asked), lambda stem: 1.0)


def mentioned(text: str) -> None:
    for passage in mentions.passages(Content(body=text)):
        list(mentions.targets(passage.text)), list(mentions.paths(passage.text))


def lenses(text: str) -> None:
    ran = Event(id="1", type="command", command=text, output=text, outcome="ok")
    edited = Event(id="2", type="file", operation="modify", path=text, outcome="ok")
    edited.diff = f"--- a\n+++ a\n@@ -1 +1 @@\n{text}"
    for lens in LENSES.values():
        lens(LensInput(_TRACE, [ran, edited]))


def refusing(parse: Callable[[str], object]) -> Callable[[str], None]:
    def attempt(text: str) -> None:
        with suppress(ValueError):
            parse(text)

    return attempt


READERS: dict[str, Callable[[str], object]] = {
    "redaction": lambda text: _REDACTOR.value({text: text}),
    "signatures": lambda text: errors.signature(text, ""),
    "errors": lambda text: (errors.read_error(text), outputs.shows_failure("make | tail", text)),
    "symptoms": lambda text: [symptom(text[at : at + 400]) for at in range(0, len(text), 400)],
    "guards": lambda text: read_guard("cat -A *.go without x").stops(Call(f"cat -A {text}")),
    "corrections": corrections.judge_prompt,
    "recall": recall,
    "mentions": mentioned,
    "citations": refusing(forms.parse),
    "queries": lambda text: (syntax.parse(text), Matcher(["a"]).spans(text)),
    "prompts": prompts.typed_part,
    "diffs": lambda text: (diffs.mended(text, "a"), diffs.apply_patch(text)),
    "jsonc": refusing(jsonc.Document),
    "commands": commands.steps,
    "lenses": lenses,
}


def cost(reader: Callable[[str], object], text: str) -> float:
    commands.steps.cache_clear()
    symptom.cache_clear()
    writes.shell_writes.cache_clear()
    start = time.process_time()
    reader(text)
    return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--size", type=int, default=2500)
    parser.add_argument("readers", nargs="*", default=READERS)
    given = parser.parse_args()
    small, large = shapes(given.size), shapes(8 * given.size)
    print(f"{len(small)} shapes, at {given.size:,} and {8 * given.size:,} characters")
    gc.disable()
    status = 0
    for name in given.readers:
        reader, ratios, times = READERS[name], {}, {}
        reader("error: warm up")
        for shape in small:
            times[shape] = cost(reader, large[shape])
            if times[shape] >= TOO_QUICK:
                ratios[shape] = times[shape] / cost(reader, small[shape])
        steepest = f"{max(ratios.values()):.0f}" if ratios else "-"
        slowest = max(times, key=times.__getitem__)
        print(f"{name:12} ratio {steepest:>3}  slowest {times[slowest] * 1000:4.0f} ms, {slowest}")
        for shape, ratio in ratios.items():
            if ratio > TOO_STEEP:
                status = 1
                print(f"    {shape}: ratio {ratio:.0f}, {times[shape] * 1000:.0f} ms", flush=True)
        gc.collect()
    return status


if __name__ == "__main__":
    sys.exit(main())
