"""The package in docs/extending.md, installed with pip."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests import records as r
from tests.cli.processes import run

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()
BACKEND = """
[build-system]
requires = []
build-backend = "hatchling.build"
[tool.hatch.build]
include = ["quill_plugin.py"]
"""
DRAIN = """
import asyncio, pathlib, sys
from beacon_tui.delivery.export import Exporter
from beacon_tui.workspace import Places, Workspace
asyncio.run(Exporter(Workspace(Places.choose(*map(pathlib.Path, sys.argv[1:])))).drain())
"""


def test_a_third_partys_source_and_destination(home, places, tmp_path, monkeypatch):
    project, module = (
        re.search(f"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("toml", "python")
    )
    project = project.replace('quill = "', 'broken = "quill_plugin:Absent"\nquill = "')
    r.append(tmp_path / "package/pyproject.toml", (project + BACKEND).encode())
    r.append(tmp_path / "package/quill_plugin.py", module.encode())
    install = "pip install -q --no-index --no-build-isolation --target site ./package"
    subprocess.run([sys.executable, "-m", *install.split()], cwd=tmp_path, check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    r.append(places.settings, f"[[export.folder]]\nname = 'out'\npath = '{tmp_path}'".encode())
    lines = [
        {"asked": "build it"},
        {"ran": "make", "exit": 2, "out": "error: no compiler"},
        {"ran": "CC=cc make", "exit": 0, "out": ""},
    ]
    timed = (line | {"at": r.stamp(at), "cwd": "/srv/till"} for at, line in enumerate(lines))
    r.append(home / ".quill/one.jsonl", *timed)

    (item,) = json.loads(run("inbox", "--json").stdout)["items"]
    assert item["occurrences"][0]["trace_id"] == "session:quill:one"
    run("memory", "candidates", "approve", item["id"])
    subprocess.run([sys.executable, "-c", DRAIN, home, places.data], check=True)
    assert ["CC=cc make" in file.read_text() for file in tmp_path.glob("memory_*.md")] == [True]
    told = run("doctor").stdout
    assert "Quill: 1 session" in told
    assert "The plug-in broken did not load" in told
