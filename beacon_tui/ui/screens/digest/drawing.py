"""The digest's lines, their evidence, and a draft."""

from rich.console import Group
from rich.text import Text

from beacon_index.model import Content
from beacon_tui.sessions.digest.report import Row, Source, when
from beacon_tui.ui.render import live
from beacon_tui.ui.render import text as draw

_BARS = "[▁-█]+"


def row(line: Row, aside_width: int, width: int) -> Text:
    style = "muted" if line.is_part else ""
    left = Text.assemble(" ", line.mark, " ", "  " * line.is_part, draw.flat(line.text, style))
    if not (line.figure or line.aside):
        return left
    aside = Text(line.aside.ljust(aside_width), "muted")
    right = Text.assemble(" ", (line.figure, style), "  ", aside)
    right.highlight_regex(_BARS, "tool")
    return draw.spread(left, right, width)


def about(line: Row) -> Text:
    text = draw.plain(line.about)
    text.highlight_regex(_BARS, "tool")
    return text


def source(one: Source, width: int, height: int) -> list[Text]:
    text, figure = draw.flat(one.text), draw.flat(one.figure, "muted")
    at = Text(when(one.at).rjust(12) if one.at else "", "muted")
    if height == 1:
        return [draw.spread(Text.assemble(at, " ", text), figure, width)]
    where = live.source(one.trace) if one.trace else Text("not in the history", "muted")
    about = Text.assemble("   ", (at.plain.strip(), "muted"), " ", where)
    return [Text.assemble(" ", text), draw.spread(about, figure, width)]


def key_of(one: Source) -> str:
    return f"{one.trace.id if one.trace else one.at} {one.event_id} {one.text}"


def draft(content: Content, cautions: list[str]) -> Group:
    """All that approving it gives to agents."""
    parts = {
        "When": content.applicability.removeprefix("when "),
        "Stops": ", ".join(content.guard.splitlines()),
        "For": "all your projects" * content.personal,
    }
    labelled = (
        draw.hanging(Text(label.ljust(5), "muted"), draw.plain(text))
        for label, text in parts.items()
        if text
    )
    warned = (draw.flat(said, "warning") for said in cautions)
    return Group(draw.flat(content.title, "bold"), *warned, draw.markdown(content.body), *labelled)
