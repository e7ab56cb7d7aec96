"""Where our own files are kept. Quick to import, since a hook has to find them too."""

import os
import sys
from pathlib import Path

_NAME = "beacon-tui"


def data_directory(home: Path | str | None, named: Path | str | None) -> Path:
    """A home that the user names stands alone: it has its own data and settings."""
    if named or home:
        return resolved(named or Path(home or "", ".local/share", _NAME))
    if sys.platform == "linux" and not os.environ.get("XDG_DATA_HOME", "").strip():
        # The usual case. Importing platformdirs is a fifth of what a hook costs.
        return data_directory(Path.home(), None)
    import platformdirs

    return resolved(platformdirs.user_data_path(_NAME, appauthor=False))


def settings_file(home: Path | None, named: Path | None) -> Path:
    import platformdirs

    own = home / ".config" / _NAME if home else platformdirs.user_config_path(_NAME, False)
    return resolved(named or own / "settings.toml")


def resolved(path: Path | str) -> Path:
    return Path(path).expanduser().resolve()
