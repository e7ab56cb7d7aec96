"""Hurts the product in a temporary folder, and checks what it promises in docs/figures.md."""

import argparse
import random
import tempfile
from pathlib import Path

import harm
import kills

_KINDS = "ingest,review,export,migration,repair,ingest,review,export,migration,workers"

parser = argparse.ArgumentParser(prog="python trials/faults", description=__doc__)
parser.add_argument("trial", choices=["kill", "damage", "salvage", "fill"])
parser.add_argument("--count", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--during", default=_KINDS, help="for kill: the work to kill, in turn")
parser.add_argument("--disk", type=Path, help="for fill: an empty file system of about 8 MB")

if __name__ == "__main__":
    asked = parser.parse_args()
    if asked.trial == "fill" and not asked.disk:
        parser.error("fill needs --disk")
    with tempfile.TemporaryDirectory() as scratch:
        common = (Path(scratch).resolve(), random.Random(asked.seed), asked.count)
        match asked.trial:
            case "kill":
                print(kills.run(*common, asked.during.split(",")))
            case "damage":
                print(harm.damage(*common))
            case "salvage":
                print(harm.salvage(*common))
            case "fill":
                print(harm.fill(*common, asked.disk))
