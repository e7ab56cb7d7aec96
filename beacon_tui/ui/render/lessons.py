"""Lessons, their history, and the difference between two."""

import json
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from beacon_index.lessons import Revision
from beacon_index.model import Content
from beacon_tui.ui.render import text as draw

PAST_TENSE = {
    "create": "drafted",
    "approve": "approved",
    "edit": "edited",
    "reject": "rejected",
    "later": "put off",
    "retire": "retired",
    "supersede": "superseded",
    "undo": "undone",
}


def lesson(
    content: Content, project: str, *notes: RenderableType, advice_first: bool = False
) -> RenderableType:
    """`notes` follow the advice, which a small pane should have first."""
    facts = [content.kind.replace("_", " "), "personal" if content.personal else project]
    facts += [f"only {content.harness}"] if content.harness else []
    tags = " ".join(f"#{tag}" for tag in content.tags)
    title = (
        draw.flat(content.title, "heading") if content.title else Text("(no title yet)", "muted")
    )
    about = draw.flat(" · ".join(filter(None, [*facts, tags])), "muted")
    when = [draw.markdown(content.applicability), draw.BLANK] if content.applicability else []
    advice = [draw.markdown(content.body), *guards(content), *notes]
    if advice_first:
        return Group(title, *advice, draw.BLANK, *when, about)
    return Group(title, about, draw.BLANK, *when, *advice)


def guards(content: Content) -> list[RenderableType]:
    lines = content.guard.splitlines()
    return [draw.hanging(Text("stops", "muted"), draw.flat(line, "accent")) for line in lines]


def citations(content: Content) -> list[RenderableType]:
    return [draw.hanging(Text("cites", "muted"), draw.flat(x)) for x in content.citations or ()]


def as_served(document: dict[str, object]) -> RenderableType:
    """A search hit's fields, exactly as their text will reach an agent."""
    written = json.dumps(document, ensure_ascii=False)
    parts: list[RenderableType] = []
    for key, value in document.items():
        shown = ", ".join(value) if isinstance(value, list) else str(value)
        parts += [Text(key, "muted"), draw.plain(shown)]
    return Group(*parts, draw.BLANK, Text(f"{len(written.encode()):,} bytes as JSON", "muted"))


def difference(old: Content, new: Content) -> RenderableType:
    """Each field that differs, before and after, with the changed words marked."""
    parts: list[RenderableType] = []
    for (name, was), (_, now) in zip(_fields(old), _fields(new), strict=True):
        if was == now:
            continue
        before, after = draw.plain(was), draw.plain(now)
        draw.mark_changes(before, after, "removed", "added")
        parts += [
            Text(name, "muted"),
            draw.hanging(Text("-", "failed"), before),
            draw.hanging(Text("+", "ok"), after),
        ]
    return Group(*parts) if parts else Text("The text is the same.", "muted")


def history(revisions: Sequence[Revision], now: int) -> RenderableType:
    parts: list[RenderableType] = []
    for index, (decision, after) in reversed(list(enumerate(revisions))):
        # One decision both approves a lesson and supersedes the one that it replaces.
        what = "superseded" if after.superseded_by else PAST_TENSE[decision.action]
        when = f"{draw.day(decision.at, now)} {draw.clock(decision.at)}"
        reason = draw.plain(f" “{after.reason}”" if after.reason and what != "edited" else "")
        parts.append(
            Text.assemble((f"r{after.revision} ", "accent"), what, reason, (f"  {when}", "muted"))
        )
        before = revisions[index - 1].lesson if index else after
        if before.content != after.content:
            parts.append(draw.hanging(Text("  "), difference(before.content, after.content)))
    return Group(*parts)


def _fields(content: Content) -> list[tuple[str, str]]:
    return [
        ("Title", content.title),
        ("Kind", content.kind),
        ("Scope", "personal" if content.personal else "project"),
        ("When", content.applicability),
        ("Tags", ", ".join(content.tags)),
        ("Body", content.body),
        ("Guard", content.guard),
        ("Harness", content.harness),
        ("Cites", "\n".join(content.citations or ())),
    ]
