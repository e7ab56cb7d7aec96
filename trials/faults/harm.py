"""Damage at random places in the stores, and a disk that fills at random moments."""

import random
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from world import World

from beacon_index.sqlite.errors import ASIDE, Unwritable
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace

_PAGE = 4096


def damage(folder: Path, chance: random.Random, count: int) -> str:
    """One page is overwritten, or the file is cut short. The sources and a backup still exist."""
    world, approved = _stocked(folder, chance)
    data, pristine = world.places.data, folder / "pristine"
    shutil.copytree(data, pristine)
    repairs: Counter[str] = Counter()
    for number in range(count):
        _renew(data, pristine)
        name = ("history.db", "lessons.db", "search")[number % 3]
        files = sorted(one for one in (data / "search").iterdir() if one.name[0] != ".")
        hurt = _hurt(chance.choice(files) if name == "search" else data / name, chance)
        with world.open() as workspace:
            workspace.mend(thorough=True)
            workspace.search.check()
            world.check_history(workspace)
            world.check_lessons(workspace, approved)
            assert len(workspace.notices) <= 1, workspace.notices
        if workspace.notices:
            repairs[name] += 1
            assert any(f.is_file() and f.read_bytes() == hurt for f in (data / ASIDE).rglob("*"))
    spread = ", ".join(f"{n} of {name}" for name, n in repairs.items())
    return f"{count} injuries, {repairs.total()} repairs ({spread}): nothing lost"


def salvage(folder: Path, chance: random.Random, count: int) -> str:
    """One page of the history is overwritten, and the sources are gone."""
    world, _ = _stocked(folder, chance, turns=1000)
    data, pristine = world.places.data, folder / "pristine"
    shutil.copytree(data, pristine)
    for sources in (".claude", ".beacon"):
        shutil.rmtree(world.home / sources)
    shares = []
    for _ in range(count):
        _renew(data, pristine)
        _hurt(data / "history.db", chance, may_cut=False)
        with world.open() as workspace:
            workspace.mend(thorough=True)
            assert Ingestor(workspace).catch_up()
            shares.append(workspace.history.totals()[1] / (2 * len(world.prompts)))
    return (
        f"{count} injuries: all events kept in {shares.count(1)}, "
        f"{sum(shares) / count:.1%} on average, {min(shares):.1%} at worst"
    )


def fill(folder: Path, chance: random.Random, count: int, disk: Path) -> str:
    """`disk` is an empty file system of a few megabytes, which this fills."""
    assert not any(disk.iterdir()) and shutil.disk_usage(disk).total < 1 << 26, "not a small disk"
    refusals = 0
    for number in range(count):
        world, approved = _stocked(folder / str(number), chance, 20, disk / "data")
        world.write_sessions(100)
        room = chance.choice([0, chance.randrange(100_000), chance.randrange(2_000_000)])
        (disk / "filler").write_bytes(bytes(max(shutil.disk_usage(disk).free - room, 0)))
        with world.open() as workspace:
            Ingestor(workspace, batch_bytes=20_000).catch_up()
            with suppress(Unwritable):
                _approve(world, workspace, "Late", approved)
            assert workspace.lessons.count("approved") == len(approved)
            assert all("is full" in notice for notice in workspace.notices), workspace.notices
            refusals += bool(workspace.notices)
        (disk / "filler").unlink()
        with world.open() as workspace:
            world.check_history(workspace)
            world.check_lessons(workspace, approved)
            assert not workspace.notices, workspace.notices
        shutil.rmtree(disk / "data")
    return f"{count} fillings, {refusals} of which stopped the import: nothing lost"


def _stocked(
    folder: Path, chance: random.Random, turns: int = 100, data: Path | None = None
) -> tuple[World, dict[str, str]]:
    world, approved = World(folder / "world", chance, data), dict[str, str]()
    world.write_sessions(turns)
    with world.open() as workspace:
        world.check_history(workspace)
        _approve(world, workspace, "Rule", approved)
    return world, approved


def _approve(world: World, workspace: Workspace, name: str, approved: dict[str, str]) -> None:
    review = Review(workspace)
    for number in range(15):
        lesson = review.approve(review.find(world.propose(workspace, f"{name} {number}")))
        approved[lesson.id] = lesson.state


def _renew(data: Path, pristine: Path) -> None:
    shutil.rmtree(data)
    shutil.copytree(pristine, data)


def _hurt(path: Path, chance: random.Random, *, may_cut: bool = True) -> bytes:
    content = bytearray(path.read_bytes())
    start = chance.randrange(0, len(content), _PAGE)
    length = len(content[start : start + _PAGE])
    how = chance.choice(["zeros", "noise", "cut"][: 2 + may_cut])
    if how == "cut":
        del content[start + 1 :]
    else:
        content[start : start + length] = (bytes if how == "zeros" else chance.randbytes)(length)
    path.write_bytes(content)
    return bytes(content)
