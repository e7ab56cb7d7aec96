import json
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from beacon_index.model import UserError, now
from beacon_tui.demo import write_demo
from beacon_tui.ingest.discovery import opened_workspace
from beacon_tui.ingest.inspect import problems
from beacon_tui.sessions.export import SUFFIXES, render, save
from tests import records as r
from tests.ingest.helpers import configured, session

HOSTILE = [
    "<script>alert(1)</script><img src=x onerror=alert(1)>",
    '"><iframe src=x></pre></details></title>',
    "![](https://example.com/pixel) [click](javascript:alert(1)) <https://example.com>",
    "```\n<script>x</script>\n````\n# heading",
    "a | b\n--|--\n`x | <img src=x>` | y",
    "[ref]: https://example.com\n\n![ref]",
    "x\r<img src=x>\r\r# heading \x1b]0;title\x07 \u202e",
    "`<img src=x>",
    "\t<img src=x>",
    "$`$ <img src=x> `",
]
PLAIN_TAGS = set("h1 h2 h3 p ul li code pre strong em blockquote hr".split())


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile(home, workspace):
    for n, text in enumerate(HOSTILE):
        at = n * 10
        spoken = [{"type": "thinking", "thinking": text}, {"type": "text", "text": text}]
        r.append(
            r.claude_file(home),
            r.claude(at, "user", f"see {text}", gitBranch=text),
            r.claude(at + 1, "assistant", spoken),
            *r.claude_run(at + 2, f"make {text}", text, code=2),
            *r.claude_run(at + 3, "git commit -m x", f"[main abc123{n}] {text}"),
            r.claude_call(at + 4, f"w{n}", "Write", {"file_path": text, "content": text}),
            r.claude_result(at + 4.5, f"w{n}", text),
            r.claude_call(at + 5, f"t{n}", text, {text: text}),
        )
    r.ingest(workspace)
    return workspace


def test_transcript_text_stays_text_in_a_page(hostile):
    html = render(hostile, r.CLAUDE_TRACE, "html")
    page = Tags(html)
    assert not page.tags & {"script", "img", "iframe", "link"}
    assert {name for name, _ in page.attributes} <= set(
        "lang charset http-equiv content name id class title href open".split()
    )
    anchors = {f"#{value}" for name, value in page.attributes if name == "id"}
    assert {value for name, value in page.attributes if name == "href"} <= anchors
    assert HOSTILE[0] in page.text and not {"\x1b", "\u202e"} & set(html)


def test_transcript_text_stays_text_in_markdown(hostile):
    markdown = render(hostile, r.CLAUDE_TRACE, "markdown")
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    page = Tags(html)
    assert page.tags <= PLAIN_TAGS and html.count("<h1>") == 1
    assert HOSTILE[0] in page.text and not {"\x1b", "\u202e"} & set(markdown)


def test_an_export_holds_one_session_redacted_by_todays_patterns(home, places, workspace):
    secret = "TICKET-" + "9f" * 20
    session(home, "other", 100, "an unrelated plan")
    r.append(r.claude_file(home), r.claude(0, "user", f"use {secret}"))
    # Wherever a summary of the text is cut, one of these has the secret across the cut.
    for n in range(25):
        text = f"{'x' * 20 * n} {secret}"
        r.append(r.claude_file(home), *r.claude_run(n + 1, f"deploy {text}", f"error: {text}", 1))
    r.ingest(workspace)
    assert secret in render(workspace, r.CLAUDE_TRACE, "markdown")
    with configured(places, "[redact]\npatterns = ['TICKET-[0-9a-f]{40}']") as stricter:
        for form in SUFFIXES:
            exported = render(stricter, r.CLAUDE_TRACE, form)
            assert "deploy" in exported
            assert "TICKET-9f" not in exported and "unrelated" not in exported


def whole(history, trace_id):
    trace = history.trace(trace_id)
    local = {"origins", "sighting", "not_before"}
    return (
        (trace.title, trace.cwd, trace.branch, trace.parent_id, trace.usage, trace.models),
        [event.model_dump(exclude=local) for event in history.events(trace_id)],
        history.failures(trace_id, kinds=None),
    )


@pytest.mark.parametrize("corpus", ["demo", "recorded"])
def test_json_lines_are_read_back_whole(corpus, home, places, workspace, tmp_path):
    write_demo(home, now()) if corpus == "demo" else r.copy_recorded(home)
    ids = [trace.id for trace in r.ingest(workspace).traces()]
    paths = [save(workspace, id, "jsonl", tmp_path / f"{n}.jsonl") for n, id in enumerate(ids)]
    # One of them has been through a Windows editor.
    paths[0].write_bytes(b"\xef\xbb\xbf" + paths[0].read_bytes().replace(b"\n", b"\r\n\r\n"))
    with opened_workspace(places, paths) as opened:
        assert len(r.ingest(opened).traces()) == len(ids) > 3
        assert problems(opened.history).all == []
        for id in ids:
            assert whole(opened.history, id) == whole(workspace.history, id)


def test_a_damaged_line_of_an_export_is_counted_and_the_rest_read(home, places, workspace):
    trace = session(home, "s", 0, "one", "two", "three")
    r.ingest(workspace)
    lines = render(workspace, trace, "jsonl").splitlines()
    lines[2] = json.dumps({"trace": trace, "event": {"type": 7}})
    path = home / "shared.jsonl"
    path.write_text("\n".join(lines) + "\n")
    with opened_workspace(places, [path]) as opened:
        assert r.said(r.ingest(opened), trace) == ["one", "three"]
        assert len(problems(opened.history).all) == 1


def test_the_command_chooses_the_format_by_the_files_ending(home, cli):
    trace = session(home, "s", 0, "Tidy the till")
    assert cli("traces", "export", trace).out.startswith("# Tidy the till")
    assert cli("traces", "export", trace, "-o", "page.HTML").status == 0
    assert (home / "page.HTML").read_text().startswith("<!doctype html>")
    assert "not a format" in cli("traces", "export", trace, "--format", "pdf").err
    assert "Cannot write" in cli("traces", "export", trace, "-o", "no/such.md").err


def test_an_export_never_replaces_a_sessions_own_file(home, workspace):
    trace = session(home, "s", 0, "Tidy the till")
    r.ingest(workspace)
    before = r.claude_file(home, "s").read_bytes()
    with pytest.raises(UserError, match="where sessions or lessons are kept"):
        save(workspace, trace, "jsonl", r.claude_file(home, "s"))
    assert r.claude_file(home, "s").read_bytes() == before
