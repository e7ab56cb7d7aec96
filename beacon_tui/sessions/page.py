"""A session as one HTML page, with no script and nothing to load."""

import html
from collections.abc import Iterable, Iterator
from importlib.resources import files

from markdown_it import MarkdownIt

from beacon_index.model import one_line
from beacon_index.text.visible import visible
from beacon_tui.sessions import outline
from beacon_tui.sessions.session import SharedSession

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_PROSE = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference", "entity"])
)
_DIFF_LINES = {"+": "added", "-": "removed", "@": "muted"}
_MOST_LISTED_OPEN = 12


def as_html(session: SharedSession) -> str:
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    steps = list(outline.steps(session))
    facts = (f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in outline.facts(session))
    prompts = (
        f'<li><a href="#e{step.number}">{_text(one_line(outline.words(step.event), 90))}</a></li>'
        for step in steps
        if step.event.type == "user_message"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(session.title)}</title>
<style>{style}</style>
</head>
<body>
<nav><a href="#top">Summary</a><ol>{"".join(prompts)}</ol></nav>
<main id="top">
<h1>{_text(session.title)}</h1>
<dl>{"".join(facts)}</dl>
{_lines(_summary(session))}
<h2>Transcript</h2>
{_lines(map(_step, steps))}
<footer>Exported by beacon-tui. {outline.LEFT_OUT}</footer>
</main>
</body>
</html>
"""


def _summary(session: SharedSession) -> Iterator[str]:
    numbers = {event.id: number for number, event in enumerate(session.events, 1)}

    def link(event_id: str | None, text: str) -> str:
        return f'<a href="#e{numbers.get(event_id or "", 0)}">{_text(text)}</a>'

    sections = {
        "Files changed": [
            _row(
                _cells("", _text(change.path), outline.size_of(change)),
                "".join(f'<p class="muted">{_text(note)}</p>' for note in change.notes)
                + (_block(outline.Block("diff", change.diff.rstrip())) if change.diff else ""),
            )
            for change in session.changes
        ],
        "Commits": [
            _row(_cells(commit.sha[:8], link(commit.event_id, commit.subject), commit.branch))
            for commit in session.commits
        ],
        "Failures": [
            _row(
                _cells("", link(f.event_id, one_line(f.command, 160)), outline.fate(f)),
                (_block(outline.Block("text", "\n".join(f.error_lines))) if f.error else "")
                + (f"<pre>✓ {link(f.fix_event_id, f.fix_command)}</pre>" if f.fix_command else ""),
            )
            for f in session.failures
        ],
    }
    for heading, rows in sections.items():
        if rows:
            state = " open" * (len(rows) <= _MOST_LISTED_OPEN)
            title = f'<h2>{heading} <span class="muted">{len(rows)}</span></h2>'
            yield f'<details class="part"{state}><summary>{title}</summary>{_lines(rows)}</details>'


def _step(step: outline.Step) -> str:
    event = step.event
    classes = f"{event.type} {event.outcome}{' sub' * bool(event.agent)}"
    marks = f' id="e{step.number}" title="event {step.number} {step.clock}"'
    if not step.is_spoken:
        is_open = event.outcome == "failed" or 0 < event.diff.count("\n") <= 30
        cells = _cells(step.label, _text(step.headline), step.result)
        return _row(cells, "".join(map(_block, step.blocks)), classes, marks + " open" * is_open)
    text = outline.words(event)
    # What a person typed is seldom Markdown, and its spacing matters.
    body = _text(text) if event.type == "user_message" else _PROSE.render(visible(text))
    prose = f'<div class="prose">{body}</div>'
    if event.type == "agent_reasoning":
        return _row(
            _cells("thought", _text(one_line(text, 160).strip("*")), ""), prose, classes, marks
        )
    who = f"Sub-agent {_text(event.agent)}" if event.agent else step.label
    header = f'<header>{who} <a href="#e{step.number}">{step.clock}</a></header>'
    return f'<article id="e{step.number}" class="{classes}">{header}{prose}</article>'


def _cells(label: str, headline_html: str, result: str) -> str:
    return (
        f'<span class="label">{_text(label)}</span><span class="headline">{headline_html}</span>'
        f'<span class="result">{_text(result)}</span>'
    )


def _row(cells: str, body: str = "", classes: str = "", attributes: str = "") -> str:
    if not body:
        return f'<div class="row {classes}"{attributes}><div class="line">{cells}</div></div>'
    summary = f'<summary class="line">{cells}</summary>'
    return f'<details class="row {classes}"{attributes}>{summary}{body}</details>'


def _block(block: outline.Block) -> str:
    if block.kind != "diff":
        return f"<pre>{_text(block.text)}</pre>"
    lines = block.text.split("\n")
    marked = (f'<span class="{_diff_class(line)}">{_text(line) or " "}</span>' for line in lines)
    return f'<pre class="diff">{"".join(marked)}</pre>'


def _diff_class(line: str) -> str:
    return "muted" if line.startswith(("--- ", "+++ ")) else _DIFF_LINES.get(line[:1], "")


def _text(text: str) -> str:
    return html.escape(visible(text))


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(parts)
