import subprocess
import sys
from pathlib import Path

import pytest

from beacon_index.model import UserError
from beacon_tui.ui.app import Workstation
from beacon_tui.ui.keymap import checked, declared, keymap_for, nodes
from beacon_tui.ui.reference import reference
from beacon_tui.ui.screens.inbox.editor import EditorScreen
from beacon_tui.ui.screens.inbox.view import InboxScreen


def test_the_key_reference_is_current():
    written = (Path(__file__).parents[2] / "docs/keys.md").read_text("utf-8")
    assert written == reference(), "run `make docs`"
    for binding in (binding for node in nodes() for binding in declared(node) if binding.id):
        assert binding.description and f"| `{binding.id}` |" in written


def test_every_binding_has_its_action():
    for node in nodes():
        for binding in declared(node):
            target, _, action = binding.action.partition("(")[0].rpartition(".")
            assert hasattr(Workstation if target else node, f"action_{action}"), (node, binding)


def test_every_screen_is_imported_before_the_keys_are_checked():
    """In a process of its own, since the other tests import screens."""
    program = (
        "from beacon_tui.ui import app, keymap; print(*(n.__module__ for n in keymap.nodes()))"
    )
    found = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    root = Path(__file__).parents[2]
    for path in root.glob("beacon_tui/ui/**/*.py"):
        if "BINDINGS = " in path.read_text("utf-8"):
            assert ".".join(path.relative_to(root).with_suffix("").parts) in found


def test_keys_are_read_as_people_write_them():
    written = {"Approve": "Ctrl+Y, shift+a", "later": ["~", "F9"], "page_down": "ctrl+PgDn"}
    assert checked(written) == {
        "approve": ["ctrl+y", "A"],
        "later": ["tilde", "f9"],
        "page-down": ["ctrl+pagedown"],
    }
    assert checked({"approve": "z", "later": "a"}) == {"approve": ["z"], "later": ["a"]}


def test_a_letter_does_not_replace_a_key_that_works_while_typing():
    assert keymap_for({"approve": ["y"]}, InboxScreen) == {"approve": "y"}
    assert keymap_for({"approve": ["y"]}, EditorScreen) == {}
    assert keymap_for({"approve": ["y", "f9"]}, EditorScreen) == {"approve": "f9"}


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"aprove": "y"}, "write `approve`"),
        ({"approve": "ctl+y"}, '"ctl+y" is not a key'),
        ({"approve": "yes"}, '"yes" is not a key'),
        ({"approve": ""}, "is not a key"),
        ({"approve": []}, "is not a key"),
        ({"approve": "z"}, "also the key of `later`"),
        ({"later": "q"}, "also the key of `quit`"),
        ({"later": "j"}, "also the key of `down`"),
        ({"bookmark": "j"}, "also the key of `down`"),
        ({"bookmark": "p"}, "also the key of `replay`"),
        ({"later": "f9", "approve": "f9"}, "also the key of"),
        ({"later": "tab"}, "the next pane"),
        ({"later": "ctrl+m"}, "as enter"),
        ({"palette": "p"}, "while you type"),
    ],
)
def test_a_mistake_in_the_keys_is_named(written, said):
    with pytest.raises(UserError) as error:
        checked(written)
    assert said in str(error.value)
