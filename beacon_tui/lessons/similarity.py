"""Which lessons say the same, and which give different fixes for one error."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain

from beacon_index.model import Content, Lesson, Project
from beacon_index.text.code import code_lines, quotations
from beacon_index.text.symptoms import reads_as_error, symptom
from beacon_index.text.words import words, worth
from beacon_tui.analysis.shell.guards import Call, read_guards
from beacon_tui.lessons.impact.advice import advised_code

_NEGATED = re.compile(
    r"(?i)\b(?:not|never|avoid|don['’]t|instead of|rather than)\s+"
    r"(?:(?:use|using|run|call|the|an?|to|with)\s+)*\W?(\w+)"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_NUMBER = re.compile(r"\b\d+(?:\.\d+)*\b")
_ALIKE, _ALIKE_WITH_ONE_FIX = 0.6, 0.4
# To keep the work linear, a lesson is compared only with a few that share its rarest words.
_RAREST, _REMEMBERED, _COMPARED = 10, 24, 4


def error_key(line: str) -> str:
    """Empty for an error as general as `Permission denied`, which has any number of causes."""
    seen = symptom(line)
    return " ".join(seen) if seen.is_particular else ""


class Profile:
    """The words, code and errors of a lesson, by which it is compared with others."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, content = lesson, lesson.content
        self.text = f"{content.title}\n{content.applicability}\n{content.body}"
        self.terms = _terms(self.text)
        code = code_lines(self.text)
        quoted = (*code, *quotations(self.text))
        errors = [*lesson.errors, *filter(reads_as_error, quoted)]
        self.code = {" ".join(line.split()) for line in code if line not in errors}
        self.errors = {key: line for line in errors if (key := error_key(line))}

    @classmethod
    def of_draft(cls, content: Content) -> "Profile":
        return cls(Lesson(id="", project=Project(id=""), content=content, proposed=content))

    @cached_property
    def subject(self) -> set[str]:
        return _terms(self.lesson.content.title, least=1)

    @cached_property
    def numbers(self) -> set[str]:
        return set(_NUMBER.findall(self.text))

    @cached_property
    def warned_of(self) -> set[str]:
        return _terms(" ".join(_NEGATED.findall(self.text)))

    def overlap(self, other: "Profile") -> float:
        """The share of their words that both have."""
        return len(self.terms & other.terms) / max(len(self.terms | other.terms), 1)

    def has_same_topic(self, other: "Profile") -> bool:
        """They are about one error or situation, whether or not they give the same advice."""
        if self._shares_error(other) or (self.subject and self.subject == other.subject):
            return True
        return self._is_worded_alike(other)

    def says_the_same(self, other: "Profile") -> bool:
        """The test for a duplicate."""
        is_same_case = self._shares_fix(other) and self._shares_error(other)
        return (is_same_case or self._is_worded_alike(other)) and not self._differs_in_fix(other)

    def disagrees_with(self, other: "Profile") -> bool:
        """Whether they give different fixes. The caller has checked that they share an error."""
        if self.code and other.code:
            return self._differs_in_fix(other)
        return not self.says_the_same(other)

    def contradicts(self, other: "Profile") -> bool:
        """It gives another fix for the same error, or one advises what the other guards against."""
        if self._shares_error(other) and self.disagrees_with(other):
            return True
        return self._is_stopped_by(other) or other._is_stopped_by(self)

    def _is_stopped_by(self, other: "Profile") -> bool:
        advised = advised_code(self.lesson.content)
        with suppress(ValueError):
            guards = read_guards(other.lesson.content.guard)
            if any(guard.stops(Call(command)) for guard in guards for command in advised):
                return True
        return self._forbids(other) and other._forbids(self)

    def _shares_error(self, other: "Profile") -> bool:
        return not self.errors.keys().isdisjoint(other.errors)

    def _shares_fix(self, other: "Profile") -> bool:
        return bool(self.code) and self.code == other.code

    def _is_worded_alike(self, other: "Profile") -> bool:
        if self.overlap(other) < (_ALIKE_WITH_ONE_FIX if self._shares_fix(other) else _ALIKE):
            return False
        # The same wording about two different services makes two lessons.
        return not (self.subject - other.terms and other.subject - self.terms)

    def _differs_in_fix(self, other: "Profile") -> bool:
        return (
            not (_covers(self.code, other.code) or _covers(other.code, self.code))
            or not (self.numbers <= other.numbers or other.numbers <= self.numbers)
            or self._forbids(other)
            or other._forbids(self)
        )

    def _forbids(self, other: "Profile") -> bool:
        return bool((self.warned_of - other.warned_of) & _terms(other.lesson.content.title))


def duplicates(profiles: Sequence[Profile]) -> Iterator[tuple[Profile, Profile]]:
    """Each pair in the order given."""
    counts = Counter(chain.from_iterable(profile.terms for profile in profiles))
    earlier: defaultdict[object, list[int]] = defaultdict(list)
    for index, profile in enumerate(profiles):
        shared = sorted((counts[term], term) for term in profile.terms if counts[term] > 1)
        clues = [*shared[:_RAREST], *profile.errors]
        met = Counter(chain.from_iterable(earlier[clue][-_REMEMBERED:] for clue in clues))
        for other, _ in met.most_common(_COMPARED):
            if profile.says_the_same(profiles[other]):
                yield profiles[other], profile
        for clue in clues:
            earlier[clue].append(index)


def disagreements(profiles: Iterable[Profile]) -> Iterator[tuple[Profile, Profile, str]]:
    """Pairs that give the same agent different fixes for one error, with that error's line."""
    earlier: defaultdict[tuple[str, str], list[Profile]] = defaultdict(list)
    for profile in sorted(profiles, key=lambda profile: not profile.lesson.content.personal):
        scope = "" if profile.lesson.content.personal else profile.lesson.project.id
        for key, line in profile.errors.items():
            for among in dict.fromkeys(("", scope)):
                for other in earlier[among, key][-_COMPARED:]:
                    if profile.disagrees_with(other):
                        yield other, profile, line
            earlier[scope, key].append(profile)


def _covers(whole: set[str], parts: set[str]) -> bool:
    return all(any(f" {part} " in f" {one} " for one in whole) for part in parts)


def _terms(text: str, least: float = 0.1) -> set[str]:
    weighed = map(_weighed, set(words(text)))
    return {stem for stem, weight in weighed if weight >= least}


@lru_cache(maxsize=50_000)
def _weighed(word: str) -> tuple[str, float]:
    return _ENDING.sub("", word), worth(word)
