"""record.py, with `beacon-tui connect --yes` run between its set-up and the harness's start.

record.py rewrites each harness's list of servers to hold only its own `notes`, so our server is
there only if `connect` has put it there. real_harnesses.py runs this inside the throw-away root.
"""

import subprocess
import sys
import time

sys.path.insert(0, "/opt/record")

import record
from harnesses import HARNESSES, HOME

NAME = sys.argv[1]
FIRST_REPLY_SECONDS = 20


class Connected(HARNESSES[NAME]):
    def setup(self):
        environment = super().setup()
        subprocess.run([HOME / ".local/bin/beacon-tui", "connect", "--yes"], check=True)
        # From here on the name only spells the scripted model's calls.
        self.server = "beacon_tui" if NAME == "codex" else "beacon-tui"
        return environment

    def argv(self, prompt, resume):
        # Headless, nobody is there to answer Claude Code's question before a first call.
        consent = ["--allowedTools", "mcp__beacon-tui"] if NAME == "claude" else []
        return [*super().argv(prompt, resume), *consent]


class Unhurried(record.Script):
    """Harnesses start MCP servers in the background, and an instant model would outrun them."""

    def reply(self, api, body):
        if not self.played and self.thread_of(body) == "main":
            time.sleep(FIRST_REPLY_SECONDS)
        return super().reply(api, body)


HARNESSES[NAME], record.Script = Connected, Unhurried
sys.exit(record.main())
