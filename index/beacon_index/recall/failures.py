"""Whether a lesson is about a failure.

It is if the output shows one of the lesson's errors, by the test in `text.symptoms`. A lesson
written by hand may only describe its error, so it is also scored by the phrases that it shares
with the output. The score depends on the two alone, so that a draft can be tried against the
past just as the hook would use it.
"""

from itertools import pairwise

from beacon_index.recall.cards import Card, Quote, RecallQuery, steady
from beacon_index.text.symptoms import shown_by, symptom
from beacon_index.text.words import weigh, words, worth

_MOST_FROM_A_QUOTE = 3.5
_MOST_FROM_THE_COMMAND = 1.0
_WHOLE_QUOTE = 0.8
_ENOUGH = 2.8
_MOST_UNQUOTED = 0.8
"""Without a quote, a score above this stays under 1: a project's errors all share words."""
_STRETCH = 4
_SAME_ERROR, _ANOTHER_ERROR, _ANOTHER_CAUSE = 1.5, 0.9, 0.5
"""A score of 1 is given unasked, and 0.7 to an agent that asks."""


def failure_score(card: Card, question: RecallQuery) -> float:
    """1 or more means that the lesson is about this failure."""
    likeness = _likeness(card, question)
    for shown in shown_by(card.errors, question.distinct_lines):
        # An error with any number of causes counts only for the command that the lesson is about.
        if shown.is_particular or any(x <= question.command_words for x in card.commands):
            # The lesson that was written about this error comes before one that only met it.
            is_its_subject = shown in map(symptom, card.quoted_errors)
            return max(likeness, _SAME_ERROR) + shown.is_particular / 2 + is_its_subject
    if likeness > _ANOTHER_CAUSE and _ends_otherwise(card, question):
        return _ANOTHER_CAUSE
    return min(likeness, _ANOTHER_ERROR) if card.was_learned else likeness


def _ends_otherwise(card: Card, question: RecallQuery) -> bool:
    """A line begins as the lesson's error does, but the root cause at its end is nowhere."""
    for error in card.errors:
        *opening, last = error.split(": ")
        cause, known = (
            set(words(symptom(error).template)) & set(words(last)),
            steady(" ".join(opening)),
        )
        if len(cause) > 1 and cause.isdisjoint(question.output_words - set(known)):
            stretches = _stretches(known)
            if any(stretches & _stretches(line) for line in question.complaints):
                return True
    return False


def _likeness(card: Card, question: RecallQuery) -> float:
    quoted, used = max(
        ((_strength(quote, question), quote.words) for quote in card.quotes), default=(0.0, [])
    )
    shared = set(card.all_words) - set(used if quoted else ())

    def weight(word: str) -> float:
        return worth(word) ** 2 * (1 if word in card.heading_words else 0.5)

    tools = sum(map(weight, shared & question.command_words))
    shared -= question.command_words
    said = sum(map(weight, shared & question.complaint_words))
    around = sum(map(weight, shared & question.output_words - question.complaint_words))
    context = min(tools, _MOST_FROM_THE_COMMAND) + min(0.3 * around, 0.6)
    named = 0.7 * min(len(card.names & question.names), 2)
    score = (quoted + named + 0.6 * said + _phrases(card, question, shared) + context) / _ENOUGH
    if score > _MOST_UNQUOTED and not (quoted or _repeats(card, question)):
        return _MOST_UNQUOTED + (1 - _MOST_UNQUOTED) * (1 - _MOST_UNQUOTED / score)
    return score


def _repeats(card: Card, question: RecallQuery) -> bool:
    """Whether the lesson has a stretch of the error, though not between quotation marks."""
    own = _stretches(card.all_words)
    return any(own & _stretches(line) for line in question.complaints)


def _stretches(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(_STRETCH)), strict=False))


def _strength(quote: Quote, question: RecallQuery) -> float:
    """The score for a line of output having the quote. A partial match scores far less."""
    wanted = set(quote.words)
    if quote.is_code and (len(wanted) == 1 or wanted <= question.command_words):
        return 0
    whole = weigh(quote.words)
    if weigh([word for word in quote.words if word in question.output_words]) < 0.6 * whole:
        return 0
    lines = question.complaints if quote.is_code else question.lines
    share = max((weigh(_in_order(quote.words, line)) / whole for line in lines), default=0)
    if share == 1:
        return min(whole + _WHOLE_QUOTE, _MOST_FROM_A_QUOTE)
    return min(whole, _MOST_FROM_A_QUOTE) * share**3 if share >= 0.6 else 0


def _in_order(wanted: list[str], line: list[str]) -> list[str]:
    found, position = [], 0
    for word in wanted:
        if word in line[position:]:
            position = line.index(word, position) + 1
            found.append(word)
    return found


def _phrases(card: Card, question: RecallQuery, shared: set[str]) -> float:
    """Neighbouring words that the lesson has in its own sentences, without quoting them."""
    theirs = {pair for line in question.complaints for pair in pairwise(line)}
    pairs = [pair for pair in theirs & set(pairwise(card.all_words)) if set(pair) <= shared]
    return min(sum(0.6 * worth(first) * worth(second) for first, second in pairs), 1.5)
