import json
from contextlib import closing

import pytest

from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.mcp.background import Background
from beacon_tui.mcp.transcripts import PAGE_BYTES
from tests.cli.processes import ask
from tests.mcp.calls import refusal, titles
from tests.records import CLAUDE_TRACE, CWD, append, claude, claude_file, claude_run, ingest

OTHER = {"cwd": "/srv/vault", "sessionId": "other"}
OTHER_TRACE = "session:claude_code:other"
ERROR = 'File "/srv/till/app.py", line 3\nRuntimeError: TILL_ENV is not set'


@pytest.fixture
def sessions(home):
    for at, name, fields in ((0, "till", {}), (100, "vault", OTHER)):
        append(
            claude_file(home, *[fields["sessionId"]] if fields else []),
            claude(at, "user", f"Repair the {name} tests", **fields),
            *claude_run(at + 1, "pytest tests", ERROR, 1, **fields),
            *claude_run(at + 3, f"TILL_ENV={name} pytest tests", "4 passed", **fields),
        )


async def fixes(client, error, **arguments):
    found = await ask(client, "find_fix", error=error, **arguments)
    return [fix["fix_command"] for fix in found["fixes"]]


async def test_a_past_fix_is_found_by_its_error_and_leads_to_its_session(
    sessions, workspace, agent
):
    ingest(workspace)
    async with agent(f"{CWD}/src") as client:
        for same in (ERROR.replace("3", "71"), f"$ make\n{ERROR}", "TILL_ENV is not set"):
            assert await fixes(client, same) == ["TILL_ENV=till pytest tests"]
        for other in ("RuntimeError: REDIS_URL is not set", "error", "???"):
            assert await fixes(client, other) == []
        found = await ask(client, "find_fix", error=ERROR)
        [fix] = found["fixes"]
        assert fix["unreviewed"] and "Unreviewed" in found["warning"]
        place = {key: fix[key] for key in ("trace_id", "event_id")}
        page = await ask(client, "get_trace", **place, limit=1)
        [event] = page["events"]
        assert (event["command"], event["outcome"]) == ("pytest tests", "failed")
        assert page["unreviewed"]


async def test_only_the_settings_open_other_projects_sessions(sessions, workspace, agent):
    ingest(workspace)

    async def found(**arguments):
        result = await ask(client, "search_traces", **arguments)
        assert result["unreviewed"]
        return {trace["trace_id"] for trace in result["traces"]}

    async with agent(CWD) as client:
        assert await found(q="repair") == await found() == {CLAUDE_TRACE}
        assert await found(q="repair", project="till") == {CLAUDE_TRACE}
        assert await found(q="project:vault") == set()
        assert "not found" in await refusal(client, "get_trace", trace_id=OTHER_TRACE)
        for project in ("/srv/vault", "vault", "../vault", "/srv"):
            assert "all_projects" in await refusal(client, "search_traces", project=project)
            await refusal(client, "get_trace", trace_id=OTHER_TRACE, project=project)
            assert await fixes(client, ERROR, project=project) == []

        workspace.settings.mcp.all_projects = True
        assert await found(q="repair") == {CLAUDE_TRACE, OTHER_TRACE}
        assert await found(q="repair", project="vault") == {OTHER_TRACE}
        assert len(await fixes(client, ERROR)) == 2
        assert (await ask(client, "get_trace", trace_id=OTHER_TRACE))["events"]


@pytest.mark.parametrize("limit", [1, 100])
async def test_pages_are_capped_and_leave_out_no_event(home, workspace, agent, limit):
    runs = (claude_run(at, f"show {at}", f"{'迁 ' * (6000 // limit + 500)}end") for at in range(10))
    append(claude_file(home), *(record for run in runs for record in run))
    ingest(workspace)
    commands, offset = [], 1
    async with agent(CWD) as client:
        while offset:
            page = await ask(client, "get_trace", trace_id=CLAUDE_TRACE, offset=offset, limit=limit)
            assert len(json.dumps(page, ensure_ascii=False).encode()) < PAGE_BYTES + 1000
            assert all(e["truncated"] and e["output"].endswith("end") for e in page["events"])
            commands += [event["command"] for event in page["events"]]
            offset = page.get("next_offset")
    assert commands == [f"show {at}" for at in range(10)]


async def test_the_server_imports_for_itself_and_then_frees_the_lock(sessions, workspace, agent):
    with closing(Background(workspace.places, patience=60)) as background:
        async with agent(CWD, background) as client:
            assert await fixes(client, ERROR) == ["TILL_ENV=till pytest tests"]
        assert not Ingestor(workspace).catch_up()
    assert Ingestor(workspace).wait_until_current()


async def test_it_answers_during_another_processs_import_and_says_so(sessions, workspace, agent):
    with (
        Ingestor(workspace).turn(),
        closing(Background(workspace.places, patience=0.2)) as background,
    ):
        async with agent(CWD, background) as client:
            assert await titles(client) == []
            assert "being imported" in (await ask(client, "search_traces", q="repair"))["notice"]
