"""A citation as it is typed: `bin/setup`, `app.py: RETRIES = 3`, `make test`, `npm run lint`."""

import posixpath
import re
from typing import Literal, NamedTuple

Kind = Literal["path", "line", "make", "just", "package", "python"]
RUNNERS: dict[str, Kind] = {
    "make": "make",
    "just": "just",
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package"),
    **dict.fromkeys(("uv", "poetry", "pdm", "hatch", "rye", "pixi", "poe"), "python"),
}
_HINT = "write a path, `PATH: quoted line`, `make TARGET` or `npm run SCRIPT`"


class Citation(NamedTuple):
    kind: Kind
    name: str
    """A path from the root of the checkout, or a target."""
    quote: str = ""


def parse(typed: str) -> Citation:
    """Raises a `ValueError` that names the cause and the remedy."""
    text = " ".join(typed.split())
    if text.startswith("`") and text.endswith("`"):
        text = text.strip("` ")
    runner, *rest = text.split(" ")
    if (kind := RUNNERS.get(runner.lower())) and rest:
        names = rest[1:] if rest[0] == "run" and rest[1:] else rest
        if len(names) > 1 or names[0].startswith("-"):
            raise ValueError(f"has more than the target's name; {_HINT}")
        return Citation(kind, names[0])
    path, _, quote = text.partition(": ")
    # A line number is dropped, since lines move.
    parts = path.removesuffix(":").split(":")
    while len(parts) > 1 and re.fullmatch(r"\d+(?:-\d+)?", parts[-1]):
        parts.pop()
    path = posixpath.normpath(":".join(parts).replace("\\", "/"))
    if path == "." or "\0" in text:
        raise ValueError(f"names nothing; {_HINT}")
    if path.startswith(("/", "~")) or path[1:3] == ":/" or path.split("/")[0] in ("..", ".git"):
        raise ValueError("is outside the working tree; give a path from the root of the checkout")
    return Citation("line" if quote else "path", path, quote)
