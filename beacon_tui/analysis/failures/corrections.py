"""Tell whether a prompt corrects the agent, and whether it would hold in future sessions.

The cues are English: a prompt in another language is not recognised.
"""

import re
from typing import NamedTuple

from beacon_index.text import code, words


class Reaction(NamedTuple):
    is_correction: bool
    lesson_score: float
    rule: str


# People write before or after what they paste, so the middle of a long prompt is not theirs.
_HEAD, _TAIL = 1500, 500
_RULE_LIMIT = 400
_PASTE_LENGTH = 600
_OPENING = 2  # sentences
_ENOUGH = 2  # points of evidence: a plain objection gives two, a hint one


def _cue(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_FILLER = r"(?:(?:ok(?:ay)?|ah+|oh+|uh+|um+|hm+|well|yeah|yes|but|and|also|so|please|just)\W+){0,3}"
_CLAUSE = rf"(?:^\W{{0,4}}|[,;:—–] ?| - ){_FILLER}"
_DONT = r"(?:don'?t|do not)"
_NOT = r"(?:n'?t| not)"
_ACTION = (
    r"(?:use|run|write|put|keep|add|make|call|prefer|commit|push|edit|touch|change|check|ask|test"
    r"|create|import|delete|remove|update|follow|include|modify|read|install|merge|mock|hardcode)"
)

_REFUSES = _cue(
    rf"^{_FILLER}(?:no+|nope|nah?|wrong|incorrect)\b"
    r"(?! (?:problem|worries|rush|idea|thanks|more|errors?|issues?|changes?|further|other)\b)"
    r"(?!\W+(?:that'?s|it'?s) (?:fine|ok|all|good))",
    rf"^{_FILLER}(?:stop|wait|hold on|hang on)(?:[,.!]|$| \w+ing\b| no\b)",
)
_CALLS_IT_WRONG = _cue(
    rf"\b(?:that|this)(?:'?s| is| was){_NOT} (?:what|how|the|right|correct|true|it|good|needed)\b",
    r"\b(?:is|are|was|'s|looks?|seems?) (?:\w+ )?(?:wrong|incorrect|overkill"
    r"|unnecessary|backwards)\b"
    r"(?! with)",
    r"\bnot (?:quite|correct|right|what (?:i|we)|like that)\b(?! now| sure)|\bthe wrong \w",
    rf"\b(?:we|you) (?:{_DONT} (?:need|want)|should{_NOT})\b|\bi'd rather\b",
    rf"\bmakes no sense|\bdoes{_NOT} make (?:any )?sense|\bi {_DONT} (?:like|want|agree)\b",
)
_BLAMES = _cue(
    r"\byou(?:'ve| have)? (?:just |also |still |completely )?(?:forgot|missed|broke|ignored|skipped"
    r"|misunderstood|misread|messed|overwrote|made (?:\w+ )?up|keep \w+ing|never)",
    rf"\byou(?: did| have| should| were| are|'re){_NOT}\b|\byou (?:should have|were supposed)\b",
    rf"\bwhy (?:did|are|do|would|have)(?:n'?t)? you\b|\bwho (?:told|asked) you\b"
    rf"|\bi did{_NOT} (?:ask|say|mean)",
    r"\bi (?:already |just )?(?:said|told you|meant|asked (?:you|for))\b|^i mean\b",
)
_TAKES_BACK = _cue(
    rf"(?:{_CLAUSE}|\b(?:can you|let'?s) )(?:revert|undo|roll back)\b",
    r"\b(?:put|change|switch) (?:it|that|them|this) back\b",
)
_FORBIDS = _cue(
    rf"{_CLAUSE}(?:{_DONT} (?!worry|forget|know|think|see|have|mind|care|hesitate)\w"
    rf"|never {_ACTION}\b|let'?s not\b|no need\b)"
)
_REPLACES = _cue(
    r"\binstead\b|\brather than\b",
    r", not (?!sure|yet|only|that|really|every|all\b|a big)\S",
)
_STILL_BROKEN = _cue(
    r"\bstill (?:\w+ ){0,2}(?:not|no|fail\w*|broken|wrong|missing|errors?|crash\w*"
    r"|\w+n't|the same)\b",
    r"\bstill (?:see|seeing|get|getting|shows?|happens|happening)\b",
    rf"\b(?:that|this|it|fix) (?:did|does){_NOT} (?:work|help|fix)|\bsame (?:error"
    r"|issue|problem)\b",
    r"\b(?:that|this|it|something|changes?) broke\b|\bnow (?:it|the \w+) (?:fails"
    r"|crashes|is broken)",
    rf"^{_FILLER}(?:(?:it|that|this)(?:'?s| is)? )?(?:not working|does{_NOT} work|did{_NOT} work)",
    r"^still\b|\b(?:it'?s|is|are) still (?:there|\w+ing)\b|\bnothing (?:has )?changed\b",
    r"\bwork(?:ed|ing) before\b|\bshould(?:n'?t| not| never) (?:have )?happen",
)
_EXASPERATED = _cue(
    r"\bwt[fh]\b|\bwhat the (?:hell|fuck)|\bare you (?:\w+ )?(?:stupid|kidding|serious)|\bffs\b"
)
# Each of these says by itself that the agent went wrong.
_OBJECTIONS = (_CALLS_IT_WRONG, _BLAMES, _TAKES_BACK, _STILL_BROKEN, _EXASPERATED)

# These also occur in ordinary requests: it takes two, or one after stopping the agent.
_HINTS = (
    _cue(rf"^{_FILLER}(?:actually|sorry|wait|but)\b"),
    _cue(
        r"\bwhy\b.{0,30}(?:\bnot|n't)\b|\b(?:should|could|ca|would)n'?t (?:we|it|you|this|that)\b"
    ),
    _cue(r"\b(?:should|must|supposed to|has to)\b(?! (?:i|we)\b)"),
    _cue(rf"\bare you sure\b|\bi thought\b|\bi {_DONT} (?:see|think)\b|\byou need to\b"),
    _cue(r"\btoo (?!many|long ago)\w|\bover-?(?:engineer|complicat)"),
    _cue(r"\b(?:the (?:real |actual )?(?:issue|problem) is|change (?:of|in) plans?)\b"),
    _cue(rf"\b(?:is|are|does|did){_NOT}\b|'s not\b|, but\b|\bbut the\b"),
    _cue(rf"^{_FILLER}(?:use|just|only|try)\b"),
    _cue(
        r"\byou (?:did|added|removed|changed|used|wrote|deleted|made|left)\b"
        r"|\byour (?:change|fix|code)"
    ),
)
_APPROVES = _cue(
    r"^\W*(?:ok(?:ay)?\W*)?(?:$|(?:y(?:es|ep|eah)?|sure|great|perfect|nice|thanks|good"
    r"|lgtm|looks good"
    r"|continue|go (?:on|ahead)|proceed|resume|carry on|keep going|try again)\b)"
)
_REVIEW = _cue(r"\b(?:review(?:ers?)?|feedback|findings?|concerns|comments|issues)\b")
_REQUEST = _cue(r"^(?:please )?review (?:the|this|my|all)\b|\b(?:you|please|to|a) review\b")
_FINDING = _cue(r"\w\.\w{1,5}(?::| around lines? | \(line )\d|^\s{0,8}(?:\d\.|\d+-\d+:) ")
_PASTED_LINE = re.compile(
    r"\s{2}|\t|\s?(?:[>$❯➜+|#{}\[<@│]|//|\d+[:|]|\S+:\d+|\w*(?:Error|error|warning):)"
)

# What marks an instruction as meant for more than the task at hand.
_STANDING = _cue(
    r"\b(?:from now on|going forward|in (?:the )?future,|next time,|as a rule|for future sessions)",
    rf"(?:{_CLAUSE}|\b(?:you|we) (?:should |must )?|\bto )(?:always|never"
    rf"|{_DONT} ever) {_ACTION}\b",
    r"^remember(?::|,| that| to| we)|\b(?:every time|whenever) you\b|\bhow many times\b",
)
_CONVENTION = _cue(
    rf"(?<!can )(?<!do )(?<!if )(?<!should )(?<!could )\bwe (?:only |{_DONT} )?(?:use"
    r"|prefer|follow)\b",
    rf"\bwe {_DONT} (?!need|have|want|know|care|see|get)\w|\bi prefer\b",
    r"\b(?:this|our) (?:repo|project|codebase|team) (?:uses|requires|has no)\b",
    r"\bour (?:convention|style|policy|standard)|\b(?:convention|policy|rule) (?:here )?is\b",
)
_ROUTINE = _cue(r"\b(?:before (?:you )?(?:commit|push|merg|open)\w*|after (?:each|every)\b)")
_CHOOSES_TOOL = _cue(
    rf"(?:{_CLAUSE}(?:run|prefer)|\buse)\b.{{1,60}}\b(?:instead|rather than|not)\b",
    r"\binstead of\b.{1,60}\buse\b",
    rf"(?:\b{_DONT} use|\bstop using|\bavoid using)\b",
    rf"^no (?!need|problem|worries|{_DONT})\w+ \w+s(?:[!.,]|$)",  # "No default exports."
)
_GIVES_REASON = _cue(r"\b(?:because|since|otherwise|so that|must)\b| [—–] ")
_JUST_THIS_ONCE = _cue(
    r"\b(?:for now|this time|right now|yet|today|this (?:one|branch|pr|case|file|test|function))\b",
    r"\b(?:line \d|let'?s see)|\buse (?:that|this|it|the (?:first|second|other))\b",
)


def judge_prompt(text: str, previous_reply: str = "", *, stopped: bool = False) -> Reaction:
    """Judge a human prompt that is not the session's first.

    `stopped`: the user had just interrupted the agent or denied a call.
    """
    sentences = _own_sentences(text)
    if not sentences:
        return Reaction(False, 0.0, "")
    if _is_review(text):
        # Findings are about this change, and in someone else's words.
        return Reaction(True, 0.1, _rule(text, sentences, 0))
    plain = [sentence.replace("’", "'") for sentence in sentences]
    # "No" to a question that the agent asked is an answer.
    answers = not stopped and previous_reply[-200:].rstrip(" \n*_").endswith("?")
    weights = [_objection(sentence, place, answers) for place, sentence in enumerate(plain)]
    whole = " ".join(plain)
    hints = sum(1 for hint in _HINTS if hint.search(whole[:_PASTE_LENGTH]))
    approves = bool(_APPROVES.match(whole))
    evidence = max(weights) + (min(hints, 1) if approves else hints + stopped)
    corrects = evidence >= _ENOUGH

    scores = [_lasting(sentence, corrects) for sentence in plain]
    score = max(scores)
    if not score and not corrects:
        return Reaction(False, 0.0, "")
    best = scores.index(score) if score else weights.index(max(weights))
    if len(text) > _HEAD:
        score *= 0.6  # The rules in a long brief or a paste are that task's.
    return Reaction(corrects, round(max(score, 0.1), 2), _rule(text, sentences, best))


def _own_sentences(text: str) -> list[str]:
    if len(text) > _HEAD + _TAIL:
        parts = [text[:_HEAD], text[-_TAIL:].partition("\n")[2]]
    else:
        parts = [text]
    pieces = (piece for part in parts for piece in code.split_blocks(part.strip()))
    lines = (line for piece in pieces if piece.kind == "prose" for line in piece.text.splitlines())
    return words.sentences("\n".join(line for line in lines if not _PASTED_LINE.match(line)))


def _objection(sentence: str, place: int, answers: bool) -> int:
    if any(cue.search(sentence) for cue in _OBJECTIONS):
        return _ENOUGH
    if place == 0 and _REFUSES.search(sentence):
        return 1 if answers else _ENOUGH
    if _FORBIDS.search(sentence) or _REPLACES.search(sentence):
        # An objection comes first. Further down, these set the terms of a new task.
        return _ENOUGH if place < _OPENING else 1
    return 0


def _is_review(text: str) -> bool:
    """Pasted findings on the agent's work, as against a request for a review."""
    heading = text[:200].strip().partition("\n")[0][:80]
    if len(text) < _PASTE_LENGTH or not _REVIEW.search(heading) or _REQUEST.search(heading):
        return False
    return any(map(_FINDING.search, text[: _HEAD * 2].splitlines()))


def _lasting(sentence: str, corrects: bool) -> float:
    """How likely one sentence is to hold in future sessions."""
    if sentence.endswith("?") and not _STANDING.search(sentence):
        return 0.0
    if _STANDING.search(sentence):
        score = 0.8
    elif _CONVENTION.search(sentence):
        score = 0.65 if corrects else 0.4
    elif corrects and _CHOOSES_TOOL.search(sentence):
        score = 0.55
    elif _ROUTINE.search(sentence):
        score = 0.5 if corrects else 0.35
    else:
        return 0.0
    if _JUST_THIS_ONCE.search(sentence):
        return 0.2
    return score + (0.1 if _GIVES_REASON.search(sentence) else 0.0)


def _rule(text: str, sentences: list[str], best: int) -> str:
    """The sentence that carries the instruction, with the next if it runs straight on."""
    rule = sentences[best]
    if best + 1 < len(sentences):
        following = sentences[best + 1]
        pair = re.search(
            rf"{re.escape(rule)}\s{{1,2}}{re.escape(following)}", text[: _HEAD + _TAIL]
        )
        if pair and len(pair[0]) <= _RULE_LIMIT:
            return pair[0]
    return rule if len(rule) <= _RULE_LIMIT else rule[:_RULE_LIMIT].rsplit(" ", 1)[0]
