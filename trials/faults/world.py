"""A home and a data directory to hurt, with a record of what they must still hold."""

import json
import random
from collections import Counter
from pathlib import Path

from filelock import FileLock

from beacon_index.history import repair as history_repair
from beacon_index.lessons import backups
from beacon_index.lessons import repair as lessons_repair
from beacon_index.model import SECOND, Content, Project, parse_time, rfc3339
from beacon_tui.delivery.export import Exporter
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Places, Workspace

OWN_TEXT = "# Notes of our own\n\nKeep these.\n"
_START = parse_time("2026-03-02T09:00:00Z")


class World:
    def __init__(self, folder: Path, chance: random.Random, data: Path | None = None) -> None:
        self.folder, self.chance = folder, chance
        self.home, self.checkout = folder / "home", folder / "shop"
        self.home.mkdir(parents=True)
        self.checkout.mkdir()
        self.instructions = self.checkout / "AGENTS.md"
        self.instructions.write_text(OWN_TEXT)
        self.places = Places.choose(home=self.home, data=data or folder / "data")
        self.places.settings.parent.mkdir(parents=True)
        self.places.settings.write_text(
            f'[[export.files]]\nname = "shop"\nkind = "agents_md"\nproject = "{self.checkout}"\n'
        )
        self.prompts: list[str] = []

    def open(self) -> Workspace:
        return Workspace(self.places, announce=lambda _: None)

    def write_sessions(self, turns: int) -> None:
        """Prompts, each with a command, go to Claude Code's files and to Beacon's rotating log."""
        log = self.home / ".beacon/endpoint/logs/runtime.jsonl"
        if log.exists() and self.chance.random() < 0.3:
            for number in range(len(list(log.parent.iterdir())) - 1, -1, -1):
                Path(f"{log}.{number}" if number else log).rename(f"{log}.{number + 1}")
        for _ in range(turns):
            turn, session = len(self.prompts), f"s{self.chance.randrange(6)}"
            self.prompts.append(f"quokka number {turn}")
            at = rfc3339(_START + turn * SECOND)
            call = {"type": "tool_use", "id": f"c{turn}", "name": "Bash"}
            result = {"type": "tool_result", "tool_use_id": f"c{turn}", "is_error": turn % 9 == 0}
            messages = (
                ("user", self.prompts[-1]),
                ("assistant", [call | {"input": {"command": f"make wombat{turn}"}}]),
                ("user", [result | {"content": self.chance.randbytes(200).hex(" ", 3)}]),
            )
            for n, (role, content) in enumerate(messages):
                ids = {"type": role, "uuid": f"u{turn}-{n}", "sessionId": session}
                said = {"timestamp": at, "message": {"role": role, "content": content}}
                _append(self.home / f".claude/projects/-shop/{session}.jsonl", ids | said)
            if session == "s0":
                whose = {"harness": {"name": "claude_code"}, "session": {"id": session}}
                what = {"event": {"action": "prompt.submitted"}, "timestamp": at}
                _append(log, whose | what | {"prompt": {"text": self.prompts[-1]}})

    def propose(self, workspace: Workspace, title: str) -> str:
        content = Content(title=title, body=f"Do as {title} says.", applicability="always")
        project = Project(id=str(self.checkout), path=str(self.checkout))
        return Review(workspace).create(content, project, []).id

    def check_history(self, workspace: Workspace) -> None:
        for lock in workspace.places.data.glob("*.lock"):
            with FileLock(lock, timeout=0):
                pass
        assert Ingestor(workspace).catch_up(), workspace.notices
        history = workspace.history
        events = [event for trace in history.traces() for event in history.events(trace.id)]
        prompts = Counter(event.text for event in events if event.type == "user_message")
        assert prompts == Counter(self.prompts), "a prompt is lost or doubled"
        finished = [e for e in events if e.command and e.outcome in ("ok", "failed")]
        assert len(finished) == len(events) - len(self.prompts) == len(self.prompts), "commands"
        assert history.totals()[1] == len(events), "the summaries are out of date"
        for word in ("quokka", "make"):
            assert workspace.search.page(word, limit=1).total == len(self.prompts), "the index"
        assert history_repair.is_whole(history.db)

    def check_lessons(self, workspace: Workspace, acknowledged: dict[str, str]) -> None:
        """By lesson, the last step that was acknowledged. A later one may have been made too."""
        store = workspace.lessons
        for lesson_id, step in acknowledged.items():
            lesson, draft = store.find(lesson_id), store.draft(lesson_id)
            assert lesson, f"{lesson_id} is lost"
            if step == "drafted":
                assert "Edited" in (draft.content if draft else lesson.content).body, "a draft"
            elif step != "created":
                assert lesson.state in (step, "retired"), f"{lesson_id} is no longer {step}"
        assert lessons_repair.is_whole(store.db)
        assert all(backups.contents_of(one.path) for one in backups.backups_of(store.db.path))

    def check_export(self, workspace: Workspace) -> None:
        assert self.instructions.read_text().startswith(OWN_TEXT)
        [plan] = Exporter(workspace).write_files()
        assert not plan.trouble, plan.trouble
        text = self.instructions.read_text()
        for lesson in workspace.lessons.select(["candidate", "approved", "retired"]):
            is_due = lesson.is_live and not plan.notes.get(lesson.id)
            assert text.count(f"Do as {lesson.content.title} says") == is_due, lesson.content.title


def _append(path: Path, record: dict[str, object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(json.dumps(record), file=file)
