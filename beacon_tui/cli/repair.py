"""After an unexpected error in a command, checks the databases and repairs any damage."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import typer

from beacon_tui.cli.common import Options

_ORDINARY = (typer.Exit, typer.Abort, typer.TyperException, OSError)


@contextmanager
def mending(options: Options) -> Iterator[None]:
    try:
        yield
    except _ORDINARY:
        raise
    except (Exception, SystemExit) as error:
        from beacon_index.model import UserError
        from beacon_index.sqlite.errors import Damaged, StorageError

        is_explained = isinstance(error, UserError | StorageError) and type(error) is not Damaged
        if is_explained or not (notices := _mend(options)):
            raise
        raise UserError(f"{' '.join(notices)} Run the command again.") from error


def _mend(options: Options) -> list[str]:
    from beacon_tui.workspace import Workspace

    notices: list[str] = []
    if (places := options.places()).data.exists():
        with suppress(sqlite3.Error), Workspace(places, announce=notices.append) as workspace:
            workspace.mend(thorough=True)
    return notices
