"""Search hits, with what matched marked."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from beacon_index.model import Event
from beacon_index.search import Matcher
from beacon_index.text.searchable import searchable
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.events import event_in_full

# A preview is drawn at every keystroke, so a long event shows only the part that matched.
_WHOLE_UP_TO = 700
_LINES_BEFORE = 3
_MOST_BEFORE = 300
_LINES_SHOWN = 60
_MOST_SHOWN = 3000


def marked(text: Text, matcher: Matcher) -> Text:
    for start, end in matcher.spans(text.plain):
        text.stylize("match", start, end)
    return text


def around_match(event: Event, matcher: Matcher, root: str) -> RenderableType:
    text = searchable(event)
    if len(text) <= _WHOLE_UP_TO:
        return _Marked(event_in_full(event, _LINES_SHOWN, root), matcher)
    at = matcher.best(text)
    before = "\n".join(text[max(at - _MOST_BEFORE, 0) : at].split("\n")[-_LINES_BEFORE - 1 :])
    start = at - len(before)
    shown = "\n".join(text[start : start + _MOST_SHOWN].split("\n")[:_LINES_SHOWN])
    parts = [marked(draw.plain(shown), matcher)]
    if start:
        title = draw.row(draw.flat(draw.relative(event.line().title, root), "bold"))
        parts = [title, Text("…", "muted"), *parts]
    if start + len(shown) < len(text):
        parts.append(Text("… open the event for the rest", "muted"))
    return Group(*parts)


@dataclass
class _Marked:
    renderable: RenderableType
    matcher: Matcher

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in console.render_lines(self.renderable, options):
            text = Text.assemble(*((part.text, part.style or "") for part in line), no_wrap=True)
            yield marked(text, self.matcher)
