import pytest

from beacon_index.model import Event
from beacon_tui.insight.commands import changed_words
from beacon_tui.insight.errors import error_line, signature
from beacon_tui.insight.failures import find_failures


def story(*steps):
    """Steps are `✗ command`, `✓ command`, `? command` or `edit`."""
    outcomes = {"✗": "failed", "✓": "ok", "?": "unknown"}
    return [
        Event(id=str(n), type="file", path="a.py", operation="modify", outcome="ok")
        if step == "edit"
        else Event(id=str(n), type="command", command=step[2:], outcome=outcomes[step[0]])
        for n, step in enumerate(steps)
    ]


@pytest.mark.parametrize(
    ("steps", "verdict", "fix"),
    [
        (["✗ pytest", "✓ ls", "edit", "✓ ENV=test pytest"], "corrected", "3"),
        (["✗ pytest -q", "✓ cd api && uv run pytest -q"], "corrected", "1"),
        (["✗ npm test", "✓ npm install", "✓ npm test"], "prepared", "2"),
        (["✗ go test ./...", "edit", "✓ go test ./... 2>&1 | tail"], "edited", "2"),
        (["✗ git push", "✓ git status", "✓ git push"], "retried", "2"),
        (["✗ cd src && grep -r needle .", "✓ grep -r pin ."], "harmless", None),
        (["✗ make build", "✓ make clean", "? make build"], "unresolved", None),
    ],
)
def test_verdicts(steps, verdict, fix):
    (failure,) = find_failures("t", story(*steps))
    assert (failure.verdict, failure.fix_event_id) == (verdict, fix)


def test_another_agents_success_is_not_the_fix():
    failed, passed = story("✗ pytest", "✓ pytest -x")
    passed.agent = "helper"
    assert find_failures("t", [failed, passed])[0].verdict == "unresolved"


def test_the_error_is_found_among_noise_and_known_again_elsewhere():
    output = "collecting\nTraceback:\n  File a\n\x1b[31mOSError: cannot open {}\x1b[0m\n1 failed"
    one, two = (error_line(output.format(path)) for path in ("/a/b.py:12", "/srv/c.py:907"))
    assert one == "OSError: cannot open /a/b.py:12"
    assert signature(one, "x") == signature(two, "x") != signature("OSError: disk full", "x")


def test_changed_words_are_whole_words():
    before, after = "make -j2 test", "CI=1 make test"
    removed, added = changed_words(before, after)
    assert [before[r.start : r.stop] for r in removed] == ["-j2"]
    assert [after[r.start : r.stop] for r in added] == ["CI=1"]
