"""The console entry point. A hook is answered here, before typer or pydantic is imported."""

import gc
import os
import sys

_VARIABLES = {"--home": "BEACON_TUI_SOURCE_HOME", "--data-dir": "BEACON_TUI_DATA_DIR"}
_TAKE_A_VALUE = (*_VARIABLES, "--config", "--log-path")


def hook_call(arguments: list[str]) -> tuple[str, str | None, str | None] | None:
    """The harness, home and data directory of a hook. None for any other command line."""
    options = {option: os.environ.get(variable) for option, variable in _VARIABLES.items()}
    words, rest = [], iter(arguments)
    for argument in rest:
        option, equals, value = argument.partition("=")
        if option in _TAKE_A_VALUE:
            options[option] = value if equals else next(rest, None)
        elif option in ("--help", "--version"):
            return None
        elif not option.startswith("-"):
            words.append(argument)
    if words[:1] != ["hook"]:
        return None
    return "".join(words[1:2]), options["--home"] or None, options["--data-dir"] or None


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
        from beacon_tui.cli.main import main as run_command

        run_command()


if __name__ == "__main__":
    main()
