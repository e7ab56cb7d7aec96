"""A session as Markdown. Nothing in a transcript can add HTML, a link or an image to it."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from beacon_index.model import one_line
from beacon_index.text.code import backticks_for, code_span
from beacon_index.text.visible import visible
from beacon_tui.sessions import outline
from beacon_tui.sessions.session import SharedSession

_PARSER = MarkdownIt("commonmark")
_ACTIVE = frozenset({"html_block", "html_inline", "image", "link_open", "heading_open"})


def as_markdown(session: SharedSession) -> str:
    return "\n\n".join(_parts(session)) + "\n"


def _parts(session: SharedSession) -> Iterator[str]:
    yield "# " + re.sub(r"[\\`*_\[\]<>&#!~$|]", r"\\\g<0>", visible(session.title))
    yield "\n".join(f"- {name}: {as_code(value)}" for name, value in outline.facts(session))
    numbers = {event.id: number for number, event in enumerate(session.events, 1)}
    sections = {
        "Files changed": [f"{as_code(c.path)} {outline.size_of(c)}" for c in session.changes],
        "Commits": [
            f"{as_code(commit.sha) or '(hash not recorded)'} {as_code(commit.subject)} "
            f"(event {numbers[commit.event_id]})"
            for commit in session.commits
        ],
        "Failures": [
            f"{as_code(failure.command)}: {outline.fate(failure)}"
            + (f", {as_code(failure.fix_command or '')}" if failure.verdict == "corrected" else "")
            for failure in session.failures
        ],
    }
    for heading, items in sections.items():
        if items:
            yield f"## {heading}\n\n" + "\n".join(f"- {item}" for item in items)
    yield "## Transcript"
    for step in outline.steps(session):
        yield from _step(step)
    yield f"---\n\n{outline.LEFT_OUT}"


def _step(step: outline.Step) -> Iterator[str]:
    event = step.event
    agent = f"sub-agent {as_code(event.agent)}" if event.agent else ""
    when = " · ".join(filter(None, (agent, step.clock, f"event {step.number}")))
    if step.is_spoken:
        is_prompt = event.type == "user_message"
        yield f"### {step.label} · {when}" if is_prompt else f"**{step.label}** · {when}"
        yield _quoted(outline.words(event))
        return
    # An operation or a decision is whatever the source called it.
    label, result = (re.sub(r"[^\w ✓✗⊘+-]", "", text) for text in (step.label, step.result))
    yield " ".join(filter(None, (f"**{label}**", as_code(step.headline), result, "·", when)))
    yield from (_fenced(block.text, block.kind) for block in step.blocks)


def _quoted(text: str) -> str:
    """Prose keeps its lists and emphasis, unless it holds something that would act on the page."""
    quote = "\n".join(f"> {line}".rstrip() for line in visible(text).split("\n"))
    definitions: dict[str, object] = {}
    blocks = _PARSER.parse(quote, definitions)
    tokens = (token for block in blocks for token in (block, *(block.children or ())))
    # Where tables are understood, a `|` ends a code span and lets out what is in it.
    is_unclear = "|" in text and ("<" in text or "![" in text)
    is_active = any(token.type in _ACTIVE for token in tokens) or definitions.get("references")
    return _fenced(text, "text") if is_active or is_unclear else quote


def _fenced(text: str, language: str) -> str:
    fence = backticks_for(text).ljust(3, "`")
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def as_code(text: str) -> str:
    text = visible(one_line(text))
    return code_span(text) if text else ""
