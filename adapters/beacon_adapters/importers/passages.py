"""Splits free-form Markdown into passages, each of which can become a lesson."""

import re
from textwrap import dedent
from typing import NamedTuple

from markdown_it import MarkdownIt

from beacon_index.model import Content, one_line
from beacon_index.model.lessons import Kind
from beacon_index.text.words import sentences

_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_COMMENT = re.compile(r"(?s) *<!--.*?-->")
_TRIGGER = re.compile(r"(?i)<!-- *trigger: *(.+?) *-->")
_PARAGRAPH_END = re.compile(r":?\n\s*(?=\n|```|[-*] )")
_OCCASION = re.compile(r"(?i)(?:when|before|after)\b[^,\n]{5,120}?(?=,| ->)")
_TITLE = 80


class Passage(NamedTuple):
    text: str
    heading: str = ""
    title: str = ""
    when: str = ""


def passages(text: str) -> list[Passage]:
    """One for each paragraph or top-level list item, with any code or list that it introduces."""
    lines, tokens = text.split("\n"), _MARKDOWN.parse(text)
    found: list[Passage] = []
    heading, may_join, in_announced_list = "", False, False
    for index, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if not token.map or (token.level and not is_item) or token.type == "hr":
            continue
        block = "\n".join(lines[token.map[0] : token.map[1]]).rstrip()
        is_announced = may_join and found[-1].text.rstrip("*").endswith(":")
        if token.type == "heading_open":
            heading, may_join = tokens[index + 1].content, False
        elif token.type.endswith("list_open"):
            if in_announced_list := is_announced:
                found[-1] = found[-1]._replace(text=f"{found[-1].text}\n{block}")
        elif is_item and in_announced_list:
            continue
        elif may_join and not is_item and (is_announced or token.type in ("fence", "code_block")):
            found[-1] = found[-1]._replace(text=f"{found[-1].text}\n{block}")
        else:
            if is_item and (bullet := _BULLET.match(block)):
                block = dedent(" " * bullet.end() + block[bullet.end() :])
            trigger = _TRIGGER.search(block)
            if said := _COMMENT.sub("", block).strip():
                when = f"when it concerns {trigger[1]}" if trigger else ""
                found.append(Passage(said, heading, when=when))
                may_join = True
    return found


def content_of(passage: Passage, kind: Kind, personal: bool = False) -> Content:
    """A passage with no title gets its first sentence as one."""
    paragraph = " ".join(_PARAGRAPH_END.split(passage.text[:1000])[0].split())
    opening = "".join(sentences(paragraph)[:1]).replace("**", "")
    occasion = _OCCASION.match(opening)
    title = one_line((passage.title or opening).rstrip(".:"), _TITLE)
    return Content(
        title=title,
        kind=kind,
        applicability=passage.when or (occasion[0] if occasion else ""),
        body=passage.text,
        personal=personal,
    )
