"""What a lesson's text must pass, whoever wrote it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from beacon_index.model import Content, Evidence, UserError
from beacon_index.model.text import MASK
from beacon_tui.analysis.drafts.titles import PLACEHOLDER
from beacon_tui.analysis.shell.guards import read_guards

if TYPE_CHECKING:
    from beacon_tui.redaction import Redactor

FIELDS = {"title", "kind", "applicability", "body", "tags"}
BODY_LIMIT = 20_000
MOST_CITATIONS = 20
_LINE_LIMIT = 500
_FILLER = re.compile(
    r"(?i)[\W_]*(?:(?:todo|tbd|fixme|xxx|placeholder|wip|n/a|redacted)[\W_]*)*|(?:todo|tbd):.*"
)
_STOCK_PHRASES = (PLACEHOLDER, "no lesson text was extracted", "Evaluation signals:")


def cleaned(content: Content, redactor: "Redactor") -> Content:
    """Trimmed, redacted and within the limits."""
    # Edits are not validated, and a hidden character could split a secret.
    content = Content.model_validate(dict(content))
    lines = (content.title, content.applicability, ", ".join(content.tags))
    if len(content.body) > BODY_LIMIT or max(map(len, lines)) > _LINE_LIMIT:
        raise UserError(
            f"A lesson's body holds {BODY_LIMIT:,} characters, and its other fields "
            f"{_LINE_LIMIT}; shorten it."
        )
    cited = [" ".join(line.split()) for one in content.citations or () for line in one.splitlines()]
    cited = list(dict.fromkeys(filter(None, cited)))
    if len(cited) > MOST_CITATIONS or any(len(one) > _LINE_LIMIT for one in cited):
        raise UserError(
            f"A lesson holds {MOST_CITATIONS} citations of {_LINE_LIMIT} characters each; "
            "keep those that it cannot do without."
        )
    redact = redactor.text
    tags = (redact(tag.strip()) for given in content.tags for tag in given.split(","))
    tidy = {
        "title": redact(" ".join(content.title.split())),
        "applicability": redact(" ".join(content.applicability.split())),
        "body": redact("\n".join(content.body.strip().splitlines())),
        "guard": _guards(redact(content.guard)),
        "tags": list(dict.fromkeys(filter(None, tags))),
        "citations": content.citations and [_without_secrets(one, redactor) for one in cited],
    }
    return content.model_copy(update=tidy)


def reworded(content: Content, words: Content) -> Content:
    """`content` in a model's words. When, where and to whom it is given stay as they were."""
    changed = content.model_copy(update=words.model_dump(include=FIELDS))
    if changed.is_rule != content.is_rule:
        changed.kind = content.kind
    if changed.always_applies != content.always_applies:
        changed.applicability, changed.tags = content.applicability, content.tags
    return changed


def redacted(content: Content, redactor: "Redactor") -> Content:
    """For drafts, which are kept as typed, however long or untidy."""
    return Content.model_validate(redactor.value(content.model_dump()))


def _guards(text: str) -> str:
    try:
        return "\n".join(map(str, read_guards(text)))
    except ValueError as error:
        raise UserError(str(error)) from None


def mask_notice(redactor: "Redactor", *written: object) -> str:
    """What to tell whoever wrote these texts or fields, if they are not stored as written."""
    if redactor.value(list(written)) == list(written):
        return ""
    return (
        f"Part of the text looked like a secret and is stored as {MASK}; "
        "write a variable such as $DB_PASSWORD in its place."
    )


def _without_secrets(citation: str, redactor: "Redactor") -> str:
    """A masked line would never be found again, so its file is cited in its place."""
    if redactor.text(citation) == citation:
        return citation
    return redactor.text(citation.partition(": ")[0])


def objection(content: Content) -> str:
    """Why cleaned text cannot be approved; empty if it can."""
    if not content.body:
        return "The lesson has no body; write what the next agent should do."
    if _FILLER.fullmatch(content.body) or any(p in content.body for p in _STOCK_PHRASES):
        return "The body still holds a placeholder; replace it with the lesson."
    return "" if content.title else "The lesson has no title; give it one."


def admitted(evidence: Sequence[Evidence], redactor: "Redactor") -> list[Evidence]:
    """Evidence from outside, redacted, with ids that name a harness as ours do."""
    copies = [
        Evidence.model_validate(redactor.value(one.model_dump(exclude_defaults=True)))
        for one in evidence
    ]
    for copy in copies:
        if ":" not in copy.trace_id:
            copy.trace_id = f"session:unknown:{copy.trace_id}"
    return copies
