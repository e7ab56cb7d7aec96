from tests.lessons.samples import approved
from tests.ui.driver import workstation


async def test_a_file_is_added_followed_overwritten_and_removed(
    workspace, review, shop, root, monkeypatch
):
    monkeypatch.chdir(root)
    file = root / "AGENTS.md"
    approved(review, "First", shop)
    async with workstation(workspace, notifications=False) as user:
        await user.press("4", "E", "a")
        await user.sees("+ - **First**")
        assert not file.exists()
        await user.press("enter")
        await user.sees("✓ First")
        file.write_text(file.read_text().replace("Do this", "By hand"))
        approved(review, "Second", shop)
        await user.press("R")
        await user.sees("✗ Second", "Someone has edited", "-   By hand")
        await user.press("o")
        await user.sees("✓ Second")
        await user.press("x", "enter")
        await user.sees("None yet. Press a")
        user.type_ahead("a", *"beacon's", "enter", *"beacon.db", "enter")
        await user.sees("✓ First", "✓ Second")
    assert (root / "beacon.db").exists()
    assert not file.exists()
