import pytest

from tests import records as r

MONDAY = ("--since", "2026-03-02", "--until", "2026-03-02")


@pytest.fixture(autouse=True)
def question(home):
    asked = r.claude(1, "assistant", "Which rate applies to books?")
    r.append(r.claude_file(home), r.claude(0, "user", "Fix the tax"), asked)


def test_each_format_lists_what_was_left_unfinished(cli):
    found = cli.json("digest", *MONDAY, "--project", "TILL", "--harness", "claude")
    assert (found["sessions"], found["unfinished"][0]["trace_id"]) == (1, r.CLAUDE_TRACE)
    text = cli("digest", *MONDAY).out
    assert "Which rate applies to books?" in text
    assert f"beacon-tui resume {r.CLAUDE_TRACE}" in text
    assert "## Left unfinished · 1\n\n- `Fix the tax`" in cli("digest", *MONDAY, "--markdown").out


def test_open_ranges(cli):
    def span(*flags):
        found = cli.json("digest", *flags)
        return found["since"], found["sessions"]

    assert span("--until", "2026-03-20") == ("2026-03-02", 1)
    assert span("--until", "2026-03-09", "--week") == ("2026-03-03", 0)
    assert span("--since", "0001-01-01", "--until", "9999-12-31") == ("1971-01-01", 1)
    assert "The last was on 2026-03-02." in cli("digest", "--week", "--until", "2026-04-01").out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--since", "2026-02-30"], "is not a day"),
        (["--since", "2026-03-03", "--until", "2026-03-02"], "earlier day first"),
        (["--project", "nowhere"], "No session is from nowhere"),
        (["--harness", "pi"], "choose from claude_code"),
        (["--markdown", "--json"], "choose one"),
    ],
)
def test_bad_input_is_explained(cli, flags, said):
    result = cli("digest", *flags)
    assert (result.status, result.out, said in result.err) == (1, "", True)
