"""Colour themes, one TOML file each."""

import tomllib
from importlib.resources import files
from typing import NamedTuple


class Colours(NamedTuple):
    """`screen` has Textual's base colours; `roles` has one for each kind of thing drawn."""

    name: str
    dark: bool
    screen: dict[str, str]
    roles: dict[str, str]


def bundled() -> dict[str, Colours]:
    themes = {}
    for file in sorted(files(__name__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            name = file.name.removesuffix(".toml")
            themes[name] = Colours(name, **tomllib.loads(file.read_text("utf-8")))
    return themes
