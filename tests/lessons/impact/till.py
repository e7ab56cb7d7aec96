"""Sessions of Claude Code in one repository, with the real hook answering them."""

import json
import subprocess
from contextlib import suppress

from beacon_adapters.harnesses.hooks import UnanswerableError
from beacon_index.model import parse_time
from beacon_tui.hook.answer import answer
from beacon_tui.lessons.impact.worth import ImpactLedger
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from tests.hook import payloads
from tests.records import append, claude, claude_file, claude_run, ingest, stamp

DAY = 86_400
TESTS, SEED = "python3 -m unittest", "./scripts/seed.sh"
ERROR = "Traceback (most recent call last):\nRuntimeError: ledger fixtures were never seeded"


class Till:
    def __init__(self, home, monkeypatch):
        self.home, self.root, self.at = home, home / "till", 0
        self.script = self.root / SEED
        self.script.parent.mkdir(parents=True)
        self.script.write_text("#!/bin/sh\n")
        subprocess.run(["git", "init", "-q", self.root], check=True)
        monkeypatch.setattr("time.time_ns", lambda: self.now * 1000)

    @property
    def now(self):
        return parse_time(stamp(self.at))

    def learn(self, workspace):
        self.workspace, self.review = workspace, Review(workspace)
        self.ledger = ImpactLedger(workspace)
        self.begin("first").fail().run("ls scripts").run("pip install ledger").fail()
        self.run(SEED).run(TESTS)
        self.at += DAY
        ingest(workspace)
        entry = queue(workspace, everything=True)[0]
        body = f"Run `{SEED}`, then `{TESTS}`.\nOtherwise it fails with `{ERROR.splitlines()[1]}`."
        edits = {"title": "Seed the ledger before the tests", "body": body}
        self.lesson = self.review.approve(entry, entry.content.model_copy(update=edits))

    def begin(self, session):
        self.session, self.at = session, self.at + DAY
        return self.write(claude(self.at, "user", "Go on", **self.fields))

    @property
    def fields(self):
        return {"sessionId": self.session, "cwd": str(self.root)}

    def write(self, *records):
        append(claude_file(self.home, self.session), *records)
        self.at += 10
        return self

    def run(self, command, output="", code=0):
        return self.write(*claude_run(self.at, command, output, code, **self.fields))

    def fail(self):
        return self.run(TESTS, ERROR, 1)

    def hook(self, payload):
        self.sent = []
        payload |= {"session_id": self.session, "cwd": str(self.root)}
        with suppress(UnanswerableError):
            answer(
                "claude_code",
                json.dumps(payload),
                None,
                self.workspace.places.data,
                self.sent.append,
            )
        self.at += 10
        return self

    def prompted(self):
        prompt = "Seed the ledger fixtures and run the unittest tests"
        return self.hook(payloads.event("UserPromptSubmit", prompt=prompt))

    def answered(self):
        return self.hook(payloads.claude(error=f"Exit code 1\n{ERROR}"))

    def worth(self):
        ingest(self.workspace)
        return self.ledger.worth(self.workspace.lessons.find(self.lesson.id))

    def outcomes(self):
        return {visit.trace_id.split(":")[2]: visit.outcome for visit in self.worth().visits}
