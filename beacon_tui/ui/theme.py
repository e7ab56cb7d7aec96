"""A colour theme as Textual needs it, and as the styles that drawing code names."""

from functools import cache

from rich.style import Style
from rich.theme import Theme as RichTheme
from textual.theme import Theme

from beacon_themes import DEFAULT, Colours, bundled

THEMES = dict(bundled())
COLOURLESS = "no-colour"
# With NO_COLOR, weight and inversion say what colour would.
_WITHOUT_COLOUR = {
    "cursor": "reverse",
    "cursor.idle": "bold",
    "failed": "bold",
    "warning": "bold",
    "muted": "dim",
    "line": "dim",
    "match": "bold underline",
}


def install(colours: Colours) -> Theme:
    """The theme in Textual's form. From now on, `styles` knows it by its name."""
    THEMES[colours.name] = colours
    styles.cache_clear()
    screen, roles = colours.screen, colours.roles
    variables = {
        **roles,
        "footer-background": screen["surface"],
        "footer-key-foreground": screen["primary"],
        "footer-description-foreground": roles["muted"],
        "block-cursor-background": roles["cursor"],
        "block-cursor-foreground": screen["foreground"],
        "scrollbar": roles["line"],
        "scrollbar-background": screen["background"],
    }
    return Theme(colours.name, dark=colours.dark, variables=variables, **screen)  # type: ignore[arg-type]


@cache
def styles(theme: str) -> RichTheme:
    if theme == COLOURLESS:
        bare = {name: style.without_color for name, style in styles(DEFAULT).styles.items()}
        return RichTheme({**bare, **_WITHOUT_COLOUR})
    colours = THEMES.get(theme, THEMES[DEFAULT])
    screen, roles = colours.screen, colours.roles
    inks = {
        **{name: roles[name] for name in ("muted", "line", "user", "agent", "tool", "string")},
        "accent": screen["primary"],
        "ok": screen["success"],
        "failed": screen["error"],
        "warning": screen["warning"],
    }
    named = {name: Style(color=colour) for name, colour in inks.items()}
    heading = named["accent"] + Style(bold=True)
    return RichTheme(
        {
            **named,
            "heading": heading,
            "cursor": Style(bgcolor=roles["cursor"]),
            "cursor.idle": Style(bgcolor=roles["cursor-idle"]),
            "added": Style(bgcolor=roles["added-back"]),
            "removed": Style(bgcolor=roles["removed-back"]),
            "word.added": named["ok"]
            + Style(bgcolor=roles["added-back"], bold=True, underline=True),
            "word.removed": Style(bold=True, underline=True),
            "match": heading + Style(underline=True),
            "rule.line": named["line"],
            "markdown.code": named["tool"],
            "markdown.block_quote": named["muted"],
            "markdown.hr": named["line"],
            "markdown.table.border": named["line"],
            "markdown.table.header": heading,
            **{f"markdown.{name}": named["user"] for name in ("link", "link_url")},
            **{f"markdown.item.{name}": named["accent"] for name in ("bullet", "number")},
            **{f"markdown.h{level}": heading for level in range(1, 7)},
        }
    )
