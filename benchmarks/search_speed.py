"""Times each keystroke of some searches, against SQLite's FTS5 over the same text.

usage: python benchmarks/search_speed.py DATA_DIR

DATA_DIR is one that `sync` has filled. A keystroke is all that the search screen reads: the query,
its count, a screenful of events with their traces and snippets, and the completions. The yardstick
only ranks and counts, and is given the queries without filters.
"""

import re
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from beacon_index.history import History
from beacon_index.history.feed import Position, Written
from beacon_index.search import SearchIndex
from beacon_index.text.searchable import searchable

SCREENFUL = 20
PLAIN = (
    "error",
    "the tests are failing",
    "ModuleNotFoundError: No module named",
    "git commit --no-verify",
    "rm -rf node_modules",
    "src/index.ts",
    "DATABASE_URL",
    "useEffect",
    "https://example.com/api/v1",
    'File "main.py", line 12, in run return self.value',
)
FILTERED = (
    '"no such file" -python',
    "is:failed harness:codex since:52w",
    "file:readme.md type:edit install",
    "project:a timeout -type:read",
)


def keystrokes(queries: Sequence[str], answer: Callable[[str], object]) -> list[float]:
    taken = []
    for typed in (query[:end] for query in queries for end in range(1, len(query) + 1)):
        started = time.perf_counter()
        answer(typed)
        taken.append((time.perf_counter() - started) * 1000)
    return taken


def report(name: str, taken: list[float]) -> float:
    p95 = statistics.quantiles(taken, n=20)[-1]
    print(
        f"{name:<14}median {statistics.median(taken):.1f} ms, p95 {p95:.1f}, max {max(taken):.0f}"
    )
    return p95


def screenful(history: History, index: SearchIndex) -> Callable[[str], None]:
    def answer(typed: str) -> None:
        page = index.page(typed, limit=SCREENFUL)
        for hit in page.hits:
            history.find_trace(hit.trace_id)
            page.matcher.snippet(hit.event)
        index.completions(typed)

    return answer


def main(data: Path) -> None:
    history = History(data / "history.db")
    index = SearchIndex(data / "search", history)
    if index.is_behind:
        sys.exit(f"The index in {data} is not up to date; run sync first.")

    ours = screenful(history, index)
    print(f"{index.size:,} events, an index of {index.bytes / 1e6:.0f} MB")
    plain = report("words", keystrokes(PLAIN, ours))
    report("with filters", keystrokes(FILTERED, ours))

    fts = sqlite3.connect("")
    fts.execute("CREATE VIRTUAL TABLE texts USING fts5(text, content='')")
    written = (one for one in history.feed.after(Position()) if isinstance(one, Written))
    texts = ((searchable(one.event()),) for one in written if one.type != "token_usage")
    fts.executemany("INSERT INTO texts VALUES (?)", texts)

    def yardstick(typed: str) -> None:
        match = " ".join(f'"{word}"' for word in re.findall(r'[^\s"]*\w[^\s"]*', typed)) + "*"
        fts.execute("SELECT count(*) FROM texts(?)", [match]).fetchall()
        fts.execute(
            "SELECT rowid FROM texts(?) ORDER BY rank LIMIT ?", [match, SCREENFUL]
        ).fetchall()

    print(
        f"p95 is {plain / report('yardstick', keystrokes(PLAIN, yardstick)):.2f} of the yardstick's"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
