import pytest

from beacon_tui.sessions.file_names import files_like

FILES = ["/old/theme.ts", "src/theme.tsx", "src/ui/theme.ts", "src/my-theme.ts", "src/a/Button.vue"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("theme.ts", ["src/ui/theme.ts", "/old/theme.ts"]),
        ("ui\\Theme.ts ", ["src/ui/theme.ts"]),
        ("theme", ["src/theme.tsx", "src/ui/theme.ts", "/old/theme.ts", "src/my-theme.ts"]),
        ("btnvue", ["src/a/Button.vue"]),
        ("s/a/btn", ["src/a/Button.vue"]),
        ("srcvue", []),
    ],
)
def test_a_few_letters_find_a_file(typed, meant):
    assert files_like(typed, FILES) == meant
