"""A month's digest, against unpacking the events of the same sessions once.

usage: python benchmarks/digest.py HOME DATA_DIR [FIRST_DAY LAST_DAY]

Without days it takes the 30 with the most sessions. Times are CPU seconds, the least of three.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from beacon_index.model.times import day_of
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.lessons.review.causes import causes_in, regrouping_of
from beacon_tui.sessions.digest.mistakes import read_mistakes
from beacon_tui.sessions.digest.report import sections
from beacon_tui.sessions.digest.scope import Period, Scope
from beacon_tui.sessions.digest.work import read_work
from beacon_tui.workspace import Places, Workspace


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    took = []
    for _ in range(runs):
        began = time.process_time()
        work()
        took.append(time.process_time() - began)
    return min(took)


def busiest_month(workspace: Workspace) -> Period:
    days = (day_of(trace.updated_at) for trace in workspace.history.traces(since=1))
    months = Counter(day + timedelta(later) for day in days for later in range(30))
    return Period.ending(months.most_common(1)[0][0], 30)


def main(home: str, data: str, *days: str) -> None:
    with Workspace(Places.choose(Path(home), Path(data))) as workspace:
        Ingestor(workspace).catch_up()
        scope = Scope(Period(*map(date.fromisoformat, days)) if days else busiest_month(workspace))
        work, history = read_work(workspace, scope), workspace.history
        events = sum(work.traces[name].events for name in work.now.sessions)
        print(f"{scope.period.days} days, {len(work.now.sessions):,} sessions, {events:,} events")
        yardstick = seconds(lambda: sum(len(history.events(x)) for x in work.now.sessions), 1)
        times = {
            "unpacking their events": yardstick,
            "grouping causes, which the inbox has done already": seconds(
                lambda: causes_in(workspace).items(regrouping_of(workspace)), 1
            ),
            "first paint": seconds(lambda: sections(read_work(workspace, scope), None)),
            "whole digest": seconds(
                lambda: sections(read_work(workspace, scope), read_mistakes(workspace, scope))
            ),
        }
        for name, took in times.items():
            print(f"{name}: {took:.3f} s, {took / yardstick:.3f} times the yardstick")


if __name__ == "__main__":
    main(*sys.argv[1:])
