"""Where our own files are kept. Quick to import, since a hook has to find them too."""

from pathlib import Path

_NAME = "beacon-tui"


def data_directory(home: Path | str | None, named: Path | str | None) -> Path:
    """A home that the user names stands alone: it has its own data and settings."""
    if named or home:
        return resolved(named or Path(home or "", ".local/share", _NAME))
    import platformdirs

    return resolved(platformdirs.user_data_path(_NAME, appauthor=False))


def settings_file(home: Path | None, named: Path | None) -> Path:
    import platformdirs

    own = home / ".config" / _NAME if home else platformdirs.user_config_path(_NAME, False)
    return resolved(named or own / "settings.toml")


def resolved(path: Path | str) -> Path:
    return Path(path).expanduser().resolve()
