"""Tell whether a prompt corrects the agent, and whether it would hold in future sessions.

The cues are English: a prompt in another language is not recognised.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from beacon_index.text import code, words
from beacon_tui.analysis.failures.text_rules import TextRule, any_of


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
    rf"{_CLAUSE}(?:use|run) .{{1,60}}(?:,|;| and) never \S",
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
    r"\b(?:line \d|let'?s (?:see|say))|\buse (?:that|this|it|the (?:first|second|other))\b",
)

BOILERPLATE = (
    TextRule(
        "call refused",
        r"The user (?:doesn['’]t want to (?:proceed|take this)|wants to clarify these"
        r"|(?:has )?(?:rejected|denied|declined|cancell?ed) (?:permission|th\w+ (?:tool|call|op)))",
        "The user doesn't want to proceed with this tool use.",
        "The user doesn't want to see a banner.",
    ),
    TextRule(
        "permission refused",
        r"Permission (?:to use|for this) .{0,200}\bdenied",
        "Permission to use Bash has been denied.",
        "Permission to use the logo came today.",
    ),
    TextRule(
        "advice to the model",
        r"(?:Note: )?The user['’]s next message|Pay close attention\W+if they",
        "Note: The user's next message may contain a correction.",
        "Pay close attention to the rounding.",
    ),
    TextRule(
        "interruption",
        r"\[Request interrupted[\w ]*\]",
        "[Request interrupted by user]",
        "[Request 4] is slow",
    ),
)
"""A harness's words to the model, which are stored as if the user had said them."""
# It runs to the end of its paragraph, or to where it quotes the user.
_BOILERPLATE = re.compile(
    rf"(?m)^[ \t]*(?:{any_of(BOILERPLATE).pattern})"
    r"(?:(?<=\])|(?s:.*?)(?:the user said:|following feedback:|\r?\n\r?\n(?! )|\Z))"
)
# A sentence made only of these words tells the agent nothing that it could do differently.
_EMPTY_WORDS = re.compile(
    r"wt[fh]|ffs|omg|ugh+|argh+|hm+|oh+|ah+|o+ps|no+|nope|nah|what|the|hell|heck|f\w{0,2}ck\w*|shit"
    r"|damn|dude|bro|man|come|on|seriously|really|are|you|kidding|me|stupid|serious|sorry|my|bad"
    r"|i|miss?typed|wait|stop|hold|please|ok(?:ay)?|continue|go|ahead|again"
)

_USE = r"(?:use|using|run|running|call|calling|prefer|stick (?:to|with)|switch to|go with)"
_TERM = r"(?:(?:the|a|an|plain|bare|raw) )?(?P<term>`[^`]+`|[\w@./+-]+(?: [\w@./+=-]+){0,3})"
PREFERENCES = (
    TextRule("use", rf"\b{_USE} (?:only )?(?={_TERM})", "always use uv", "it is of no use"),
    TextRule(
        "replacement",
        rf"\b(?:replace \S+ with|(?:switch|move) from \S+ to) (?={_TERM})",
        "switch from npm to pnpm",
        "switch it off",
    ),
    TextRule(
        "before its rival",
        r"(?:^|[,.:!] |\b(?:with|via|always) |(?=`))(?P<term>`[^`]+`|[\w./+-]+),?"
        r" (?:instead of|rather than) ",
        "pnpm instead of npm",
        "instead of npm",
    ),
)
BANS = (
    TextRule(
        "do not use",
        rf"\b(?:never|{_DONT}(?: ever)?|(?:must|should){_NOT}|stop|no more|avoid) {_USE}"
        rf" (?={_TERM})",
        "never run `git push -f`",
        "don't forget to run make",
    ),
    TextRule(
        "rival",
        rf"(?:\b(?:instead of|rather than)|(?:[,;—–-]|\band|\bbut) (?:never|not))(?: {_USE})?"
        rf" (?={_TERM})",
        "uv, never pip",
        "that is not pip",
    ),
    TextRule(
        "rival after use",
        rf"\b(?:{_USE} (?:`[^`]+`|\S+)\.? (?:not|never|over)|prefer (?:`[^`]+`|\S+) to)"
        rf" (?={_TERM})",
        "prefer rg over grep",
        "use it when it is over",
    ),
    TextRule(
        "replaced",
        r"\b(?:replace|(?:switch|move) from) (?P<term>\S+)(?= (?:with|to) )",
        "replace npm with pnpm",
        "replace the header",
    ),
    TextRule("avoid", rf"\bavoid (?={_TERM})", "avoid sudo", "it is hard to avoid"),
)
_ENDS_A_NAME = re.compile(
    r"(?i)in|on|at|to|for|from|with|without|of|by|as|and|or|but|not|never|over|instead|rather|if"
    r"|unless|when|whenever|while|before|after|until|except|because|since|so|here|again|anymore|ever"
    r"|directly|please|only|always|now|tool|command|is|it|its|this|that|these|those|them|one|any"
    r"|just|anything|we|you|i|my|your|our|use|run|do|-+"
)
_PROHIBITS = _cue(rf"\b(?:never|{_DONT}|(?:must|should){_NOT}|stop|no more|avoid)\b")
_CONDITION = re.compile(
    r"(?i) ?(?:without|unless|if|when|while|before|after|until|except|with|from|on|to|for|in) "
    r"(?!(?:this|the|our) (?:repo|project|codebase|machine)|now on|future|any)"
)


