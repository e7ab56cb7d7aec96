"""The part of a session that a model is shown: failures and fixes first, within a limit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from beacon_index.model import Event, Evidence, Line, Trace, clip, one_line
from beacon_tui.analysis.shell.portable import Portable
from beacon_tui.lessons.review.queue import story
from beacon_tui.workspace import Workspace

_MOST_EVENTS = 80
_TEXT, _OUTPUT, _QUIET_OUTPUT = 1000, 700, 200
_TITLE = 200
_BOOKKEEPING = ("token_usage", "session", "other", "agent_reasoning")


class Excerpt(NamedTuple):
    """An event, redacted and cut."""

    number: int
    id: str
    type: str
    action: str
    outcome: str
    content: str
    result: str


Size = Callable[[Excerpt], int]


def of_session(workspace: Workspace, trace: Trace, budget: int, size: Size) -> list[Excerpt]:
    """In the session's order, under the numbers that the timeline shows."""
    history = workspace.history
    lines = history.lines(trace.id)
    numbers = {line.id: number for number, line in enumerate(lines, start=1)}
    failures = sorted(history.failures(trace.id, kinds=None), key=lambda f: -f.lesson_score)
    # A failure and its fix come before the steps between them, which may be many.
    stories = (
        [failure.event_id, failure.fix_event_id or "", *story(failure)]
        for failure in failures
        if failure.verdict != "harmless"
    )
    ranked = dict.fromkeys(_by_worth(lines, chain.from_iterable(stories)))
    wanted = [event_id for event_id in ranked if event_id in numbers][:_MOST_EVENTS]
    events = {event.id: event for event in history.events(trace.id, wanted)}
    clean = cleaner(workspace, trace.cwd, trace.project.path)
    found = (_excerpt(numbers[id_], events[id_], clean) for id_ in wanted if id_ in events)
    return _fitted(found, budget, size)


def of_evidence(
    workspace: Workspace, evidence: Sequence[Evidence], root: str, budget: int, size: Size
) -> list[Excerpt]:
    """Numbered from 1. A lesson that cites a whole session keeps its failures and its end."""
    numbered = list(enumerate((event for cited in evidence for event in cited.events), start=1))
    if len(numbered) > _MOST_EVENTS:
        numbered = [pair for pair in reversed(numbered) if pair[1].type not in _BOOKKEEPING]
        numbered.sort(key=lambda pair: pair[1].outcome != "failed")
    found = (
        _excerpt(number, event, cleaner(workspace, event.cwd, root))
        for number, event in numbered[:_MOST_EVENTS]
    )
    return _fitted(found, budget, size)


def cleaner(workspace: Workspace, *roots: str) -> Callable[[str], str]:
    """Redacts again, since the user may have added a pattern since the session was read."""
    portable = Portable(*roots)
    return lambda text: portable.text(workspace.redactor.text(text)).strip()


def title_of(workspace: Workspace, trace: Trace) -> str:
    return one_line(cleaner(workspace, trace.cwd)(trace.title), _TITLE)


def _by_worth(lines: Sequence[Line], stories: Iterable[str]) -> Iterator[str]:
    """Event ids, most useful first: task, last reply, failures, prompts, then the rest."""
    prompts = [line.id for line in lines if line.type == "user_message"]
    replies = [line.id for line in lines if line.type == "agent_message" and not line.agent]
    rest = [line.id for line in lines if line.type not in _BOOKKEEPING]
    yield from (*prompts[:1], *replies[-1:], *prompts[-1:])
    yield from stories
    yield from prompts[: _MOST_EVENTS // 4]
    yield from chain.from_iterable(zip_longest(reversed(rest), rest, fillvalue=""))


def _excerpt(number: int, event: Event, clean: Callable[[str], str]) -> Excerpt:
    went_wrong = event.outcome in ("failed", "denied")
    is_plain = event.outcome == "unknown" or event.type in ("user_message", "agent_message")
    outcome: str = "" if is_plain else event.outcome
    if event.exit_code:
        outcome = f"{outcome} (exit {event.exit_code})".strip()
    content = event.command or event.text or event.path or event.line().title
    shown = event.diff if event.is_edit and not went_wrong else event.output
    result = clean("\n".join(filter(None, [event.note, shown])))
    return Excerpt(
        number,
        event.id,
        event.type,
        one_line(clean(event.action), _TITLE),
        outcome,
        clip(clean(content), _TEXT),
        clip(result, _OUTPUT if went_wrong or event.is_edit else _QUIET_OUTPUT),
    )


def _fitted(ranked: Iterable[Excerpt], budget: int, size: Size) -> list[Excerpt]:
    kept = []
    for excerpt in ranked:
        if (needed := size(excerpt)) <= budget:
            budget -= needed
            kept.append(excerpt)
    return sorted(kept)
