"""Editing a lesson in the user's own editor, as a few header lines and a body."""

import os
import re

from beacon_index.model import KINDS, Content, UserError
from beacon_tui.ui.external_programs import run_on_text

_HEADER = re.compile(r"(?i)\s*(title|kind|when|tags)\s*:(.*)")


def edit(content: Content) -> tuple[Content, str]:
    """The edited lesson, and a remark if some of the header could not be used."""
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not command:
        raise UserError("Neither $VISUAL nor $EDITOR is set; set one and start again.")
    saved = run_on_text(command, "lesson.md", as_text(content), "the draft is as it was")
    try:
        return from_text(saved.decode("utf-8-sig"), content)
    except UnicodeDecodeError as error:
        raise UserError("The file was not saved as UTF-8; the draft is as it was.") from error


def as_text(content: Content) -> str:
    return (
        f"Title: {content.title}\nKind: {content.kind}\nWhen: {content.applicability}\n"
        f"Tags: {', '.join(content.tags)}\n\n{content.body}\n"
    )


def from_text(text: str, before: Content) -> tuple[Content, str]:
    """A header that is left out keeps its value."""
    lines, headers = text.splitlines(), dict[str, str]()
    while lines:
        header = _HEADER.fullmatch(lines[0])
        if header and header[1].lower() not in headers:
            headers[header[1].lower()] = header[2].strip()
        elif lines[0].strip():
            break
        del lines[0]
    kind = re.sub("[ -]", "_", headers.get("kind", before.kind).lower())
    tags = headers.get("tags", ",".join(before.tags)).split(",")
    edited = {
        "title": headers.get("title", before.title),
        "kind": kind if kind in KINDS else before.kind,
        "applicability": headers.get("when", before.applicability),
        "tags": [tag.strip() for tag in tags if tag.strip()],
        "body": "\n".join(lines).rstrip(),
    }
    remark = "" if kind in KINDS else f"“{kind}” is not a kind, so it is still {before.kind}."
    return before.model_copy(update=edited), remark
