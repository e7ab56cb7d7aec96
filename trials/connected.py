"""record.py, with `beacon-tui connect --yes` run between its set-up and the harness's start.

record.py rewrites each harness's list of servers to hold only its own `notes`, so our server is
there only if `connect` has put it there. real_harnesses.py runs this inside the throw-away root.
"""

import json
import subprocess
import sys
from importlib import metadata

sys.path.insert(0, "/opt/record")

import record
from harnesses import HARNESSES, HOME, KEY, Harness, configure
from mock_model import Call

NAME = sys.argv[1]
HERMES = "/opt/harness/hermes"
USERS_CONSENT = {
    # Headless, nobody is there to answer Claude Code's question before a first call,
    "claude": ["--allowedTools", "mcp__beacon-tui"],
    # nor to trust the hooks in Codex's /hooks.
    "codex": ["--dangerously-bypass-hook-trust"],
    "codex-classic": ["--dangerously-bypass-hook-trust"],
}


class Hermes(Harness):
    package, shell_tool = HOME / ".hermes-version", "terminal"

    def setup(self):
        (installed,) = metadata.distributions(name="hermes-agent", path=[HERMES])
        configure(self.package / "package.json", {"version": installed.version})
        (HOME / ".hermes").mkdir(exist_ok=True)
        (HOME / ".hermes/config.yaml").write_text(
            f"model:\n  provider: custom\n  default: mock-model\n  base_url: {self.url}/v1\n"
            f"  api_key: {KEY}\n  context_length: 200000\nsecurity:\n  tirith_enabled: false\n"
        )
        return {}

    def argv(self, prompt, resume):
        start = (
            f"import site; site.addsitedir({HERMES!r}); from hermes_cli.main import main; main()"
        )
        return ["python3", "-s", "-c", start, "chat", "--yolo", "-q", prompt]

    def shell(self, command, why):
        return Call("terminal", {"command": command})

    def read(self, path):
        return Call("read_file", {"path": path})

    def mcp(self, tool, args):
        return Call(f"mcp__{self.server}__{tool}", args)


class OpenClaw(Harness):
    package, shell_tool = "openclaw", "exec"

    def setup(self):
        model = {"id": "mock-model", "name": "mock", "contextWindow": 200000}
        provider = {"baseUrl": f"{self.url}/v1", "apiKey": KEY, "api": "openai-completions"}
        agent = {"model": "mock/mock-model", "workspace": str(self.repo), "skipBootstrap": True}
        settings = {
            "models": {"providers": {"mock": {**provider, "models": [model]}}},
            "agents": {"defaults": agent},
            "tools": {"toolSearch": False},
        }
        (HOME / ".openclaw").mkdir(exist_ok=True)
        (HOME / ".openclaw/openclaw.json").write_text(json.dumps(settings, indent=2))
        return {}

    def argv(self, prompt, resume):
        session = self.url.rpartition(":")[2]
        return ["openclaw", "agent", "--local", "--session-id", session, "--message", prompt]

    def shell(self, command, why):
        return Call("exec", {"command": command})

    def read(self, path):
        return Call("read", {"path": path})

    def mcp(self, tool, args):
        return Call(f"{self.server}__{tool}", args)


HARNESSES |= {"hermes": Hermes, "openclaw": OpenClaw}


class Connected(HARNESSES[NAME]):
    def setup(self):
        environment = super().setup()
        subprocess.run([HOME / ".local/bin/beacon-tui", "connect", "--yes"], check=True)
        # From here on the name only spells the scripted model's calls.
        self.server = "beacon_tui" if NAME.startswith(("codex", "hermes")) else "beacon-tui"
        return environment

    def argv(self, prompt, resume):
        return [*super().argv(prompt, resume), *USERS_CONSENT.get(NAME, [])]


HARNESSES[NAME] = Connected
sys.exit(record.main())
