"""Where the harnesses that have profiles keep their files, by each one's own rules."""

import re
from pathlib import Path

from beacon_adapters.sources.kit.files import folders_in, settings_text
from beacon_adapters.sources.kit.source import Home

_PROFILE_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,63}")
_OPENCLAW, _OPENCLAWS_OLD_NAME = ".openclaw", ".clawdbot"


def hermes_folder(home: Home) -> Path:
    """The folder of the profile that Hermes would start in."""
    named = home.folder("HERMES_HOME", ".hermes")
    if named.parent.name == "profiles":
        return named
    profile = _profile(settings_text(named / "active_profile")).lower()
    return named / "profiles" / profile if profile else named


def hermes_folders(home: Home) -> list[Path]:
    """The folder of every profile."""
    named = home.folder("HERMES_HOME", ".hermes")
    # Inside a profile, the variable names that profile's folder.
    own = named.parent.parent if named.parent.name == "profiles" else named
    roots = [own, home.folder("LOCALAPPDATA", "AppData/Local") / "hermes"]
    return roots + [profile for root in roots for profile in folders_in(root / "profiles")]


def openclaw_folder(home: Home) -> Path:
    """The state folder of the profile that OpenClaw would start in."""
    if named := home.variable("OPENCLAW_STATE_DIR"):
        return _openclaw_home(home).expand(named)
    profile = _profile(home.variable("OPENCLAW_PROFILE"))
    return _openclaw_home(home).path / (f"{_OPENCLAW}-{profile}" if profile else _OPENCLAW)


def openclaw_folders(home: Home) -> list[Path]:
    """The state folder of every profile, since `--profile` chooses one without any variable."""
    if home.variable("OPENCLAW_STATE_DIR"):
        return [openclaw_folder(home)]
    names = (_OPENCLAW, f"{_OPENCLAW}-*", _OPENCLAWS_OLD_NAME)
    found = folders_in(_openclaw_home(home).path, names)
    # A folder that was moved to the new name leaves a link behind.
    others = (path for path in found if not (path.name == names[2] and path.is_symlink()))
    return list(dict.fromkeys([openclaw_folder(home), *others]))


def openclaw_workspace(home: Home) -> Path:
    named = home.variable("OPENCLAW_WORKSPACE_DIR")
    return home.expand(named) if named else openclaw_folder(home) / "workspace"


def _openclaw_home(home: Home) -> Home:
    named = home.variable("OPENCLAW_HOME")
    return home if named in ("", "undefined", "null") else Home(home.expand(named))


def _profile(written: str) -> str:
    """Empty for the default profile, and for a name that the harness would refuse."""
    name = written.strip()
    return name if _PROFILE_NAME.fullmatch(name) and name.lower() != "default" else ""
