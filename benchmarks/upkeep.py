"""Upkeep over 10,000 lessons, against the time that loading them takes."""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from beacon_index.model import Content, Lesson, Project
from beacon_tui.lessons.similarity import Profile, duplicates
from beacon_tui.lessons.upkeep.proposer import Proposer
from beacon_tui.workspace import Places, Workspace

LESSONS, COPIES, PROJECTS = 10_000, 200, 20


def made_up_lessons() -> list[Lesson]:
    """Words fall as Zipf's law has it. The last few repeat the first, less two words."""
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("bcfghklmnprtvaiou", k=7)) for _ in range(8000)]
    common = [word for rank, word in enumerate(vocabulary, 1) for _ in range(8000 // rank)]
    texts = [chance.choices(common, k=46) for _ in range(LESSONS - COPIES)]
    texts += [text[:-2] for text in texts[:COPIES]]
    lessons = []
    for index, text in enumerate(texts):
        content = Content(title=" ".join(text[:6]), body=" ".join(text[6:]))
        lessons.append(
            Lesson(
                id=f"candidate_{index}",
                memory_id=f"memory_{index}",
                state="approved",
                project=Project(id=f"project{index % PROJECTS}"),
                content=content,
                proposed=content,
            )
        )
    return lessons


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home, lessons = Path(folder), made_up_lessons()
        with Workspace(Places.choose(home, home / "data")) as workspace:
            workspace.lessons.record("approve", lessons, workspace.clock())
            loading = seconds(lambda: workspace.lessons.select(["approved"]))
            print(f"loading {LESSONS:,} lessons: {loading:.2f} s of CPU")
            for name in ("first run", "nothing changed"):
                took = seconds(Proposer(workspace).run)
                print(f"{name}: {took:.4f} s, {took / loading:.3f} times the loading")
        pairs = {(a.lesson.id, b.lesson.id) for a, b in duplicates(list(map(Profile, lessons)))}
        planted = {(a.id, b.id) for a, b in zip(lessons, lessons[-COPIES:], strict=False)}
        print(f"copies found: {len(pairs & planted)} of {COPIES}; others: {len(pairs - planted)}")


if __name__ == "__main__":
    main()
