"""Lessons, their history, and the difference between two."""

import json
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from beacon_adapters.harnesses.names import label_of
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


def lesson(content: Content, project: str) -> RenderableType:
    parts = [("Advice", draw.markdown(content.body)), *reach(content, project)]
    return Group(title(content), draw.BLANK, draw.labelled(parts))


def title(content: Content) -> Text:
    return draw.flat(content.title, "heading") if content.title else Text("(no title yet)", "muted")


def reach(
    content: Content, project: str, *about_guard: RenderableType
) -> list[tuple[str, RenderableType]]:
    """What the lesson stops, when it is given, and to whom."""
    stops = [Text("stops ") + draw.flat(line, "accent") for line in content.guard.splitlines()]
    scope = ["all your projects" if content.personal else project]
    scope += [f"{label_of(content.harness)} only"] * bool(content.harness)
    about = " ".join([content.kind.replace("_", " "), *(f"#{tag}" for tag in content.tags)])
    parts: list[tuple[str, RenderableType]] = []
    if stops:
        parts.append(("Guard", Group(*stops, *about_guard)))
    if content.applicability:
        parts.append(("When", draw.markdown(content.applicability.removeprefix("when "))))
    whom = Text.assemble(draw.flat(", ".join(scope)), " ", draw.flat(f"· {about}", "muted"))
    return [*parts, ("For", whom)]


def citations(content: Content) -> list[RenderableType]:
    return [draw.labelled([("Cites", draw.flat(one))]) for one in content.citations or ()]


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
