"""Times a cold `sync` of a home directory against a yardstick run on the same files.

usage: python benchmarks/import_speed.py HOME [YARDSTICK]

YARDSTICK is a program that is given HOME and a database to write. Without one, the yardstick
is parsing every JSON line under HOME with the standard library.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def timed(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def parse_everything(home: Path) -> float:
    started = time.perf_counter()
    for path in home.rglob("*.jsonl"):
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    json.loads(line)
    return time.perf_counter() - started


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main(home: Path, yardstick: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        if yardstick:
            base = timed(sys.executable, yardstick, home, Path(scratch, "yardstick.db"))
        else:
            base = parse_everything(home)
        sync = (sys.executable, "-m", "beacon_tui", "--home", home, "--data-dir", data, "sync")
        cold, warm = timed(*sync), timed(*sync)
        print(f"sources         {size(home) / 1e6:.0f} MB")
        print(f"yardstick       {base:.1f} s")
        print(f"cold sync       {cold:.1f} s, {cold / base:.2f} times the yardstick")
        print(f"nothing new     {warm:.2f} s")
        print(f"data directory  {size(data) / size(home):.0%} of the sources")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) == 3 else None)
