"""A lesson's fields as people and other programs write them. Errors are `ValueError`s."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from beacon_index.model import KINDS, Content, one_line

SIZE_LIMIT = 256_000
"""The largest lesson file, in bytes."""
ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")
"""Ids end up in file names and markers, so one from outside is kept only if it is this plain."""


def decoded(data: bytes) -> str:
    """A file's text, without a BOM, carriage returns or spaces at the ends of lines."""
    try:
        lines = re.split(r"\r\n?|\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8; save it again as UTF-8") from None
    return "\n".join(line.rstrip() for line in lines)


def lowered(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items() if value is not None}


def words(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key) or ""
    if not isinstance(value, str):
        raise ValueError(f"`{key}` is not text; put it in quotes")
    return value.strip()


def phrases(fields: Mapping[str, Any], key: str) -> list[str]:
    value = fields.get(key) or []
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError(f'`{key}` is not a list of text; write it as ["a", "b"]')
    return items


def content_from(fields: Mapping[str, Any]) -> Content:
    """The lesson is never personal: an imported file must not reach the user's other projects."""
    named = re.sub(r"[\s-]+", "_", words(fields, "kind").lower()) or Content().kind
    kind = next((kind for kind in KINDS if kind == named), None)
    if kind is None:
        raise ValueError(f"“{one_line(named, 40)}” is not a kind; use one of {', '.join(KINDS)}")
    tags = (tag.strip() for given in phrases(fields, "tags") for tag in given.split(","))
    return Content(
        title=" ".join(words(fields, "title").split()),
        kind=kind,
        applicability=" ".join(words(fields, "applicability").split()),
        body="\n".join(words(fields, "body").splitlines()),
        tags=list(dict.fromkeys(filter(None, tags))),
        guard="\n".join(phrases(fields, "guard")).strip(),
        harness=words(fields, "harness").lower(),
    )


def whole(content: Content) -> Content:
    for name in ("title", "body"):
        if not getattr(content, name):
            raise ValueError(f"it has no {name}; give it one")
    return content


def explained(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"`{'.'.join(map(str, first['loc']))}` is wrong ({first['msg']}); correct it"
    return str(error).rstrip(".")
