import difflib
import random

import pytest

from beacon_index.model import Event
from beacon_index.text import diffs
from beacon_tui.analysis.edits.changes import file_changes
from beacon_tui.analysis.edits.netdiff import patches
from tests.properties import seeds

ROOT = "/work/shop"


def edit(old, new, path="a.py", operation="modify", outcome="ok", **fields):
    diff = diffs.file_diff(path, [diffs.replacement(old, new)])
    return Event(
        id="", type="file", path=path, operation=operation, diff=diff, outcome=outcome, **fields
    )


def run(command, outcome="ok"):
    return Event(id="", type="command", command=command, outcome=outcome)


def changes(*events, root=ROOT):
    numbered = [event.model_copy(update={"id": f"e{n}"}) for n, event in enumerate(events)]
    return {change.path: change for change in file_changes(numbered, root)}


def changed_lines(change):
    return [line for line in change.diff.splitlines()[2:] if line[0] in "+-"]


@pytest.mark.property
@seeds(60)
def test_the_net_diff_turns_the_first_text_into_the_last(seed):
    chance = random.Random(seed)

    def line():
        return chance.choice(["", "}", *[f"value_{chance.random()} = compute()"] * 4])

    first = text = [line() for _ in range(60)]
    events = []
    for _ in range(chance.randint(2, 8)):
        after = list(text)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(after))
            after[at : at + chance.randint(0, 4)] = [line() for _ in range(chance.randint(0, 4))]
        if diff := "\n".join(difflib.unified_diff(text, after, "a.py", "a.py", lineterm="")):
            events.append(edit("", "").model_copy(update={"diff": diff + "\n"}))
        text = after
    change = changes(*events)["a.py"]
    assert change.composed
    rebuilt = list(first)
    for hunk in reversed(patches(change.diff)[0].hunks):
        before, at = hunk.marked(" -"), hunk.old_start - 1
        assert first[at : at + len(before)] == before
        rebuilt[at : at + len(before)] = hunk.marked(" +")
    assert rebuilt == text


def test_snippets_without_line_numbers_compose_by_content():
    change = changes(
        edit("total = sum(prices)", "total = round(sum(prices))"),
        edit("import os", "import sys", path=f"{ROOT}/a.py"),
        edit("round(sum(prices))", "round(sum(prices), 2)"),
    )["a.py"]
    assert sorted(changed_lines(change)) == [
        "+import sys",
        "+total = round(sum(prices), 2)",
        "-import os",
        "-total = sum(prices)",
    ]
    assert (change.added, change.removed, change.event_ids) == (2, 2, ("e0", "e1", "e2"))


def test_an_edit_that_is_undone_leaves_nothing():
    change = changes(edit("debug = 0", "debug = 1"), edit("debug = 1", "debug = 0"))["a.py"]
    assert (change.diff, change.added, change.notes) == ("", 0, ("changed and changed back",))


def test_a_new_file_stays_new_and_says_when_edits_do_not_join():
    events = [edit("", "one\ntwo", operation="create"), edit("two", "2")]
    change = changes(*events)["a.py"]
    assert (change.status, changed_lines(change)) == ("created", ["+one", "+2"])
    change = changes(*events, edit("put here by a script", "other"))["a.py"]
    assert not change.composed
    assert "do not join up" in change.notes[0]
    assert changes(*events, run("rm a.py"))["a.py"].notes == ("created and deleted again",)


@pytest.mark.parametrize("outcome", ["failed", "denied", "cancelled"])
def test_what_did_not_happen_changed_nothing(outcome):
    assert changes(edit("a", "b", outcome=outcome), run("rm a.py", outcome)) == {}


def test_one_patch_of_several_files():
    patch = "*** Update File: a.py\n@@\n-x\n+y\n*** Add File: b.py\n+new\n*** Delete File: c.py\n"
    output = "Success. Updated the following files:\nA b.py\nM a.py\nD c.py\n"
    found = changes(
        Event(id="", type="file", outcome="ok", output=output, **diffs.apply_patch(patch))
    )
    assert {path: (c.status, c.added) for path, c in found.items()} == {
        "a.py": ("modified", 1),
        "b.py": ("created", 1),
        "c.py": ("deleted", None),
    }


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd src && echo hi >> a.txt", {"src/a.txt": "modified"}),
        ("sed -i '' -e 's/a/b/' -e 's/c/d/' x.go y.go", {"x.go": "modified", "y.go": "modified"}),
        ("Remove-Item -ErrorAction Stop -Path a.txt -Force", {"a.txt": "deleted"}),
        ("$b = @'\nit's > done\n'@\nRemove-Item a.txt -EA Stop", {"a.txt": "deleted"}),
        ("git mv old.py lib/", {"old.py": "deleted", "lib/old.py": "created"}),
        ("cat > a.md <<'EOF'\nrm b.py > c\nEOF", {"a.md": "modified"}),
        ("sed -n 1p a.py 2>/dev/null > /tmp/out; rm $FILE *.pyc; echo 'a > b'", {}),
    ],
)
def test_shell_commands_change_files_without_a_diff(command, expected):
    found = changes(run(command))
    assert {path: change.status for path, change in found.items()} == expected
    assert all(c.added is None and "diff not recorded" in c.notes[0] for c in found.values())


def test_windows_spellings_are_one_file():
    events = edit("a", "b", path="C:\\shop\\src\\a.py"), edit("c", "d", path="c:/shop/src/a.py")
    assert list(changes(*events, root="C:\\shop")) == ["src/a.py"]
