"""One module for each view and dialog, with its styles beside it."""


def import_screens() -> None:
    """The app starts sooner with only the inbox imported. These import all the other screens."""
    from beacon_tui.ui.render.text import code
    from beacon_tui.ui.screens.dialogs import connect, help, status  # noqa: F401
    from beacon_tui.ui.screens.digest import view as digest  # noqa: F401
    from beacon_tui.ui.screens.inbox import new_lesson, rewording  # noqa: F401
    from beacon_tui.ui.screens.lessons import view  # noqa: F401
    from beacon_tui.ui.screens.sessions import fleet, live, past_failure, search  # noqa: F401

    # Pygments compiles a pattern for every kind of file at first use, which would delay a key.
    code("", "any.py")
