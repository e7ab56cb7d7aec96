import io
import json
import os
import subprocess
import sys
from subprocess import PIPE

import pytest

from beacon_tui.__main__ import hook_call
from beacon_tui.hook import run
from tests.hook.payloads import claude, gemini, told

FAILURE = json.dumps(claude()).encode()
HOOK = [sys.executable, "-m", "beacon_tui", "hook"]


@pytest.fixture
def hook(monkeypatch, capfd, places):
    def hook(payload=FAILURE, data=places.data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(payload)))
        run("claude_code", None, data)
        return tuple(capfd.readouterr())

    return hook


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("hook cursor", ("cursor", None, "env")),
        ("--home h --config hook --log-path=l --data-dir=d hook cursor", ("cursor", "h", "d")),
        ("--new hook cursor extra --json", ("cursor", None, "env")),
        ("hook", ("", None, "env")),
        ("hook --help", None),
        ("--home hook sync", None),
        ("traces search hook", None),
        ("", None),
    ],
)
def test_which_command_lines_are_a_hook(monkeypatch, line, call):
    monkeypatch.setenv("BEACON_TUI_SOURCE_HOME", "")
    monkeypatch.setenv("BEACON_TUI_DATA_DIR", "env")
    assert hook_call(line.split()) == call


def test_the_longest_path_imports_neither_pydantic_nor_typer(lesson, places, home, monkeypatch):
    monkeypatch.delenv("BEACON_TUI_DATA_DIR")
    monkeypatch.delenv("BEACON_TUI_SOURCE_HOME")
    default = type(places).choose().data
    default.parent.mkdir(parents=True)
    default.symlink_to(places.data)
    done = subprocess.run(
        [*HOOK, "gemini_cli"],
        input=json.dumps(gemini("python3 -m unittest | tail", code=0)),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert lesson.memory_id in told(json.loads(done.stdout))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in imported and not imported & {"pydantic", "typer", "rich", "textual"}


def test_a_reader_that_has_gone_changes_neither_the_status_nor_the_record(lesson, hook):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*HOOK, "claude_code"]
    done = subprocess.run(command, input=FAILURE, stdout=writing, stderr=PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
    assert lesson.memory_id in hook()[0]


def test_a_whole_payload_is_answered_though_stdin_stays_open(lesson):
    with subprocess.Popen([*HOOK, "claude_code"], stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        process.stdin.write(FAILURE)
        assert process.wait(60) == 0
        assert lesson.memory_id in told(json.loads(process.stdout.read()))


def test_half_a_payload_gets_silence_at_the_deadline(lesson):
    hurried = "import beacon_tui.hook as h; h.DEADLINE_SECONDS = 0.3; h.run('cursor', None, None)"
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", hurried], **pipes) as process:
        process.stdin.write(b'{"tool_input": {}')
        assert (process.wait(60), process.stdout.read(), process.stderr.read()) == (0, b"", b"")


def test_bad_input_gets_silence(lesson, hook):
    odd = [claude(**{key: [1]}) for key in ("error", "tool_name", "hook_event_name")]
    bad = [b"", b"\xff\xfe\0", b"[]", b"null", FAILURE[:-9], b"[" * 10**5, FAILURE + b" " * 2**24]
    assert {hook(payload) for payload in [*bad, *(json.dumps(x).encode() for x in odd)]} == {
        ("", "")
    }


def test_a_bom_crlf_and_a_stray_byte_change_nothing(lesson, hook):
    payload = b"\xef\xbb\xbf" + FAILURE.replace(b"Traceback", b"\xe9 \\ud83d Traceback") + b"\r\n"
    assert lesson.memory_id in hook(payload)[0]


def test_no_store_is_created(hook, tmp_path):
    (tmp_path / "empty").mkdir()
    assert hook(data=tmp_path / "absent") == hook(data=tmp_path / "empty") == ("", "")
    assert not (tmp_path / "absent").exists() and not any((tmp_path / "empty").iterdir())


def test_a_locked_store_keeps_the_lesson_for_next_time(lesson, hook, workspace):
    with workspace.lessons.db.transaction():
        assert hook() == ("", "")
    assert lesson.memory_id in hook()[0]


def test_a_newer_or_damaged_store_is_left_alone(lesson, hook, workspace, monkeypatch):
    workspace.lessons.db.run("PRAGMA user_version = 99")
    workspace.close()
    path = workspace.lessons.db.path
    before = path.read_bytes()
    assert hook() == ("", "") and path.read_bytes() == before
    path.write_bytes(b"not a database" * 100)
    assert hook() == ("", "")
    monkeypatch.setenv("BEACON_TUI_HOOK_DEBUG", "1")
    assert hook() == ("", "No reply: file is not a database.\n")
