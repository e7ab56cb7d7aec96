"""Input past a limit is refused and counted, by a process that has too little memory to hold it."""

import gzip
import json
import subprocess
import sys

import pytest
import zstandard

from beacon_adapters.harnesses import hooks, jsonc
from beacon_tui.analysis.shell.commands import steps
from tests.hook import payloads
from tests.records import claude, encode

CAPPED = """
import json, resource, sys
from pathlib import Path
from beacon_adapters.importers import lesson_file
from beacon_adapters.sources import claude_code
from beacon_index.model import Cursor

resource.setrlimit(resource.RLIMIT_AS, (450 << 20, 450 << 20))
source, told = claude_code.SOURCES[0](), {}
for path in Path(sys.argv[1]).iterdir():
    if path.suffix == ".md":
        try:
            lesson_file.parse(path.read_bytes())
        except ValueError as error:
            told[path.name] = str(error)
        continue
    reading = source.read(source.store_at(path), 1, Cursor(), 1 << 40)
    said = [event.text for one in reading.sessions.values() for _, event in one.entries]
    told[path.name] = [reading.cursor.notes, said]
print(json.dumps(told))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_bombs_are_refused_and_what_follows_is_read(home):
    after, megabyte = b"\n" + encode(claude(1, "user", "after")), b"a" * 2**20
    for suffix, compress in (("gz", gzip.compress), ("zst", zstandard.compress)):
        (home / f"bomb.jsonl.{suffix}").write_bytes(compress(megabyte) * 460 + compress(after))
    (home / "deep.jsonl").write_bytes(b'{"a":' * 100_000 + after)
    laughs = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    (home / "aliases.md").write_text(f"---\na0: &a0 a\n{laughs}---\n")
    (home / "deep.md").write_text(f"---\na: {'[' * 100_000}\n---\n")
    (home / "huge.md").write_bytes(megabyte)
    told = json.loads(subprocess.check_output([sys.executable, "-c", CAPPED, home]))
    assert told["bomb.jsonl.gz"] == [{"over the size limit": 1}, ["after"]]
    assert told["bomb.jsonl.zst"] == told["bomb.jsonl.gz"]
    assert told["deep.jsonl"] == [{"not valid JSON": 1}, ["after"]]
    assert "aliases" in told["aliases.md"] and "front matter" in told["deep.md"]
    assert "over 256 kB" in told["huge.md"]


def test_deep_json_is_refused_in_settings_and_in_a_hooks_payload():
    with pytest.raises(ValueError, match="nested too deeply"):
        jsonc.Document("[" * 100_000)
    deep = payloads.shell("postToolUse", "Shell", "ls", tool_output="[" * 100_000)
    with pytest.raises(hooks.UnanswerableError, match="not JSON"):
        hooks.read_moment("cursor", deep)


@pytest.mark.parametrize("rest", ["|" * 19_000, f"echo '{'迁' * 2000}'"], ids=["junk", "long"])
def test_a_long_line_keeps_its_first_command(rest):
    assert steps(f"make test; {rest}")[0].goal == "make test"
