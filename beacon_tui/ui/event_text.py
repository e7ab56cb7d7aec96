"""An event as plain text, to search, copy or page through."""

import json
from collections.abc import Iterator

from beacon_index.model import Event


def whole_text(event: Event) -> str:
    parts = (
        event.text,
        f"$ {event.command}" if event.command else "",
        event.title if event.title not in (event.text, event.command) else "",
        *_leaves("", event.arguments),
        event.diff,
        event.output,
        event.note,
    )
    return "\n".join(part.strip("\n") for part in parts if part)


def subject(event: Event) -> tuple[str, str]:
    """What a person would copy of an event, and its name."""
    arguments = json.dumps(event.arguments, ensure_ascii=False) if event.arguments else ""
    parts = {"command": event.command, "path": event.path, "text": event.text}
    found = ((name, text) for name, text in {**parts, "arguments": arguments}.items() if text)
    return next(found, ("text", ""))


def result(event: Event) -> tuple[str, str]:
    return ("diff", event.diff) if event.diff else ("output", event.output)


def _leaves(name: str, value: object) -> Iterator[str]:
    """Unlike JSON, this leaves quotes and line breaks as they are."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{key}: ", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(name, inner)
    elif value is not None:
        yield f"{name}{value}"
