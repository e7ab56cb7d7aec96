"""The console entry point. What can be answered without typer and pydantic is answered here."""

import gc
import os
import sys

_VARIABLES = {"--home": "BEACON_TUI_SOURCE_HOME", "--data-dir": "BEACON_TUI_DATA_DIR"}
_TAKE_A_VALUE = (*_VARIABLES, "--config", "--log-path")


def _read(arguments: list[str]) -> tuple[list[str], str | None, str | None]:
    """The command's words, the home and the data directory. No words if help is asked for."""
    options = {option: os.environ.get(variable) for option, variable in _VARIABLES.items()}
    words, rest = [], iter(arguments)
    for argument in rest:
        option, equals, value = argument.partition("=")
        if option in _TAKE_A_VALUE:
            options[option] = value if equals else next(rest, None)
        elif option in ("--help", "--version"):
            return [], None, None
        elif not option.startswith("-"):
            words.append(argument)
    return words, options["--home"] or None, options["--data-dir"] or None


def hook_call(arguments: list[str]) -> tuple[str, str | None, str | None] | None:
    """The harness, home and data directory of a hook. None for any other command line."""
    words, home, data = _read(arguments)
    return ("".join(words[1:2]), home, data) if words[:1] == ["hook"] else None


def _run_command() -> None:
    from beacon_tui.cli.main import main as run_command

    run_command()


def _answer(arguments: list[str]) -> None:
    from beacon_tui.directories import data_directory
    from beacon_tui.results import answers

    words, home, named = _read(arguments)
    try:
        name = answers.name_for("".join(words[:1]), arguments)
        data = data_directory(home, named) if name else None
    except (OSError, RuntimeError):
        data = None  # The command says what is wrong with the path.
    if data is None:
        _run_command()
    elif not answers.repeat(data, name):
        with answers.recorded(data, name, home):
            _run_command()


def _leave_ascii() -> None:
    """In an ASCII locale, Python can name a folder `café` only if it starts in UTF-8 mode."""
    if sys.getfilesystemencoding() == "ascii" and sys.executable:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def main() -> None:
    _leave_ascii()
    if call := hook_call(sys.argv[1:]):
        # The process is about to end, and collecting its garbage would only keep the agent waiting.
        gc.disable()
        from beacon_tui.hook import run

        run(*call)
        gc.freeze()
    else:
        # Imports and parsed records make many objects and few cycles.
        gc.set_threshold(50_000)
        _answer(sys.argv[1:])


if __name__ == "__main__":
    main()
