"""Reading foreign JSON, where any key may be missing or hold the wrong type."""

import json
import re
from typing import Any

from pydantic_core import from_json

from beacon_index.model import Usage

Json = dict[str, Any]
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_SURROGATES = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)


def parse_json(source: str) -> Any:
    """Half a surrogate pair, left where a harness cut its output, becomes U+FFFD."""
    whole = _SURROGATES.sub(lambda match: r"\ufffd" if match[1] else match[0], source)
    return from_json(whole, allow_inf_nan=False)


def dig(value: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def text(value: Any, *path: str) -> str:
    # `dig` written out, since this is called several times for every record.
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def mapping(value: Any, *path: str) -> Json:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def objects(value: Any, *path: str) -> list[Json]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def content_blocks(content: Any) -> list[Json]:
    """A message's content, which is either a list of typed blocks or one bare string."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)


def number(value: Any, *path: str) -> float | None:
    found = dig(value, *path)
    if found is None or isinstance(found, bool):
        return None
    try:
        parsed = float(found)
    except (TypeError, ValueError, OverflowError):
        return None
    return parsed if abs(parsed) < 1e14 else None


def integer(value: Any, *path: str) -> int | None:
    found = number(value, *path)
    return None if found is None else int(found)


def usage_in(record: Any, keys: str, cost: str = "") -> Usage:
    """`keys` names input, output, cache read, cache write and reasoning, in that order.

    The list may stop early, and `a.b` is the key `b` inside `a`.
    """
    counts = (integer(record, *key.split(".")) for key in keys.split())
    dollars = number(record, *cost.split(".")) if cost else None
    return Usage(**dict(zip(Usage.model_fields, counts, strict=False)), cost_usd=dollars)


def embedded(value: Any) -> Any:
    """JSON that was stored inside a string. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return parse_json(value)
        except ValueError:
            return value
    return value


def prose(content: Any, separator: str = "\n") -> str:
    """The text of a string, a content block, or a list of either."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return separator.join(filter(None, (prose(block, separator) for block in content)))
    if isinstance(content, dict):
        for key in ("text", "content", "parts"):
            if key in content:
                return prose(content[key], separator)
        if "image" in text(content, "type"):
            return "[image]"
    return json.dumps(content, ensure_ascii=False)
