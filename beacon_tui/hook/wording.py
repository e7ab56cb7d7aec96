"""What the agent reads. It is put as facts, since a model may take orders for an injection."""

from beacon_adapters.harnesses.hooks import Trigger
from beacon_adapters.harnesses.injected import NOT_RUN, marked
from beacon_index.recall.quick import Served
from beacon_index.text.doubt import UNCONFIRMED
from beacon_index.text.hidden import without_hidden
from beacon_index.text.visible import visible

BUDGET = 3000
"""Characters in a reply, marks included. Under every harness's own cap."""
_LONGEST_TITLE = 160
_INTRODUCTIONS: dict[Trigger, str] = {
    "failure": "A lesson that the user approved after an earlier session matches this failure.",
    "task": "Lessons that the user approved after earlier sessions match this request.",
    "start": "The user approved these lessons, which apply to all work here or are often needed.",
    "call": (
        f"{NOT_RUN} A lesson that the user approved after earlier sessions is about "
        "calls like it. If the lesson does not apply, make the same call again and it will run."
    ),
}
_WITHOUT_A_CLAIM: dict[Trigger, str] = {
    "failure": "A lesson from an earlier session matches this failure.",
    "task": "Lessons from earlier sessions match this request.",
    "start": "These lessons from earlier sessions apply to all work here or are often needed.",
}


def context(trigger: Trigger, lessons: list[Served], others: int = 0) -> str:
    """Each lesson whole, best first, while there is room. The rest are named, never cut."""
    more = [f"Not shown: {others} more, listed by `beacon-tui memory list`."] if others else []

    is_doubted = any(lesson.unconfirmed for lesson in lessons)
    introduction = (_WITHOUT_A_CLAIM if is_doubted else _INTRODUCTIONS)[trigger]

    def block(entries: list[str]) -> str:
        return marked(without_hidden("\n\n".join([introduction, *entries, *more])))

    entries = [_named(lesson) for lesson in lessons]
    for place, lesson in enumerate(lessons):
        fuller = [*entries[:place], _whole(lesson), *entries[place + 1 :]]
        if len(block(fuller)) <= BUDGET:
            entries = fuller
    return block(entries)


def notice(trigger: Trigger, lessons: list[Served]) -> str:
    """What the user is shown. The start of a session passes without a word."""
    titles = visible("; ".join(without_hidden(one.title)[:_LONGEST_TITLE] for one in lessons))
    did = {"call": "stopped a call", "failure": "gave a lesson", "task": "gave a lesson"}
    return f"beacon-tui {did[trigger]}: {titles}" if trigger in did else ""


def _whole(lesson: Served) -> str:
    when = f"Applies: {lesson.applicability}" if lesson.applicability else ""
    lines = (f"Lesson {lesson.memory_id}: {lesson.title}", when, lesson.body.strip())
    return "\n".join(filter(None, (*lines, *lesson.moved, UNCONFIRMED * lesson.unconfirmed)))


def _named(lesson: Served) -> str:
    title = lesson.title[:_LONGEST_TITLE] + "…" * (len(lesson.title) > _LONGEST_TITLE)
    return (
        f"Lesson {lesson.memory_id}: {title}\nIts text does not fit here. The get_memory tool "
        f"and `beacon-tui memory show {lesson.memory_id}` have it whole."
    ) + f" {UNCONFIRMED}" * lesson.unconfirmed
