import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("beacon_tui", "adapters/beacon_adapters", "index/beacon_index", "themes/beacon_themes")


def test_the_wheel_holds_every_module_style_theme_and_demo_file(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    wanted = {
        path.relative_to((ROOT / package).parent).as_posix()
        for package in PACKAGES
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".tcss", ".toml")
    }
    assert {"beacon_tui/ui/app.tcss", "beacon_themes/beacon-dark.toml"} < wanted
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())
