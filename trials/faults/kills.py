"""`kill -9` at random moments. Victims and checks are forked, which spares their imports."""

import os
import random
import select
import shutil
import signal
import sqlite3
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from world import World

from beacon_index.lessons.schema import MIGRATIONS
from beacon_index.model import Cursor
from beacon_index.sqlite.database import Database
from beacon_tui.delivery.export import Exporter
from beacon_tui.ingest import ingestor, workers
from beacon_tui.ingest.batch import read_batches
from beacon_tui.ingest.discovery import Discovery
from beacon_tui.ingest.tasks import Task
from beacon_tui.lessons.review.verdicts import Review

_PATIENCE = 120
_KILLS_A_WORLD = 10
_SECOND_STEP = """
    CREATE TABLE moved AS SELECT * FROM revisions; DROP TABLE revisions;
    CREATE TABLE padding AS WITH RECURSIVE n (i) AS (
        VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 3000
    ) SELECT randomblob(1000) FROM n;
    ALTER TABLE moved RENAME TO revisions
"""


def in_child(work: Callable[[], None], kill_after: float | None = None) -> tuple[bool, list[str]]:
    """Whether it was killed, and the lines that it printed."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    if not (child := os.fork()):
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        try:
            print(flush=True)
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    printed = os.read(reader, 1)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    # Its workers have this pipe too, so the pipe ends only when all of them have.
    while True:
        assert select.select([reader], [], [], _PATIENCE)[0], "a process is left behind"
        if not (more := os.read(reader, 1 << 16)):
            break
        printed += more
    os.close(reader)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), printed.decode()
    return status != 0, printed.decode().splitlines()


class Trial:
    """Each kind of work has a method, which prepares for it and returns it."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.acknowledged: dict[str, str] = {}
        self._migrating = world.folder / "migrating/lessons.db"

    def warm_up(self) -> None:
        """Load here what every child would, short of starting Tantivy's threads."""
        with self.world.open() as workspace:
            discovery = Discovery(workspace)
            for source, found in discovery.stores(discovery.sources).items():
                for store, _ in found:
                    read_batches([Task(source, store, 0, Cursor(), 2000)], workspace.redactor)
            self.world.check_export(workspace)
            assert workspace.search.is_behind

    def ingest(self) -> Callable[[], None]:
        self.world.write_sessions(30)
        return self._sync

    def workers(self) -> Callable[[], None]:
        self.world.write_sessions(30)
        return partial(self._sync, pool_from=0)

    def review(self) -> Callable[[], None]:
        return partial(self._judge, self.world.chance.randbytes(4).hex(), 8)

    def export(self) -> Callable[[], None]:
        in_child(partial(self._judge, self.world.chance.randbytes(4).hex(), 3))
        return self._deliver

    def migration(self) -> Callable[[], None]:
        shutil.rmtree(self._migrating.parent, ignore_errors=True)
        self._migrating.parent.mkdir()
        shutil.copy(self.world.places.data / "lessons.db", self._migrating)
        return self._migrate

    def repair(self) -> Callable[[], None]:
        name = self.world.chance.choice(["history.db", "lessons.db"])
        with (self.world.places.data / name).open("r+b") as file:
            file.write(bytes(100))
        return self._sync

    def check(self, kind: str) -> None:
        with self.world.open() as workspace:
            self.world.check_history(workspace)
            self.world.check_lessons(workspace, self.acknowledged)
            self.world.check_export(workspace)
            assert kind == "repair" or not workspace.notices, workspace.notices
            revisions = workspace.lessons.db.run("SELECT * FROM revisions").fetchall()
        if kind == "migration":
            self._migrate()
            last = len(MIGRATIONS)
            copy = f"{self._migrating}.v{last}.bak"
            for path, version in ((self._migrating, last + 1), (copy, last)):
                with closing(sqlite3.connect(path)) as db:
                    assert db.execute("PRAGMA user_version").fetchone() == (version,)
                    assert db.execute("SELECT * FROM revisions").fetchall() == revisions

    def _sync(self, pool_from: int | None = None) -> None:
        # Many small commits, or nearly every kill would find the index waiting for the disk.
        ingestor._COMMIT_SECONDS = 0
        if pool_from is not None:
            workers._WORTH_A_POOL = pool_from
        with self.world.open() as workspace:
            assert ingestor.Ingestor(workspace, batch_bytes=300).catch_up()

    def _judge(self, name: str, count: int) -> None:
        with self.world.open() as workspace:
            review = Review(workspace)
            for number in range(count):
                lesson_id = self.world.propose(workspace, f"Rule {name} {number}")
                print("ack", lesson_id, "created", flush=True)
                entry = review.find(lesson_id)
                if number % 3 == 2:
                    print("ack", lesson_id, review.reject(entry).state, flush=True)
                    continue
                edited = entry.content.model_copy(update={"body": f"{entry.content.body} Edited."})
                review.save_draft(entry, edited)
                print("ack", lesson_id, "drafted", flush=True)
                if number % 3 == 0:
                    print("ack", lesson_id, review.approve(entry, edited).state, flush=True)

    def _deliver(self) -> None:
        with self.world.open() as workspace:
            review, exporter = Review(workspace), Exporter(workspace)
            exporter.write_files()
            for lesson in workspace.lessons.select(["approved"])[:1]:
                review.retire(review.find(lesson.id))
                exporter.write_files()

    def _migrate(self) -> None:
        Database(self._migrating, [*MIGRATIONS, _SECOND_STEP], precious=True).close()


def run(folder: Path, chance: random.Random, count: int, kinds: list[str]) -> str:
    """A victim that finishes first is checked too, but is not counted."""
    kills: Counter[str] = Counter()
    lasts: dict[str, float] = {}
    acknowledged = 0
    for number in range(count):
        if number % _KILLS_A_WORLD == 0:
            trial = Trial(World(folder / str(number), chance))
            trial.world.write_sessions(10)
            trial.warm_up()
            in_child(partial(trial.check, ""))
        kind, was_killed = kinds[number % len(kinds)], False
        while not was_killed:
            work, began = getattr(trial, kind)(), time.monotonic()
            moment = chance.uniform(0, lasts[kind]) if kind in lasts else None
            was_killed, lines = in_child(work, moment)
            if not was_killed:
                lasts[kind] = moment or time.monotonic() - began
            elif count > _KILLS_A_WORLD:
                lasts[kind] *= 1.05  # Or the work's last moments might never be reached.
            steps = [line.split()[1:] for line in lines if line.startswith("ack ")]
            trial.acknowledged |= {step[0]: step[1] for step in steps if len(step) == 2}
            acknowledged += len(steps)
            in_child(partial(trial.check, kind))
        kills[kind] += 1
    spread = ", ".join(f"{n} in {kind}" for kind, n in kills.items())
    return f"{kills.total()} kills ({spread}), {acknowledged} acknowledged steps: nothing lost"
