import math
import sys

import pytest

from beacon_tui.lessons.retrieval import recall, semantic
from tests.cli.processes import ask
from tests.lessons.samples import BLOG, SHOP, approved, edited
from tests.mcp.calls import titles

TOPICS = ({"invoice", "bill"}, {"photo", "picture"}, {"weather"})


class Embedder:
    """One dimension for each topic, and one for everything else."""

    def __init__(self):
        self.seen = []

    def __call__(self, texts):
        self.seen += texts
        for text in texts:
            vector = [0.1, *(float(any(word in text.lower() for word in t)) for t in TOPICS)]
            yield [value / math.hypot(*vector) for value in vector]


async def test_meaning_widens_only_the_loose_search(workspace, review, agent, monkeypatch):
    monkeypatch.setattr(semantic, "load_model", lambda _: Embedder())
    workspace.settings.recall.semantic = True
    approved(review, "Round each invoice")
    approved(review, "Shrink each photo", body='Or it says "the upload quota is exhausted".')
    approved(review, "Number each invoice", BLOG)
    async with agent(SHOP.path) as client:
        assert await titles(client, q="a bill") == ["Round each invoice"]
        assert await titles(client, q="weather") == []
        assert (await ask(client, "get_memory_context", q="a bill"))["context"] == []
        found = await ask(client, "search_memory", q="$ bill\nError: the upload quota is exhausted")
        assert found["memories"][0]["title"] == "Shrink each photo"
        assert "notice" not in found


def test_a_text_is_embedded_once_and_the_cache_can_be_lost(workspace, review):
    entry, cache = approved(review, "Round each invoice"), workspace.places.data / "vectors.db"
    approved(review, "Shrink each photo")

    def embedded():
        meanings = semantic.Meanings(embed := Embedder(), workspace.places.data)
        [found] = recall.search(workspace.lessons, "bill", None, meanings=meanings)
        assert found.id == entry.id
        return len(embed.seen) - 1

    assert [embedded(), embedded()] == [2, 0]
    review.revise(entry, edited(entry, body="Half to even."))
    assert embedded() == 1
    cache.unlink()
    assert embedded() == 2
    cache.write_bytes(b"damaged" * 999)
    assert [embedded(), embedded()] == [2, 0]


@pytest.mark.parametrize("is_on", [True, False])
async def test_without_the_extra_words_still_find(workspace, review, agent, monkeypatch, is_on):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    workspace.settings.recall.semantic = is_on
    approved(review, "Round each invoice")
    async with agent(SHOP.path) as client:
        found = await ask(client, "search_memory", q="invoice")
    assert found["returned"] == 1
    assert ("beacon-tui[semantic]" in found.get("notice", "")) == is_on
