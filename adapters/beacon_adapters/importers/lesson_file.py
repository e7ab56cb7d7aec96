"""One shared lesson as Markdown with YAML front matter. Pure functions of the file's bytes."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import yaml

from beacon_adapters.importers.fields import (
    SIZE_LIMIT,
    content_from,
    decoded,
    lowered,
    phrases,
    whole,
    words,
)
from beacon_index.model import one_line
from beacon_index.model.lessons import Offer, Standing

_DEEPEST = 12
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"#[ \t]+(.+)")
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_STATUSES: dict[str, Standing] = {
    "": "approved",
    "approved": "approved",
    "active": "approved",
    "retired": "retired",
    "superseded": "superseded",
}
_OURS = "title kind applicability when tags citations guard harness status superseded_by".split()
# Every value stays text, so that `title: 3.10` and the tag `no` mean what they say.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def parse(data: bytes) -> Offer:
    """Raises a `ValueError` that names the cause and the remedy."""
    header, body = _split(data)
    fields = lowered(_loaded(header, _Loader))
    if not words(fields, "title") and (heading := _HEADING.match(body)):
        fields["title"], body = heading[1], body[heading.end() :]
    status = words(fields, "status").lower()
    if status not in _STATUSES:
        raise ValueError(f"“{one_line(status, 40)}” is not a status; use retired, or remove it")
    given = {**fields, "guard": _as_lines(fields.get("guard") or []), "body": body}
    content = content_from({"applicability": fields.get("when"), **given})
    content.citations = citations_from(fields)
    return Offer.model_validate(
        {
            "content": whole(content),
            "standing": _STATUSES[status],
            "superseded_by": words(fields, "superseded_by"),
            "errors": phrases(fields, "errors"),
            "evidence": fields.get("evidence") or [],
        }
    )


def citations_from(fields: Mapping[str, Any]) -> list[str] | None:
    """None where the key is absent."""
    if (given := fields.get("citations")) is None:
        return None
    items = _as_lines(given)
    lines = (line for one in phrases({"citations": items}, "citations") for line in one.split("\n"))
    return list(dict.fromkeys(filter(None, (" ".join(line.split()) for line in lines))))


def _as_lines(given: Any) -> list[Any]:
    """YAML reads an unquoted `- app.py: x = 1` as a mapping."""
    items = given if isinstance(given, list) else [given]
    return [": ".join(*one.items()) if _is_pair(one) else one for one in items]


def _is_pair(value: object) -> bool:
    return isinstance(value, dict) and [type(one) for one in value.values()] == [str]


def render(offer: Offer, over: bytes = b"") -> bytes:
    """`over` is the file being replaced. Its unknown keys and its line endings are kept."""
    content = offer.content
    fields: dict[str, Any] = {
        "title": content.title,
        "kind": content.kind,
        "applicability": content.applicability,
        "tags": content.tags,
        "citations": content.citations,
        "guard": content.guard.splitlines(),
        "harness": content.harness,
        "status": offer.standing != "approved" and offer.standing,
        "superseded_by": offer.superseded_by,
        "errors": offer.errors,
        "evidence": [one.model_dump(mode="json", exclude_defaults=True) for one in offer.evidence],
    }
    # An empty list of citations is kept: without the key, each reader works out their own.
    fields = {
        key: value for key, value in fields.items() if value or (key, value) == ("citations", [])
    }
    for key, value in _as_typed(_split(over)[0]).items():
        if str(key).lower() not in (*_OURS, *fields):
            fields[key] = value
    header = yaml.dump(
        fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
    text = f"---\n{header}---\n\n{content.body}\n"
    return (text.replace("\n", "\r\n") if b"\r\n" in over else text).encode()


def _as_typed(header: str) -> dict[str, Any]:
    """Numbers and dates keep their types, unless one is impossible, such as `2026-02-31`."""
    try:
        return _loaded(header, yaml.SafeLoader)
    except (ValueError, LookupError, AttributeError, TypeError):
        return _loaded(header, _Loader)


def _split(data: bytes) -> tuple[str, str]:
    if len(data) > SIZE_LIMIT:
        raise ValueError(f"it is over {SIZE_LIMIT // 1000} kB; shorten it")
    text = decoded(data)
    if marker := _CONFLICT.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise ValueError(
            f"line {line} is a merge-conflict marker; resolve the conflict, or indent an example"
        )
    text = text.strip()
    if found := _FRONT_MATTER.match(text):
        return found[1].replace("\N{NO-BREAK SPACE}", " "), text[found.end() :].strip()
    if text.startswith("---"):
        raise ValueError("its front matter has no end; close it with a line of ---")
    return "", text


def _loaded(header: str, loader: Any) -> dict[str, Any]:
    try:
        depth = 0
        for event in yaml.parse(header, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            # Either would let a small file take any amount of memory.
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                raise ValueError("its front matter has aliases or deep nesting; write it plainly")
        fields = yaml.load(header, loader) or {}
    except yaml.reader.ReaderError:
        raise ValueError("its front matter has a control character; remove it") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 2}" if mark else ""
        raise ValueError(
            f"its front matter is not YAML{place}; indent with spaces, "
            "and quote a value that holds a colon or starts with a symbol"
        ) from None
    if not isinstance(fields, dict):
        raise ValueError("its front matter has no keys; write lines such as `title: …`")
    return fields


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block, which reads well in a pull request."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        if any(odd in value for odd in "\x85\u2028\u2029"):
            style = '"'
        return super().represent_scalar(tag, value, style or ("|" if "\n" in value else None))

    def ignore_aliases(self, data: Any) -> bool:
        return True


# A key with no value stays so, since `null` would be read back as a word.
_Dumper.add_representer(
    type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "")
)
