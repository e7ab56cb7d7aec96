"""Measures both sides of redaction on a home directory, which is only read.

usage: python benchmarks/redaction.py HOME

Spoiled: imports HOME as it is, and prints every place that was masked.
Leaked: imports a copy with secrets planted after every "the " and "import ", in files and in
databases, then looks for them in every byte and every unpacked event of the data directory.
"""

import itertools
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import zstandard

from beacon_index.model.text import MASK
from beacon_index.text.searchable import searchable
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.workspace import Places, Workspace

MARK = "zq7planted"
BODY = f"{MARK}4Xk92Lm0Qr8Tv5Wy1Ab6Cd3Ef7"
SECRETS = [
    *(f"{prefix}{BODY}" for prefix in ("sk-ant-api03-", "ghp_", "xoxb-", "glpat-", "AIza", "hf_")),
    f"eyJhbGciOiJIUzI1NiJ9.eyJ{BODY}.{BODY}",
    f"postgres://app:{BODY}@db/app",
    f"--password {BODY}",
    f"--api-key={BODY}",
    f"SERVICE_TOKEN={BODY}",
    f"client_secret: '{BODY}'",
    f"Authorization: Bearer {BODY}",
    f"Authorization: ApiKey {BODY}",
    f"DB_PASSWORD_PROD=${BODY}(&;1",
    f"<password>{BODY}</password>",
    f"app:{BODY}@tcp(db)",
    f"curl -su app:{BODY}",
    f"define('API_KEY_2', '{BODY}');",
    f"-----BEGIN RSA PRIVATE KEY----- {BODY} -----END RSA PRIVATE KEY-----",
]


def plant(home: Path) -> int:
    turn = itertools.count()

    def planted(value: object) -> object:
        if isinstance(value, bytes):
            return str(planted(value.decode("latin-1"))).encode("latin-1")
        if not isinstance(value, str):
            return value
        return re.sub(
            "the |import ", lambda m: f"{m[0]}{SECRETS[next(turn) % len(SECRETS)]} ", value
        )

    for path in [path for path in home.rglob("*") if path.is_file()]:
        path.chmod(0o600)
        if not path.read_bytes().startswith(b"SQLite format 3"):
            path.write_bytes(planted(path.read_bytes()))
            continue
        with closing(sqlite3.connect(path)) as db, db:
            db.create_function("planted", 1, planted)
            columns = """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
                WHERE t.type = 'table'"""
            for table, column in db.execute(columns).fetchall():
                with suppress(sqlite3.Error):
                    db.execute(f'UPDATE "{table}" SET "{column}" = planted("{column}")')
    return next(turn)


def imported(home: Path, data: Path) -> list[str]:
    with Workspace(Places.choose(home, data)) as workspace:
        Ingestor(workspace).catch_up()
        history = workspace.history
        return [searchable(e) for trace in history.traces() for e in history.events(trace.id)]


def leaks(data: Path) -> int:
    stored = [path.read_bytes() for path in data.rglob("*") if path.is_file()]
    with closing(sqlite3.connect(data / "history.db")) as db:
        stored += [zstandard.decompress(body) for (body,) in db.execute("SELECT body FROM blocks")]
    return sum(content.count(MARK.encode()) for content in stored)


def main(original: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        home = shutil.copytree(original, scratch / "home")
        texts = imported(home, scratch / "plain")
        masked = [m[0] for t in texts for m in re.finditer(f".{{0,50}}{re.escape(MASK)}", t)]
        print(*map(ascii, masked), sep="\n")
        size = sum(map(len, texts)) / 1e6
        print(f"masked   {len(masked)} places in {len(texts):,} events, {size:.1f} MB of text")
        count = plant(home)
        reached = sum(text.count(MASK) for text in imported(home, scratch / "planted"))
        print(f"planted  {count:,} secrets of {len(SECRETS)} kinds; {reached:,} masks were stored")
        print(f"leaked   {leaks(scratch / 'planted')}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
