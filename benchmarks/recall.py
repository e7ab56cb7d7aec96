"""usage: python benchmarks/recall.py SET... [--misses] [--semantic DIR]

Approves the lessons of each set (a folder with lessons.jsonl and queries.jsonl) in a scratch store,
and asks its queries as `get_memory_context`, `search_memory` and the prompt hook would.
--semantic adds `search_memory` with the embedding model, which is downloaded into DIR.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

from beacon_index.model import Content, Project
from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Strictness
from beacon_tui.lessons.retrieval import recall, semantic
from beacon_tui.lessons.retrieval.serving import Asker, Serving
from beacon_tui.lessons.review.queue import entry_for
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Places, Workspace

PROJECT = Project(id="example", path="/example")


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def approve_all(workspace, lessons):
    review, names = Review(workspace), {}
    for lesson in lessons:
        candidate = review.create(Content.model_validate(lesson), PROJECT, [])
        names[review.approve(entry_for(workspace, candidate)).id] = lesson["id"]
    return names


def roads(workspace, embed):
    store, scope = workspace.lessons, [PROJECT.id]
    found = {
        "get_memory_context": lambda text: [
            lesson.id for lesson in Serving(workspace, Asker(PROJECT, {*scope}, "")).applying(text)
        ],
        "search_memory": lambda text: [lesson.id for lesson in recall.search(store, text, scope)],
        "hook": lambda text: [
            hit.lesson_id
            for hit in store.lesson_index.find(RecallQuery(text), scope, Strictness.UNASKED)
        ],
    }
    if embed:
        meanings = semantic.Meanings(embed, workspace.places.data)
        found["semantic search"] = lambda text: [
            lesson.id for lesson in recall.search(store, text, scope, meanings=meanings)
        ]
    return found


def measure(folder, show_misses, embed):
    with tempfile.TemporaryDirectory() as home, Workspace(Places.choose(Path(home))) as workspace:
        names = approve_all(workspace, read(folder / "lessons.jsonl"))
        print(f"{folder.name}: answer in the top three, or silence where there is none")
        for road, ask in roads(workspace, embed).items():
            right = defaultdict(list)
            for query in read(folder / "queries.jsonl"):
                given = [names[lesson_id] for lesson_id in ask(query["query"])[:3]]
                is_right = query["answer"] in given if query["answer"] else not given
                right[query["type"]].append(is_right)
                is_expected = "search" in road or query["type"] == "paraphrase"
                if show_misses and not (is_right or is_expected or road == "hook"):
                    print(f"    {query['query']!r}\n      wanted {query['answer']}, got {given}")
            shares = (
                f"{kind} {sum(all_) / len(all_):4.0%} ({sum(all_)}/{len(all_)})"
                for kind, all_ in sorted(right.items())
            )
            print(f"  {road:<19}", *shares, sep="  ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.removeprefix("usage: "))
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--semantic", type=Path)
    given = parser.parse_args()
    embed = given.semantic and semantic.load_model(given.semantic)
    for folder in given.sets:
        measure(folder, given.misses, embed)
