"""Runs the fuzz targets of tests/fuzz under atheris, which has to be installed.

usage: python trials/fuzz.py [--seconds N] [TARGET…]

A run goes on after a failure, and prints the shortest input for each place that failed.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))


def fuzz(names: list[str], seconds: float, folder: Path) -> int:
    """Instruments once. libFuzzer never returns, so each target gets a fork."""
    with atheris.instrument_imports(include=["beacon_adapters", "beacon_index", "beacon_tui"]):
        from tests.fuzz import targets

    status = 0
    for name in names or targets.NAMES:
        if not (child := os.fork()):
            (folder / name).mkdir()
            try:
                with targets.targets(folder / name) as table:
                    run(name, *table[name], seconds, folder / name)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)  # Unwinding would remove the folder that the parent still uses.
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            status = 1
            if code != 1:
                print(f"{name}: stopped with status {code}", flush=True)
                log = (folder / name / "log").read_text(errors="replace")
                print(log[-2000:], flush=True)
    return status


def run(name, check, seeds, seconds, folder) -> None:
    corpus, failures, runs = folder / "corpus", {}, 0
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    end = time.monotonic() + seconds

    def attempt(data: bytes) -> None:
        nonlocal runs
        runs += 1
        try:
            check(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-3:]
            place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
            found = (len(data), data, f"{error!r:.600}")
            failures[place] = min(found, failures.get(place, found))
        if time.monotonic() > end:
            print(f"{name:28}{runs:9,} inputs, {len(failures)} failures")
            for place, (_, shortest, reason) in failures.items():
                print(f"    {place}\n    {reason}\n    {shortest!r}")
            sys.stdout.flush()
            os._exit(bool(failures))

    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT), 2)
    flags = ["-max_len=2048", "-timeout=20", "-error_exitcode=2", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("targets", nargs="*")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(fuzz(given.targets, given.seconds, Path(scratch)))
