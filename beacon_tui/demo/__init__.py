"""A made-up history, written in the harnesses' own formats and read like any other."""

import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from beacon_index.model import SECOND, Clock, now
from beacon_tui.demo.next_agent import NextAgent
from beacon_tui.demo.writers import Story, write
from beacon_tui.scheduler import Scheduler
from beacon_tui.workspace import Places, Workspace


@contextmanager
def demo_workspace(clock: Clock = now) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="beacon-tui-demo-") as folder:
        write_demo(Path(folder), clock())
        with Workspace(Places.choose(home=Path(folder)), clock) as workspace:
            agent = Scheduler(workspace, lambda _: None, [NextAgent])
            agent.start()
            try:
                yield workspace
            finally:
                agent.stop()


def write_demo(home: Path, present: int) -> None:
    stories = tomllib.loads(files(__name__).joinpath("stories.toml").read_text("utf-8"))
    for story in map(Story.model_validate, stories["session"]):
        write(home, story, present - story.minutes_ago * 60 * SECOND)
