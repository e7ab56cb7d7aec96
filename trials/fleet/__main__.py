"""Three homes against a real OpenSearch server, through the real command.

usage: make trial-fleet
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from beacon_index.model import now
from beacon_index.text.searchable import searchable
from beacon_tui.demo import write_demo
from beacon_tui.sessions.fleet.index import shared_index
from beacon_tui.workspace import Places, Workspace
from tests import records
from trials.fleet import server

LONG = 12_000
QUERIES = """
error|pyt|"no such file"|"no such fi|git commit|git commit -m|-m|test -pytest|DATABASE_UR|rm -rf
is:failed|is:ok type:command|type:edit|-type:command,read test|harness:codex
harness:cl,gem is:failed|session:codex|project:shop test|project:nowhere
-project:shop|file:*.py|file:test|file:nothing.xyz
since:30d|until:2026-12-26 is:failed|since:soon|is:subagent|cafe|日本|totalPrice|price|a*b?c
\\|"|Traceback most recent call last File line in module assert nowhere
""".strip().replace("\n", "|")


class Machine:
    def __init__(self, folder: Path, name: str, url: str) -> None:
        self.name, self.home, self._url = name, folder / name, url
        self.home.mkdir()
        self._places = Places.choose(home=self.home, data=folder / f"{name}-data")

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        where = ["--home", self.home, "--data-dir", self._places.data]
        return subprocess.Popen(
            [sys.executable, "-m", "beacon_tui", *where, *arguments],
            env={"HOME": str(self.home), "PATH": os.defpath},
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments: str) -> str:
        output, self.warnings = (process := self.start(*arguments)).communicate()
        assert process.returncode == 0, (arguments, self.warnings)
        return output

    def json(self, *arguments: str) -> dict:
        return json.loads(self.run(*arguments, "--json"))

    def join(self, *options: str) -> None:
        address = ("--url", self._url, "--machine", self.name)
        self.run("forward", "add", "opensearch", *address, "--history", "--yes", *options)

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        with Workspace(self._places) as workspace:
            yield workspace


def count(url: str, **fields: str) -> int:
    server.ask(url, "POST", "/beacon-tui/_refresh")
    query = {"bool": {"filter": [{"term": {name: value}} for name, value in fields.items()]}}
    return server.ask(url, "POST", "/beacon-tui/_count", {"query": query})["count"]


def passed(what: str) -> None:
    print(f"ok  {what}", flush=True)


def same_hits(ana: Machine, url: str) -> None:
    records.copy_recorded(ana.home)
    write_demo(ana.home, now())
    odd = records.claude_run(1, "rm -rf 日本語/Café", "totalPriceCents a*b?c")
    records.append(records.claude_file(ana.home), *odd)
    ana.join("--content")
    ana.run("forward", "run")
    count(url)
    with ana.workspace() as workspace:
        own, shared, traces = workspace.search, shared_index(workspace), workspace.history.traces()
        texts = [searchable(e).split() for t in traces for e in workspace.history.events(t.id)]
        dice = random.Random(1)
        pieces = (
            " ".join(text[(start := dice.randrange(len(text))) : start + dice.randint(1, 7)])
            for text in dice.sample([text for text in texts if text], 150)
        )
        queries = [*QUERIES.split("|"), *(piece[: dice.randint(2, 60)] for piece in pieces)]
        total = 0
        for query in queries:
            answers = []
            for index in (own, shared):
                page = index.page(query, limit=5000)
                answers.append(
                    {
                        "hits": {(hit.trace_id, hit.event.id) for hit in page.hits},
                        "counts": (page.total, len(page.remarks)),
                        "sessions": {t.id for t in index.sessions(query, limit=500).traces},
                    }
                )
            differing = [name for name in answers[0] if answers[0][name] != answers[1][name]]
            assert not differing, (query, [[one[name] for one in answers] for name in differing])
            total += page.total
        for typed in ("harness:", "project:s", "file:s"):
            assert set(own.completions(typed)) == set(shared.completions(typed)) != set(), typed
        hits = shared.page("test", limit=500).hits
        assert shared.numbers_of(hits) == own.numbers_of(hits) != []
        for trace in traces:
            events = [
                e.model_dump(exclude={"origins", "sighting"})
                for e in shared.session(trace.id).events
            ]
            stored = workspace.history.events(trace.id)
            assert events == [e.model_dump(exclude={"origins", "sighting"}) for e in stored], (
                trace.id
            )
    passed(f"{len(queries)} queries give the embedded index's {total:,} hits and its sessions")
    passed(f"{len(traces)} sessions come back whole and in order")


def metadata_only(ci: Machine, ana: Machine, url: str) -> None:
    ran = records.codex_run(2, "deploy zanzibar", "deploy: quokka not found", 1)
    records.append(records.codex_file(ci.home), records.codex_meta(), *ran)
    ci.join("--run")
    assert count(url, machine="ci", sort="event")
    stored = json.dumps(server.ask(url, "GET", "/beacon-tui/_search?q=machine:ci&size=100"))
    assert "zanzibar" not in stored and "quokka" not in stored
    shown = ana.json("traces", "show", records.CODEX_TRACE, "--fleet")["trace"]
    assert (shown["machine"], shown["content"]["retention"]) == ("ci", "metadata"), shown
    assert "ci sent metadata only" in ana.warnings
    passed("one command sends a CI job's sessions, as metadata, and readers are told")


def restart_during_a_send(ben: Machine, running: server.Server) -> None:
    lines = (records.claude(at, "user", f"marathon step{at}") for at in range(LONG))
    records.append(
        records.claude_file(ben.home, "long"), *(x | {"sessionId": "long"} for x in lines)
    )
    ben.join("--content")
    sending = ben.start("forward", "run", "--wait", "0")
    while not (arrived := count(running.url, machine="ben", sort="event")):
        assert sending.poll() is None, sending.communicate()
        time.sleep(0.05)
    running.kill()
    sending.communicate()
    assert sending.returncode == 1 and arrived < LONG
    running.start()
    ben.run("forward", "run")
    assert count(running.url, machine="ben", sort="event") == LONG
    passed(f"killed after {arrived:,} of {LONG:,} events, the server ends up with each once")


def paging(ana: Machine) -> None:
    with ana.workspace() as workspace:
        index = shared_index(workspace)
        page = index.page("marathon", limit=700, offset=10_500)
        assert page.total == LONG
        newest_first = [f"marathon step{at}" for at in reversed(range(LONG))]
        assert [hit.event.text for hit in page.hits] == newest_first[10_500:11_200]
    last = ("--offset", str(LONG), "--fleet")
    (event,) = ana.json("traces", "show", "session:claude_code:long", *last)["events"]
    assert (event["number"], event["content"]["text"]) == (LONG, f"marathon step{LONG - 1}")
    passed("hits and a session's events are paged past 10,000")


def failed_items(ben: Machine, url: str) -> None:
    def setting(name: str, value: object) -> None:
        server.ask(url, "PUT", "/beacon-tui/_settings", {name: value})

    # A field that takes only numbers, filled from one event, makes the server refuse that one.
    server.ask(url, "PUT", "/beacon-tui/_mapping", {"properties": {"trap": {"type": "long"}}})
    trap = {"set": {"if": "ctx.words == 'poison'", "field": "trap", "value": "text"}}
    server.ask(url, "PUT", "/_ingest/pipeline/trap", {"processors": [trap]})
    setting("index.default_pipeline", "trap")
    setting("index.blocks.read_only_allow_delete", True)  # As on a full disk.
    prompts = (records.codex_prompt(n, text) for n, text in enumerate(["one", "poison", "two"], 1))
    records.append(records.codex_file(ben.home, "mixed"), records.codex_meta(0, "mixed"), *prompts)
    sending = ben.start("forward", "run", "--wait", "0")
    assert "429" in sending.communicate()[1] and sending.returncode == 1
    setting("index.blocks.read_only_allow_delete", None)
    ben.run("forward", "run")
    assert count(url, trace="session:codex_cli:mixed", kind="user_message") == 2
    assert ben.json("forward", "list")["forwarders"][0]["refused"] == 1
    passed("items that fail for now are sent again; one that is refused is set aside")


def changes(ana: Machine, ben: Machine, url: str) -> None:
    call, result = records.claude_run(5, "make docs", "bash: sphinx-quokka: command not found", 127)
    file, here = records.claude_file(ben.home), {"machine": "ben", "trace": records.CLAUDE_TRACE}
    for record in (call, result):
        records.append(file, record)
        ben.run("forward", "run")
        assert count(url, **here, kind="command") == 1
    assert count(url, **here, kind="failed") == 1
    with ana.workspace() as workspace:
        met = shared_index(workspace).other_machines
        assert met(["zsh: command not found: sphinx-quokka"]) == 1
        assert met(["zsh: command not found: another"]) == 0
    passed("a result replaces its call, and its error is counted in another shell's words")

    other = records.codex_meta(0, "other")
    other["payload"]["cwd"] = "/srv/other"
    records.append(records.codex_file(ben.home, "other"), other, records.codex_prompt(1, "walrus"))
    ben.run("forward", "run")
    ben.run("projects", "merge", records.CWD, "/srv/other")
    ben.run("forward", "run")
    count(url)
    name = ben.json("traces", "show", "session:codex_cli:other")["trace"]["project"]["name"]
    assert name == "till"
    assert ana.json(
        "traces", "search", "walrus project:till", "--result-level", "event", "--fleet"
    )["events"]
    passed("a session's events follow it into another project")

    ben.run("traces", "forget", records.CLAUDE_TRACE)
    ben.run("forward", "run")
    assert count(url, **here) == 0 < count(url, machine="ana", trace=records.CLAUDE_TRACE)
    passed("a forgotten session is deleted, and another machine's of the same id stays")


def main() -> None:
    with server.running() as running, tempfile.TemporaryDirectory() as folder:
        url = running.url
        ana, ben, ci = (Machine(Path(folder), name, url) for name in ("ana", "ben", "ci"))
        same_hits(ana, url)
        metadata_only(ci, ana, url)
        restart_during_a_send(ben, running)
        paging(ana)
        failed_items(ben, url)
        changes(ana, ben, url)


if __name__ == "__main__":
    main()
