"""Colour themes, one TOML file each."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

DEFAULT = "beacon-dark"
_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")


class Colours(NamedTuple):
    """`screen` has Textual's base colours; `roles` has one for each kind of thing drawn."""

    name: str
    dark: bool
    screen: dict[str, str]
    roles: dict[str, str]


@cache
def bundled() -> Mapping[str, Colours]:
    themes = {}
    for file in sorted(files(__name__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            name = file.name.removesuffix(".toml")
            themes[name] = Colours(name, **tomllib.loads(file.read_text("utf-8")))
    return themes


def derived(name: str, written: Mapping[str, Any]) -> Colours:
    """A user's theme: some colours over a bundled base. A `ValueError` names the mistake."""
    given = {key.lower(): value for key, value in written.items()}
    dark = given.pop("dark", None)
    if not isinstance(dark, bool | None):
        raise ValueError("`dark` is wrong; write true or false, without quotes")
    usual = name if name in bundled() else "beacon-light" if dark is False else DEFAULT
    base = bundled().get(str(given.pop("base", usual)).strip().lower())
    if base is None:
        raise ValueError(f"`base` is not a bundled theme; use one of {', '.join(bundled())}")
    # No name is in both tables, so a colour is understood under either heading, or none.
    for heading in ("screen", "roles"):
        table = given.pop(heading, {})
        if not isinstance(table, dict):
            raise ValueError(f"`{heading}` is a section; give its colours under [{heading}]")
        given |= table
    screen, roles = dict(base.screen), dict(base.roles)
    for key, value in given.items():
        role = key.lower().replace("_", "-")
        if role not in screen | roles:
            raise ValueError(f"`{key}` is not part of a theme; {_remedy(role, screen | roles)}")
        colour = _HEX.fullmatch(value.strip().lower()) if isinstance(value, str) else None
        if colour is None:
            raise ValueError(f'`{key}` is not a colour; write it as "#rrggbb"')
        digits = colour[1] if len(colour[1]) == 6 else "".join(digit * 2 for digit in colour[1])
        (screen if role in screen else roles)[role] = f"#{digits}"
    return Colours(name, base.dark if dark is None else dark, screen, roles)


def _remedy(wrong: str, known: Iterable[str]) -> str:
    alike = difflib.get_close_matches(wrong, [*known, "base", "dark", "screen", "roles"], n=1)
    return f"write `{alike[0]}`" if alike else f"use one of {', '.join(known)}"
