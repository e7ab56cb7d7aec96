import json

import pytest

from beacon_adapters.llm.settings import Models
from beacon_index.model import Content, Event, Evidence, Project, UserError
from beacon_tui.lessons.assist import drafting
from tests.lessons.assist.server import KEY, TRACE, Reply, completion, lesson, message

FIND = ("memory", "evaluations", "find", TRACE)
IMPROVE = ("memory", "evaluations", "improve")


def numbers(cli):
    events = cli.json("traces", "show", TRACE)["events"]
    return {e["number"]: e["id"] for e in events if "alembic upgrade head" in e.get("title", "")}


def test_only_valid_lessons_that_cite_real_events_become_candidates(cli, sample, server, configure):
    configure("[prices.m1]\ninput = 0\noutput = 50\n")
    real, token = numbers(cli), "ghp_" + "a1B2" * 9
    good = lesson(*real, body=f"Run `alembic stamp`, with {token}.")
    bad = [lesson(*real, 999), lesson(), lesson(*real, kind="tip"), lesson(*real, body="TODO")]
    server.answer(completion({"lessons": [good, *bad, good]}))
    planned = cli.json(*FIND, "--dry-run")
    assert planned["cost"].startswith("up to about $0.20")
    assert "agree with --yes" in cli(*FIND).err

    result = cli(*FIND, "--yes", "--json")
    [sent] = server.received
    assert (sent.path, sent.text) == ("/v1/chat/completions", planned["request"])
    assert sent.json["response_format"]["json_schema"]["strict"]
    found = json.loads(result.out)
    [candidate] = found["candidates"]
    assert candidate["evidence"][0]["event_ids"] == list(real.values())
    assert (candidate["state"], token in result.out) == ("candidate", False)
    assert len(found["dropped"]) == 5
    assert "cites event 999, which was not sent" in result.err
    assert "Not in the events that were sent: `alembic stamp`" in result.err
    assert cli.json("inbox")["items"][0]["id"] == candidate["id"]


def test_an_improvement_is_kept_only_when_accepted(cli, sample, server, configure, monkeypatch):
    configure('provider = "anthropic"\nkey_variable = "MY_KEY"\n')
    item = cli.json("inbox")["items"][0]
    assert "put it in MY_KEY" in cli(*IMPROVE, item["id"], "--yes").err
    monkeypatch.setenv("MY_KEY", KEY)
    server.answer(message(lesson(1, 2)))
    shown = cli(*IMPROVE, item["id"], "--yes").out
    assert f"title\n- {item['draft']['title']}\n+ Choose a profile before migrating\n" in shown
    assert cli.json("inbox")["items"][0] == item
    [sent] = server.received
    assert (sent.path, sent.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert sent.headers["anthropic-version"] == "2023-06-01"
    assert sent.json.keys() == {"model", "max_tokens", "system", "messages", "output_config"}

    cli.json(*IMPROVE, item["id"], "--yes", "--accept")
    assert cli.json("inbox")["items"][0]["draft"]["title"] == "Choose a profile before migrating"
    assert cli.json("memory", "list", "--all-projects") == []


async def test_a_reply_that_is_no_use_says_why(workspace, server):
    workspace.settings.models = Models(model="m1", endpoint=server.url, structured=False)
    evidence = Evidence(trace_id=TRACE, events=[Event(id="e", type="command", command="make")])
    [chat] = drafting.writers(workspace)
    question = drafting.ask_to_improve(workspace, Content(), [evidence], Project(id="p"), chat)
    assert "response_format" not in question.body
    for reply, said in [
        (completion(lesson(99)), "cites event 99"),
        (completion('{"title": "Cho', "length"), "cut short"),
        (completion(None, refusal="I cannot"), "declined .“I cannot”"),
        (completion("Sure!"), "not JSON"),
        (Reply({"choices": []}), "not answer in the openai format"),
    ]:
        server.answer(reply)
        with pytest.raises(UserError, match=said):
            await drafting.improve(workspace, question, Content(), print)
    server.answer(completion(f"<think>{{?</think>```json\n{json.dumps(lesson(1))}\n```"))
    better = await drafting.improve(workspace, question, Content(), print)
    assert better.content.tags == ["alembic"]
