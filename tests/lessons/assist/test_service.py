import asyncio

import pytest

from beacon_adapters.http import Key, ServiceError, UnusableError
from beacon_adapters.llm import evaluator
from beacon_adapters.llm.chat import Chat
from beacon_adapters.llm.service import Service
from beacon_adapters.llm.settings import Models
from beacon_index.model import UserError
from beacon_tui.settings import load_settings
from tests.lessons.assist.server import HANG, KEY, Reply, Server, error, scores


@pytest.fixture
def post(server):
    def post(*replies, key=KEY, timeout=10):
        server.answer(*replies)
        return Service(server.url, "m1", timeout, Key(key, "SOME_KEY")).post("{}", lambda _: None)

    return post


@pytest.fixture
def waits(monkeypatch):
    waits, sleep = [], asyncio.sleep

    async def note(seconds):
        waits.extend([seconds] * bool(seconds))
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note)
    return waits


async def test_backs_off_as_told_or_else_by_doubling(post, waits):
    reply = await post(error(429), error(529), error(429, retry_after="7"), scores())
    assert reply["model"] == "jev-1.13.0"
    assert waits == [1, 2, 7]


@pytest.mark.parametrize("status", [408, 409, 500, 502, 503, 504, 520, 599])
async def test_retries_what_the_vendors_sdks_retry(post, waits, status):
    assert (await post(error(status), scores()))["model"] == "jev-1.13.0"
    assert waits == [1]


@pytest.mark.parametrize(
    ("reply", "kind", "said", "requests"),
    [
        (error(529), ServiceError, "is busy", 5),
        (error(429, retry_after="3600"), ServiceError, "try again in 3600 s", 1),
        (error(429, "Out of money", "insufficient_quota"), ServiceError, "credit", 1),
        (Reply({"detail": {"message": "Top up"}}, 402), ServiceError, "402: Top up", 1),
        (error(401, f"Wrong key {KEY[:11]}***"), ServiceError, "check SOME_KEY", 1),
        (error(400, f"What is {KEY}?"), UnusableError, r"What is \[REDACTED\]", 1),
        (Reply(b"<html>", 502), ServiceError, "502; try again later", 5),
        (Reply(b"", 307, (("location", "/other"),)), ServiceError, "307", 1),
        (Reply(b"<html>"), UnusableError, "not answer in JSON", 1),
        (Reply(b" " * (2**21 + 1)), UnusableError, "over 2 MiB", 1),
    ],
)
async def test_an_error_says_what_to_do_and_never_the_key(
    post, server, waits, reply, kind, said, requests
):
    with pytest.raises(kind, match=said) as raised:
        await post(reply)
    assert KEY[:11] not in str(raised.value)
    assert len(server.received) == requests


async def test_a_request_for_this_machine_goes_through_no_proxy(post, server, monkeypatch):
    with Server() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        await post(scores())
        proxy.shutdown()
    assert (len(server.received), proxy.received) == (1, [])


async def test_silence_times_out(post):
    with pytest.raises(ServiceError, match="did not answer in"):
        await post(HANG, timeout=0.05)


async def test_a_key_that_cannot_be_a_header_is_named_and_not_shown(post, server):
    with pytest.raises(ServiceError, match=r"^SOME_KEY has characters that no key has; set it"):
        await post(scores(), key=f"{KEY}\nmore")
    assert not server.received


def test_a_key_that_is_in_the_text_is_taken_out():
    service = evaluator.choose({"TYPESAFE_API_KEY": KEY}).service
    assert KEY not in service.written({"output": f"echo {KEY}"}) + repr(service)


def test_flags_outrank_variables_and_a_vendor_needs_a_key():
    variables = {"BEACON_EVALUATOR": "SubQ", "SUBQ_API_KEY": " ", "BEACON_SUBQ_MODEL": "a"}
    chosen = evaluator.choose(variables | {"BEACON_SUBQ_API_KEY": "k\r\n"}, {"--subq-model": "b"})
    assert (chosen.name, chosen.service.model, chosen.service.key.value) == ("subq", "b", "k")
    with pytest.raises(ServiceError, match="put it in SUBQ_API_KEY"):
        evaluator.choose(variables).service.check()


def test_reads_each_documented_form_of_scores():
    answers = {"task_success": {"probability": 1.7}, "reusable_correction": {"score": 0.5}}
    assert evaluator.read_scores({"answers": answers}).score == 0.5
    listed = [{"id": "task_success", "probability": 0.3}, {"id": "evidence_supported"}, 7]
    read = evaluator.read_scores({"results": listed, "score": 0.9, "usage": {"cost_usd": 0.2}})
    assert (read.probabilities["task_success"], read.score, read.cost) == (0.3, 0.9, 0.2)
    with pytest.raises(UnusableError):
        evaluator.read_scores({"answers": {"task_success": {"noul": float("nan")}}})


def test_a_vendors_key_goes_only_to_that_vendor():
    keys = {"OPENAI_API_KEY": KEY}
    own = Chat(Models(model="m"), keys)
    assert (own.service.url, own.service.key.value) == (
        "https://api.openai.com/v1/chat/completions",
        KEY,
    )
    assert "max_completion_tokens" in own.request_body("", "", {})
    for ending in ("", "/v1/", "/v1/chat/completions"):
        local = Chat(Models(model="m", endpoint=f"http://localhost:1{ending}"), keys).service
        assert (local.url, local.key.value) == ("http://localhost:1/v1/chat/completions", "")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (f'key_variable = "{KEY}"', "not the key"),
        (f'api_key = "{KEY}"', "is not a setting"),
        (f'endpoint = "http://me:{KEY}@localhost"', "take the key out"),
        (f'endpoint = "http://localhost?api-key={KEY}"', "take the key out"),
        ('endpoint = "localhost:8080"', "a whole address"),
        ('provider = "Anthropic"', "give it a `model`"),
    ],
)
def test_a_mistaken_setting_is_explained_without_its_value(tmp_path, line, said):
    (path := tmp_path / "settings.toml").write_text(f"[models]\n{line}\n")
    with pytest.raises(UserError, match=said) as raised:
        load_settings(path)
    assert KEY not in str(raised.value)
