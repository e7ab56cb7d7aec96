import pytest

from beacon_adapters.destinations.files import KINDS
from beacon_adapters.importers.notes import slug_of
from beacon_index.checkout.projects import project_at
from beacon_index.model import Content, UserError
from beacon_tui.lessons.exchange.notes import import_notes
from beacon_tui.lessons.review.queue import queue
from tests.lessons.samples import approved, propose
from tests.records import CWD, append, claude_file, claude_run, ingest

TOPIC = """---
name: use-uv
description: Dependencies here are installed with uv
metadata:
  type: feedback
---
Install with `uv sync`.
**How to apply:** when dependencies change.
"""
CODEX = """# Task Group: Till releases

scope: Releases of the till.
applies_to: cwd=/srv/till; reuse_rule=this checkout only

## Task 1: Cut a release

### keywords

- release, tag

## Reusable knowledge

- Tags are signed with the release key. [Task 1]

# Task Group: Habits

applies_to: cwd=any project; reuse_rule=always

## User preferences

- when reporting results, keep to five lines [Task 1] [ad-hoc note]
"""
OPENCLAW = """# Memory

- Retry the printer twice. <!-- trigger: printer jam --> <!-- importance: 8 -->
  - It wakes slowly.

To back up:

- stop the service
- copy the volume

Deploy from the top folder.

```sh
# not a heading
./deploy
```
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my_shop.v2").mkdir()
    return project_at(str(tmp_path / "my_shop.v2"))


@pytest.fixture
def memory(home, project):
    return home / ".claude/projects" / slug_of(project.path) / "memory"


@pytest.fixture
def notes(home, memory):
    write(memory / "use-uv.md", TOPIC)
    write(memory / "MEMORY.md", "# Index\n- [Use uv](use-uv.md) — pip breaks the lockfile\n")
    write(memory / "role.md", "---\ndescription: Role: data engineer\ntype: user\n---\nKnows SQL.")
    write(home / ".codex/memories/MEMORY.md", CODEX)
    write(home / ".openclaw/workspace/MEMORY.md", OPENCLAW)
    write(home / ".openclaw/workspace/memory/2026-03-01.md", "- Said hello.")
    write(home / ".hermes/memories/USER.md", "Prefers metric units.\n§\nWrites British English.")


def waiting(workspace):
    return {
        x.content.body: "personal" if x.content.personal else x.project.id for x in queue(workspace)
    }


def test_each_note_waits_in_its_own_scope(workspace, notes, project):
    assert import_notes(workspace).problems == []
    assert waiting(workspace) == {
        "Install with `uv sync`.\n**How to apply:** when dependencies change.": project.id,
        "Knows SQL.": "personal",
        "Tags are signed with the release key.": "/srv/till",
        "when reporting results, keep to five lines": "personal",
        "Retry the printer twice.\n- It wakes slowly.": "personal",
        "To back up:\n- stop the service\n- copy the volume": "personal",
        "Deploy from the top folder.\n```sh\n# not a heading\n./deploy\n```": "personal",
        "Prefers metric units.": "personal",
        "Writes British English.": "personal",
    }
    assert workspace.lessons.count("approved") == 0


def test_neither_a_second_import_nor_another_way_of_saving_changes_anything(workspace, notes, home):
    import_notes(workspace)
    revision = workspace.lessons.revision
    for path in home.rglob("*.md"):
        write(path, "\ufeff\n" + path.read_text().replace("\n", " \r\n"))
    report = import_notes(workspace)
    assert (report.news, report.problems, workspace.lessons.revision) == ([], [], revision)


def test_a_rejection_outlasts_rewording_and_renaming(workspace, review, memory):
    note = write(memory / "use-uv.md", TOPIC)
    import_notes(workspace)
    review.reject(queue(workspace)[0])
    write(note, TOPIC.replace("Install", "Always install"))
    write(memory / "renamed.md", TOPIC)
    import_notes(workspace)
    assert queue(workspace) == []


def test_an_edit_to_an_approved_note_waits_as_a_change(workspace, review, memory):
    note = write(memory / "use-uv.md", TOPIC)
    import_notes(workspace)
    served = review.approve(queue(workspace)[0])
    write(note, TOPIC.replace("uv sync", "uv sync --frozen"))
    assert [x.status for x in import_notes(workspace).notes] == ["changed"]
    assert import_notes(workspace).news == []
    assert "--frozen" not in workspace.lessons.find(served.id).content.body
    review.approve(queue(workspace)[0])
    assert "--frozen" in workspace.lessons.find(served.id).content.body


def test_what_was_exported_never_comes_back(workspace, review, home, memory):
    content = Content(title="Pin the zone", body="Set TZ=UTC.")
    for kind, folder in (
        ("claude_memory", memory),
        ("openclaw_memory", home / ".openclaw"),
        ("hermes_memory", home / ".hermes"),
    ):
        for file in (KINDS[kind].project or KINDS[kind].personal).files:
            write(folder / file.path, file.layout.holding(file.opening, [file.entry(content)]))
    assert import_notes(workspace) == ([], [])
    approved(review, content.title, body=content.body)
    write(home / ".hermes/memories/MEMORY.md", "**Pin the zone**\n  Set TZ=UTC.")
    assert import_notes(workspace).news == []


def test_a_session_tells_the_project_of_a_folder_that_is_not_here(workspace, home):
    write(home / ".claude/projects" / slug_of(CWD) / "memory/use-uv.md", TOPIC)
    assert "tells its project" in import_notes(workspace).problems[0]
    append(claude_file(home), *claude_run(0, "ls"))
    ingest(workspace)
    import_notes(workspace)
    assert list(waiting(workspace).values()) == [CWD]


def test_an_excluded_project_is_left_out(cli, places, notes):
    write(places.settings, '[exclude]\nprojects = ["till"]\n')
    found = cli("memory", "import", "codex")["notes"]
    assert [note["body"] for note in found] == ["when reporting results, keep to five lines"]


def test_a_bad_file_is_named_and_hides_no_other(workspace, memory):
    write(memory / "a.md", TOPIC.encode("utf-16"))
    write(memory / "b.md", TOPIC + "x" * 30_000)
    write(memory / "c.md", TOPIC + "Token: ghp_" + "a1B2" * 9)
    report = import_notes(workspace, ["Claude"])
    assert ["UTF-8" in report.problems[0], "b.md" in report.problems[1]] == [True, True]
    assert ["ghp_a1B2" in body for body in waiting(workspace)] == [False]
    with pytest.raises(UserError, match="use claude_code"):
        import_notes(workspace, ["cursor"])


def test_the_command_previews_and_then_imports_behind_other_work(cli, workspace, review, notes):
    propose(review, "Mine")
    assert cli("memory", "import", "hermes", "--dry-run")["imported"] == 2
    assert len(queue(workspace)) == 1
    assert cli("memory", "import", "hermes")["imported"] == 2
    assert [item["kind"] for item in cli("inbox")["items"]] == ["draft", "note", "note"]
