"""Fills a real OpenSearch server with generated events, and times searches of it.

usage: python -m benchmarks.fleet [EVENTS [SECONDS]]

It stops sending at EVENTS (a million) or after SECONDS. Words are drawn from 50,000 by Zipf's law.
A search is all that the screen reads: the query, its count, 20 events with their sessions and
snippets, and the completions. No query is asked twice, so none is answered from a cache.
"""

import asyncio
import itertools
import math
import random
import statistics
import string
import sys
import time
from collections.abc import Callable, Iterable, Iterator

from beacon_adapters.forwarders.base import Item, Record, Session
from beacon_adapters.forwarders.opensearch.cluster import Cluster
from beacon_adapters.forwarders.opensearch.forwarder import OpenSearch
from beacon_index.model import SECOND, Event, Project, Trace, now
from beacon_index.model.text import stable_id
from beacon_tui.redaction import Redactor
from beacon_tui.sessions.fleet.index import SharedIndex
from trials.fleet import server

MACHINES, PROJECTS, EVENTS_IN_A_SESSION, SCREENFUL, ROUNDS = 200, 40, 200, 20, 25
HARNESSES = ("claude_code", "codex_cli", "gemini_cli", "cursor")
dice = random.Random(1)
WORDS = ["".join(dice.choices(string.ascii_lowercase, k=dice.randint(3, 9))) for _ in range(50_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count: int) -> str:
    return " ".join(dice.choices(WORDS, cum_weights=ZIPF, k=count))


def error() -> str:
    return f"ModuleNotFoundError: No module named '{words(1)}'"


def event(number: int, at: int) -> Event:
    fields = {"type": "agent_message", "text": words(16)}
    if number % 20 == 1:
        fields = {"type": "command", "command": words(4), "output": error(), "outcome": "failed"}
    elif number % 4 == 2:
        path = f"src/{dice.choice(WORDS[:30])}/{dice.choice(WORDS[:600])}.py"
        fields = {"type": "file", "operation": "read", "path": path, "output": fields["text"]}
    elif number % 2:
        fields = {"type": "command", "command": words(4), "output": fields["text"], "outcome": "ok"}
    return Event(id=f"event-{number}", timestamp=at + number * SECOND, **fields)


def session(number: int) -> Iterator[Item]:
    harness, name = dice.choice(HARNESSES), WORDS[100 + number % PROJECTS]
    at = now() - dice.randrange(90 * 86_400) * SECOND
    trace = Trace(
        id=f"session:{harness}:{number}",
        harness=harness,
        project=Project(id=f"example.com/team/{name}", path=f"/src/{name}"),
        prompt=words(12),
        updated_at=at,
        events=EVENTS_IN_A_SESSION,
        has_text=True,
    )
    events = [event(place, at) for place in range(EVENTS_IN_A_SESSION)]
    yield Session(trace, [one.output for one in events if one.outcome == "failed"])
    for place, one in enumerate(events):
        yield Record(stable_id(trace.id, one.id), at, {}, trace, one, (one.timestamp, 0, place))


async def fill(url: str, events: int, seconds: float) -> None:
    senders = [OpenSearch(url=url, machine=f"laptop-{n}", content=True) for n in range(MACHINES)]
    began, sent, batch, sending = time.monotonic(), 0, [], None
    async with senders[0].connect({}) as send:
        for number in range(math.ceil(events / EVENTS_IN_A_SESSION)):
            batch += map(senders[number % MACHINES].encode, session(number))
            sent += EVENTS_IN_A_SESSION
            if len(batch) >= OpenSearch.batch_items or sent >= events:
                assert not (sending and await sending)
                batch, sending = [], asyncio.create_task(send(batch))
                await asyncio.sleep(0)  # The next batch is made while this one travels.
                if time.monotonic() - began > seconds:
                    break
        assert not await sending
    print(f"{sent:,} events sent in {time.monotonic() - began:.0f} s", flush=True)


def queries() -> dict[str, None]:
    shapes = (
        lambda: words(1),
        lambda: words(1)[:3],
        lambda: words(3),
        lambda: f'"{words(2)}"',
        lambda: f"{words(1)} -{words(1)}",
        lambda: f"{words(1)} is:failed harness:codex since:30d",
        lambda: f"{words(1)} project:{WORDS[100 + dice.randrange(PROJECTS)]}",
        lambda: f"file:{dice.choice(WORDS[:600])}.py",
        error,
    )
    return dict.fromkeys(shape() for _ in range(ROUNDS) for shape in shapes)


def report(name: str, asked: Iterable[str], answer: Callable[[str], object]) -> None:
    taken = []
    for query in asked:
        started = time.perf_counter()
        answer(query)
        taken.append((time.perf_counter() - started) * 1000)
    median, p95 = statistics.median(taken), statistics.quantiles(taken, n=20)[-1]
    print(f"{name:<16}{len(taken)} queries, median {median:.0f} ms, p95 {p95:.0f}", flush=True)


def measure(url: str) -> None:
    server.ask(url, "POST", "/beacon-tui/_flush")
    server.ask(url, "POST", "/beacon-tui/_refresh")
    while (stats := server.ask(url, "GET", "/beacon-tui/_stats")["_all"]["total"])["merges"][
        "current"
    ]:
        time.sleep(1)
    print(f"an index of {stats['store']['size_in_bytes'] / 1e6:.0f} MB")
    index = SharedIndex(Cluster(OpenSearch(url=url, machine="laptop-0"), {}, 60), Redactor())

    def screenful(typed: str) -> None:
        page = index.page(typed, limit=SCREENFUL)
        index.traces_of(page.hits)
        for hit in page.hits:
            page.matcher.snippet(hit.event)
        index.completions(typed)

    first = queries()
    report("events, cold", first, screenful)
    report("events", (query for query in queries() if query not in first), screenful)
    report("sessions", queries(), lambda typed: index.sessions(typed, limit=SCREENFUL))
    errors = {error() for _ in range(100)}
    report("other machines", errors, lambda line: index.other_machines([line]))


def main(events: int = 1_000_000, seconds: float = math.inf) -> None:
    with server.running() as running:
        asyncio.run(fill(running.url, events, seconds))
        measure(running.url)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
