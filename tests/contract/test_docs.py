import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    pages, reached, broken = {*ROOT.glob("docs/*.md")}, set(), []
    for page in (ROOT / "README.md", *pages):
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = (page.parent / name).resolve() if name else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert (broken, pages - reached) == ([], set())


def test_the_manual_stays_short():
    generated = {"keys.md", "reference.md"}
    pages = [page for page in ROOT.glob("docs/*.md") if page.name not in generated]
    words = sum(len(page.read_text("utf-8").split()) for page in (ROOT / "README.md", *pages))
    assert len(pages) <= 14
    assert words <= 20_000
