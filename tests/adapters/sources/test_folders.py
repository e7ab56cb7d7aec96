"""Each harness's own ways to move its files."""

import pytest

from beacon_adapters.destinations.files import KINDS
from beacon_adapters.sources import all_sources
from beacon_adapters.sources.kit.source import Home
from tests.records import append

CLAW = "agents/main/sessions/a.jsonl"


def stores(home):
    return [store.path for source in all_sources() for store in source.stores(home)]


@pytest.mark.parametrize(
    ("environment", "store"),
    [
        ({"PI_CODING_AGENT_SESSION_DIR": "~/moved "}, "moved/a.jsonl"),
        ({"PI_CODING_AGENT_SESSION_DIR": "~nobody-here/a"}, ".pi/agent/sessions/--a--/a.jsonl"),
        ({"OPENCLAW_HOME": "~/svc"}, f"svc/.openclaw/{CLAW}"),
        ({"OPENCLAW_HOME": "undefined"}, f".openclaw/{CLAW}"),
        ({"OPENCLAW_HOME": "~/svc", "OPENCLAW_PROFILE": "work"}, f"svc/.openclaw-work/{CLAW}"),
        ({"OPENCLAW_HOME": "~/svc", "OPENCLAW_STATE_DIR": "~/state"}, f"svc/state/{CLAW}"),
        ({}, ".openclaw-dev/agents/ops/agent/openclaw-agent.sqlite"),
        ({}, f".clawdbot/{CLAW}"),
        ({"HERMES_HOME": "~/h/profiles/a"}, "h/profiles/b/state.db"),
        ({"OPENCODE_DB": "mine/work.sqlite"}, ".local/share/opencode/mine/work.sqlite"),
        ({"OPENCODE_DB": ":memory:"}, ".local/share/opencode/opencode.db"),
    ],
)
def test_variables(home, environment, store):
    append(home / store)
    assert [path for path in stores(Home(home, environment)) if home in path.parents] == [
        home / store
    ]


@pytest.mark.parametrize(
    ("settings", "content", "store"),
    [
        (".pi/agent/settings.json", b'\xef\xbb\xbf{"sessionDir": "~/moved"}\r\n', "a.jsonl"),
        (".openclaw/openclaw.json", b"{agents: [{agentDir: '~/moved'}]}", "openclaw-agent.sqlite"),
    ],
)
def test_settings(home, settings, content, store):
    append(home / settings, content)
    path = append(home / "moved" / store)
    assert stores(Home(home)) == [path]


def test_the_settings_in_a_named_home_lead_nowhere_outside_it(home):
    append(home / ".pi/agent/settings.json", {"sessionDir": "~/../outside"})
    append(home.parent / "outside/a.jsonl")
    assert stores(Home(home)) == []


@pytest.mark.parametrize(
    ("kind", "environment", "active", "folder"),
    [
        ("hermes_memory", {}, b"\xef\xbb\xbfWork\r\n", ".hermes/profiles/work"),
        ("hermes_memory", {}, b"default", ".hermes"),
        ("hermes_memory", {}, b"../../etc", ".hermes"),
        ("hermes_memory", {"HERMES_HOME": "~/.hermes/profiles/a"}, b"work", ".hermes/profiles/a"),
        ("openclaw_memory", {"OPENCLAW_PROFILE": "work"}, b"", ".openclaw-work/workspace"),
        ("openclaw_memory", {"OPENCLAW_PROFILE": "Default"}, b"", ".openclaw/workspace"),
        ("openclaw_memory", {"OPENCLAW_WORKSPACE_DIR": "~/desk"}, b"", "desk"),
    ],
)
def test_lessons_go_to_the_active_profile(home, kind, environment, active, folder):
    append(home / ".hermes/active_profile", active)
    assert KINDS[kind].personal.folder(Home(home, environment), home) == home / folder