def judge_prompt(text: str, previous_reply: str = "", *, stopped: bool = False) -> Reaction:
    """Judge a human prompt that is not the session's first.

    `stopped`: the user had just interrupted the agent or denied a call.
    """
    text = own_words(text)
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
    telling = [place for place, sentence in enumerate(plain) if not _says_nothing(sentence)]
    best = max(telling or [0], key=lambda place: (scores[place], 0 if score else weights[place]))
    if len(text) > _HEAD:
        score *= 0.6  # The rules in a long brief or a paste are that task's.
    return Reaction(corrects, round(max(score, 0.1), 2), _rule(text, sentences, best))


def own_words(text: str) -> str:
    """The text without a harness's boilerplate; "" if only an outburst or an apology is left."""
    text = _BOILERPLATE.sub("", text).strip()
    return "" if _says_nothing(text) else text


def tool_choice(sentence: str) -> tuple[str, str]:
    """What the user says to use, and what not to. Either is "" if it is not said.

    A ban with a condition, such as "never run `git push` without asking", forbids nothing outright.
    """
    text = " ".join(sentence[:_RULE_LIMIT].replace("’", "'").split())
    if text.endswith("?"):
        return "", ""
    bans = list(_named_by(BANS, text))
    # In "do not use pip", pip follows "use" as well.
    banned = {name for name, _ in bans}
    preferred = next((name for name, _ in _named_by(PREFERENCES, text) if name not in banned), "")
    if not (preferred or _PROHIBITS.search(text)):
        return "", ""  # "42 digits, not 40" is no ban.
    for name, rest in bans:
        # Beside a replacement, "for" and "to" give the purpose of both.
        has_purpose = preferred and rest.startswith((" for ", " to "))
        if has_purpose or not _CONDITION.match(rest):
            return preferred, name
    return preferred, ""


def _named_by(rules: Sequence[TextRule], text: str) -> Iterator[tuple[str, str]]:
    """Each name that a rule finds, with the text after it."""
    for rule in rules:
        for found in re.finditer(rule.pattern, text, re.IGNORECASE):
            name = found["term"]
            if not name.startswith("`"):
                kept = takewhile(lambda word: not _ENDS_A_NAME.fullmatch(word), name.split())
                name = re.split(r"(?<=\w)\.(?: |$)", " ".join(kept))[0]
            if name and not _ENDS_A_NAME.fullmatch(name):
                yield name.strip("`"), text[found.start("term") + len(name) :]


def _says_nothing(text: str) -> bool:
    said = re.findall(r"\w+", text[:_RULE_LIMIT].lower())
    return all(map(_EMPTY_WORDS.fullmatch, said))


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
    """The sentence that carries the instruction, with those that run straight on."""
    rule = sentences[best]
    # "Don't use pip. From now on, use uv." is one instruction.
    leads_in = best > 0 and tool_choice(sentences[best - 1])[1]
    following = [one for one in sentences[best + 1 : best + 2] if not _says_nothing(one)]
    before = sentences[best - 1 : best] if leads_in else []
    for run in ([*before, rule, *following], [*before, rule], [rule, *following]):
        found = re.search(r"\s{1,2}".join(map(re.escape, run)), text[: _HEAD + _TAIL])
        if found and len(found[0]) <= _RULE_LIMIT:
            return found[0]
    return rule if len(rule) <= _RULE_LIMIT else rule[:_RULE_LIMIT].rsplit(" ", 1)[0]
