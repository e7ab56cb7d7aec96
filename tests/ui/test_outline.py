import random

import pytest

from beacon_index.model import SECOND, Line
from beacon_tui.ui.outline import loading
from beacon_tui.ui.outline.folding import Arrangement, Level, Outline
from beacon_tui.ui.outline.loading import glimpse, load
from beacon_tui.ui.outline.text_search import TextSearch
from tests import records as r
from tests.ui.driver import log, log_command

TRACE = "session:cursor:s"
_TYPES = {"p": "user_message", "a": "agent_message", "t": "agent_reasoning", "q": "token_usage"}


def line(n, letter, title="", outcome="ok"):
    """r reads, e edits and c runs; a digit is a reply by that sub-agent."""
    kind = _TYPES.get(letter) or {"r": "file", "e": "file", "c": "command"}.get(letter, _TYPES["a"])
    agent, label = letter * letter.isdigit(), "read" * (letter == "r")
    return Line(f"e{n}", kind, "", (n + 1) * SECOND, outcome, agent, label, title, None, None, 0, 0)


def outline(lines, arrangement):
    if isinstance(lines, str):
        lines = [line(n, letter) for n, letter in enumerate(lines)]
    return Outline().arranged(arrangement).with_events(lines, [])


@pytest.mark.parametrize(
    ("arrangement", "rows"),
    [
        (Arrangement(), [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13]),
        (Arrangement(Level.READS), [0, 1, 6, 7, 8, 9, 10, 11, 12, 13]),
        (Arrangement(Level.AGENTS), [0, 1, 6, 7, 10, 11, 12, 13]),
        (Arrangement(Level.TURNS), [0, 11]),
        (Arrangement(kinds=frozenset({"edits", "prompts"})), [0, 10, 11]),
    ],
)
def test_levels_and_filters(arrangement, rows):
    assert outline("prtrrq1212eprr", arrangement).rows == rows


@pytest.mark.parametrize(
    ("command", "outcome", "folds"),
    [
        ("cd src && rg -n 'a|b' . | head -5", "ok", True),
        ("sed -n '1,80p' app.py", "ok", True),
        ("cat missing.txt", "failed", False),
        ("cat > app.py", "ok", False),
        ("ls && rm -r build", "ok", False),
        ("cat $(make name)", "ok", False),
    ],
)
def test_only_commands_that_just_look_fold_as_reads(command, outcome, folds):
    lines = [line(0, "r"), line(1, "c", command, outcome), line(2, "r")]
    assert (outline(lines, Arrangement(Level.READS)).rows == [0]) == folds


def test_any_changes_give_the_same_rows_as_starting_afresh():
    chance = random.Random(5)
    for _ in range(60):
        kinds = frozenset(chance.sample(["reads", "replies", "prompts"], chance.choice([0, 0, 2])))
        lines, now = [], outline("", Arrangement(chance.choice(list(Level)), kinds))
        for _ in range(12):
            lines = lines[: chance.randint(len(lines) // 2, len(lines) + 9)]
            for letter in chance.choices("prrrrrtqe112", k=chance.randint(1, 9)):
                lines.append(line(len(lines), letter))
            wanted = chance.choice(lines).id
            now = now.with_events(lines, []).revealing(wanted)
            afresh = outline(lines, now.arrangement)
            assert now.row_of(wanted) is not None
            assert (now.rows, now.folds) == (afresh.rows, afresh.folds)
            assert now.catalogue[:4] == afresh.catalogue[:4]


def test_loading_changes_equals_loading_everything(home, empty):
    chance, loaded = random.Random(1), None
    for n in range(12):
        at = chance.choice([n, n, n - 6]) * 10
        log(home, "s", "prompt.submitted", at, prompt={"text": f"step {n}"})
        log_command(home, "s", f"make {n}", after=at + 1)
        history, before = r.ingest(empty), loaded
        if n % 5 == 4:
            history.db.run("DELETE FROM events WHERE id = ?", before.lines[1].id)
            history.db.run(
                "UPDATE traces SET summary = json_set(summary, '$.events', ?)",
                len(history.lines(TRACE)),
            )
        loaded = load(history, TRACE, before)
        assert loaded.lines == history.lines(TRACE)
    log_command(home, "s", "make last", after=999)
    r.ingest(empty)
    before = load(history, TRACE)
    log_command(home, "s", "make more", after=1000)
    assert load(r.ingest(empty), TRACE, before).lines[0] is before.lines[0]


def test_a_glimpse_knows_where_it_is(home, empty, monkeypatch):
    monkeypatch.setattr(loading, "GLIMPSE", 6)
    for n in range(20):
        log_command(home, "s", f"make {n}", after=n // 8)
    history = r.ingest(empty)
    lines = history.lines(TRACE)
    for where, skipped in (({}, 0), ({"end": True}, 14), ({"around": lines[10].id}, 7)):
        seen = glimpse(history, TRACE, **where)
        assert (seen.skipped, seen.lines) == (skipped, lines[skipped : skipped + 6])


def test_finding_reads_whole_texts_from_the_cursor_on(home, empty):
    for n, output in enumerate(["x\n" * 900 + "a Needle(", "hay", "needle("]):
        log_command(home, "s", f"make {n}", output=output, after=n)
    history = r.ingest(empty)
    for text, hits in (("needle(", [0, 2]), ("Needle(", [0]), ("make 1", [1])):
        finding = TextSearch(text, history.lines(TRACE), 1)
        while finding.pending:
            finding.found(finding.search(history, TRACE, finding.pending[0]))
        assert finding.hits == hits
