"""Closes the loop in the demo: once a guard is approved, an agent makes the same mistake."""

import json
from contextlib import suppress

from beacon_adapters.harnesses.hooks import UnanswerableError
from beacon_index.model import SECOND
from beacon_tui.demo.writers import Step, Story, write
from beacon_tui.hook.answer import answer
from beacon_tui.scheduler import Job

_SESSION, _FOLDER = "demo-next-agent", "/demo/parcel-api"
_MISTAKE = "alembic upgrade head"


class NextAgent(Job):
    """The agent is scripted. The refusal comes from the real hook, and from the user's lesson."""

    title = "Demo"
    seconds = 1
    _has_come = False

    def run(self) -> list[str]:
        if not self._has_come and (reason := self._refusal()):
            self._has_come = True
            steps = [
                Step(you="Add a `signed_by` column to parcels, and migrate."),
                Step(run=_MISTAKE, refused=reason),
                Step(say="A lesson says that the migration needs a profile."),
                Step(run=f"PARCEL_PROFILE=dev {_MISTAKE}", out="Running upgrade c3b7 -> e5d1"),
            ]
            story = Story(
                id=_SESSION, harness="claude_code", cwd=_FOLDER, minutes_ago=0, steps=steps
            )
            write(self.workspace.places.home.path, story, self.workspace.clock() - 20 * SECOND)
        return []

    def _refusal(self) -> str:
        call = {"tool_name": "Bash", "tool_input": {"command": _MISTAKE}}
        about = {"session_id": _SESSION, "cwd": _FOLDER, "tool_use_id": f"{_SESSION}-1"}
        payload = json.dumps({"hook_event_name": "PreToolUse", **call, **about})
        replies: list[str] = []
        with suppress(UnanswerableError):
            answer("claude_code", payload, None, self.workspace.places.data, replies.append)
        reasons = (json.loads(x)["hookSpecificOutput"]["permissionDecisionReason"] for x in replies)
        return "".join(reasons)
