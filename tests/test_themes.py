import pytest

from beacon_index.model import UserError
from beacon_themes import bundled
from beacon_tui.settings import load_settings, load_theme, own_themes

INKS = "foreground primary secondary success warning error muted user agent tool string".split()
GROUNDS = "background surface panel cursor cursor-idle added-back removed-back".split()


def luminance(colour):
    channels = [value / 255 for value in bytes.fromhex(colour[1:])]
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one, other):
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("name", bundled())
def test_every_ink_can_be_read_on_every_ground(name):
    """WCAG's AA ratio, and AAA for the high-contrast theme."""
    colours = bundled()[name].screen | bundled()[name].roles
    least = 7 if name == "high-contrast" else 4.5
    ratios = {(i, g): contrast(colours[i], colours[g]) for i in INKS for g in GROUNDS}
    assert {pair: round(ratio, 2) for pair, ratio in ratios.items() if ratio < least} == {}


def test_a_theme_of_ones_own_gives_some_colours_over_a_base(tmp_path):
    (tmp_path / "themes").mkdir()
    text = 'base = "Paper"\n[screen]\nprimary = "#F0a"\n[roles]\ncursor_idle = "#102030"\n'
    (tmp_path / "themes/Mine.toml").write_text(text, "utf-8-sig", newline="\r\n")
    (tmp_path / "settings.toml").write_text('theme = "MINE"')
    name = load_settings(tmp_path / "settings.toml").theme
    mine, paper = load_theme(name, own_themes(tmp_path)[name]), bundled()["paper"]
    assert mine.screen == paper.screen | {"primary": "#ff00aa"}
    assert (mine.roles, mine.dark) == (paper.roles | {"cursor-idle": "#102030"}, False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('base = "neon"', "high-contrast"),
        ('[screen]\nprimry = "#fff"', "write `primary`"),
        ('[screen]\nprimary = "reddish"', "#rrggbb"),
        ("[screen]\nprimary = #ffffff", "line 2"),
        ('dark = "no"', "true or false"),
        ("roles = 3", "[roles]"),
    ],
)
def test_a_mistake_in_a_theme_is_named_with_its_file(tmp_path, text, said):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UserError, match=r"mine\.toml") as error:
        load_theme("mine", tmp_path / "mine.toml")
    assert said in str(error.value)
