import pytest

from tests.cli.processes import log_prompt

TRACE = "session:claude_code:demo-snapshots"
pytestmark = pytest.mark.usefixtures("sample")


def numbers(cli, *flags):
    shown = cli.json("traces", "show", TRACE, *flags)
    return [event["number"] for event in shown["events"]], shown["range"]


def test_sync_gives_the_same_totals_twice(cli):
    first, second = cli.json("sync"), cli.json("sync")
    assert first.keys() >= {"traces", "events", "skipped", "seconds"}
    assert (second["traces"], second["events"], second["skipped"]) == (5, first["events"], 0)


def test_list_pages_newest_first(cli):
    pages = [cli.json("traces", "list", "--limit", 2, "--page", n) for n in (1, 2, 3, 4)]
    assert [p["returned"] for p in pages] == [2, 2, 1, 0]
    assert [p["truncated"] for p in pages] == [True, True, False, False]
    assert {p["total_matched"] for p in pages} == {5}
    traces = [trace for page in pages for trace in page["traces"]]
    assert traces == sorted(traces, key=lambda trace: trace["updated_at"], reverse=True)
    assert traces[-1]["session"] == {
        "id": "demo-snapshots",
        "working_directory": "/demo/storefront",
    }
    assert traces[-1].keys() >= {"id", "event_count", "harness", "content", "sharing", "title"}
    assert [cli.json("traces", "list", "--limit", n)["limit"] for n in (0, 9999)] == [500, 2000]


def test_list_filters(cli):
    assert [t["id"] for t in cli.json("traces", "list", "-q", "webkit")["traces"]] == [TRACE]
    shared = cli.json("traces", "list", "--state", "shared")
    assert (shared["traces"], shared["filters"]) == ([], {"state": "shared"})
    assert cli.json("traces", "list", "--user", "--visibility", "private")["returned"] == 5


def test_search_finds_traces_or_events(cli):
    assert cli.json("traces", "search", "PARCEL_PROFILE")["total_matched"] == 3
    assert cli.json("traces", "search", "--update-snapshots")["traces"][0]["id"] == TRACE
    found = cli.json("traces", "search", "webkit", "--result-level", "event")
    [match] = found["events"]
    assert (match["trace"]["id"], match["event"]["number"]) == (TRACE, 2)
    assert "webkit" in match["snippet"]
    assert cli.json("traces", "search", 'zzyzx AND ("')["traces"] == []


def test_show_pages_and_centres_as_beacon_does(cli):
    span = {"total_events": 9, "returned_events": 2, "offset": 8, "limit": 2}
    assert numbers(cli, "--offset", 8, "--limit", 5) == ([8, 9], span)
    past_the_end = {"total_events": 9, "returned_events": 0, "offset": 10}
    assert numbers(cli, "--offset", 50) == ([], past_the_end)
    around = ("--before", 1, "--after", 1, "--around-event")
    assert numbers(cli, *around, 1)[0] == [1, 2, 3]
    assert numbers(cli, *around, 5, "--event-type", "COMMAND")[0] == [4, 6]
    assert numbers(cli, "--event-type", "error,agent_text")[0] == [2, 6, 8]


def test_a_failure_names_the_events_that_show_gives(cli):
    events = {e["id"]: e for e in cli.json("traces", "show", TRACE)["events"]}
    by_verdict = {f["verdict"]: f for f in cli.json("traces", "failures", TRACE)["failures"]}
    fixed, unfixed = by_verdict["corrected"], by_verdict["unresolved"]
    failed, fix = events[fixed["event_id"]], events[fixed["fix_event_id"]]
    assert (failed["outcome"], failed["tool_call_id"]) == ("failed", fixed["call_id"])
    assert (fix["outcome"], fix["command"]["command"]) == ("ok", fixed["fix_command"])
    assert [unfixed[f"fix_{key}"] for key in ("event_id", "call_id", "command")] == [None] * 3
    assert fixed.keys() >= {"trace_id", "command", "signature", "lesson_score"}


@pytest.mark.parametrize("before_command", [True, False])
def test_log_path_names_a_beacon_log(cli, tmp_path, before_command):
    log_prompt(tmp_path / "my.jsonl", "From elsewhere")
    flag, command = ["--log-path", tmp_path / "my.jsonl"], ["traces", "list", "-q", "elsewhere"]
    listed = cli.json(*(flag + command if before_command else command + flag))
    assert [trace["id"] for trace in listed["traces"]] == ["session:cursor:s1"]


def test_escapes_in_a_transcript_are_shown_as_text(cli, home):
    log_prompt(home / ".beacon/endpoint/logs/runtime.jsonl", "hi \x1b[2J\x07\x9b\u202e [bold]")
    for command in (["list"], ["show", "session:cursor:s1"], ["search", "bold"]):
        assert "␛[2J␇<U+009B><U+202E> [bold]" in cli("traces", *command).out
        assert "\x1b" not in cli("traces", *command, "--json").out


def test_a_damaged_line_is_told_on_stderr_and_hides_nothing(cli, home):
    with (home / ".beacon/endpoint/logs/runtime.jsonl").open("a") as log:
        log.write("{oops\n")
    assert "runtime.jsonl" in cli("sync").err
    totals = cli.json("sync")
    assert (totals["traces"], totals["skipped"]) == (5, 1)


def test_a_named_home_has_data_of_its_own(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("BEACON_TUI_DATA_DIR")
    other = tmp_path / "other"
    other.mkdir()
    assert cli.json("sync")["traces"] == 5
    assert cli.json("--home", other, "sync")["traces"] == 0
    assert (other / ".local/share/beacon-tui/history.db").exists()


@pytest.mark.usefixtures("sample")
def test_the_inbox_filters_and_failures_lists_the_other_findings(cli):
    def count(*flags):
        return len(cli.json("inbox", *flags)["items"])

    assert (count(), count("--all"), count("--since", "2999-01-01")) == (4, 6, 0)
    assert (count("--project", "storefront"), count("--harness", "cursor")) == (2, 2)
    (correction,) = cli.json("traces", "failures")["corrections"]
    events = cli.json("traces", "show", correction["trace_id"])["events"]
    assert [event["id"] for event in events if event.get("correction")] == [correction["event_id"]]


def test_the_query_grammar_holds_on_the_command_line(cli):
    def ids(query):
        listed = cli.json("traces", "list", "-q", query)["traces"]
        assert listed == cli.json("traces", "search", query)["traces"]
        return {trace["id"] for trace in listed}

    assert ids("webkit is:failed") == ids("demo-snapshots harness:claude") == {TRACE}
    assert ids("demo-snapshots harness:cursor") == ids("webkit -harness:claude") == set()
    assert ids("-project:storefront") == ids("") - ids("project:storefront")
    failed = cli.json("traces", "search", "is:failed", "--result-level", "event")["events"]
    times = [match["event"]["timestamp"] for match in failed]
    assert len(times) > 2 and times == sorted(times, reverse=True)
    for level in ("trace", "event"):
        assert "is not a time" in cli("traces", "search", "since:x", "--result-level", level).err
