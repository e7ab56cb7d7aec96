"""The settings file. A mistake in it is reported with the file, the key and the remedy."""

import codecs
import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Self

import re2
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    create_model,
    model_validator,
)

from beacon_adapters import plugins
from beacon_adapters.atomic import write_atomically
from beacon_adapters.destinations import hosted
from beacon_adapters.destinations.base import Destination, Recipient
from beacon_adapters.destinations.beacon import BeaconMemory
from beacon_adapters.destinations.files import LessonFile
from beacon_adapters.destinations.mcp_server import McpServer
from beacon_adapters.llm.settings import Models
from beacon_index.model import UserError
from beacon_themes import DEFAULT, Colours, bundled, derived

_DROPPED = "# beacon-tui: a heading to drop"
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def own_themes(folder: Path) -> dict[str, Path]:
    """The user's theme files by name. `folder` is the one with the settings file."""
    found = sorted((folder / "themes").glob("[!.]*.[tT][oO][mM][lL]"))
    return {path.stem.lower(): path for path in found}


def _known_theme(name: str, info: ValidationInfo) -> str:
    folder = info.context[1] if info.context else Path()
    known = dict.fromkeys([*bundled(), *own_themes(folder)])
    name = name.lower().removesuffix(".toml")
    if name not in known:
        raise ValueError(f"use one of {', '.join(known)}, or put your own in {folder / 'themes'}")
    return name


def _key_names(keys: object) -> object:
    """A digit is a key too, with or without quotes."""
    if isinstance(keys, list):
        return [str(key) for key in keys]
    if isinstance(keys, dict | bool):
        raise ValueError('write a key in quotes, as "x", or several, as ["x", "f2"]')
    return str(keys)


def _usable_pattern(pattern: str) -> str:
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(f"{reason}; write it for RE2, which has no look-around") from None
    if compiled.search(""):
        raise ValueError("it matches empty text; make it need at least one character")
    return pattern


def _located(path: str, info: ValidationInfo) -> str:
    """`~` is the home directory being read, and a relative path starts at the settings file."""
    home, folder = info.context or (Path.home(), Path())
    return str(home / path[2:] if path == "~" or path.startswith("~/") else folder / path)


Located = Annotated[Words, AfterValidator(_located)]


class Section(BaseModel, extra="forbid", defer_build=True):
    """Defaults are constructed, not validated, so a start with no settings builds no validator."""


class Machine(Section):
    label: Words
    home: Located | None = None
    logs: list[Located] = []

    @model_validator(mode="after")
    def _has_something_to_read(self) -> Self:
        if not (self.home or self.logs):
            raise ValueError("give it a `home`, or `logs`")
        return self


class Retention(Section):
    """Zero means no limit."""

    max_age_days: int = Field(default=0, ge=0, le=100_000)
    max_size_mb: float = Field(default=0, ge=0)


class Exclude(Section):
    projects: list[Words] = []
    paths: list[Words] = []


class Redact(Section):
    patterns: list[Annotated[str, AfterValidator(_usable_pattern)]] = []


class Price(Section):
    """US dollars per million tokens. Cache tokens cost as input unless they have a price."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class Mcp(Section):
    all_projects: bool = False
    """Whether agents may read the transcripts of other projects than their own."""


class Recall(Section):
    semantic: bool = False


class Review(Section):
    hold_unconfirmed: bool = False
    """Whether a lesson that an agent approved is kept from agents until a person confirms it."""


class Team(Section):
    trust: list[Words] = []
    """Projects whose shared lessons are served without waiting in the inbox."""


class Export(Section):
    """Gains a further list for each hosted store, and each kind that a plug-in adds."""

    files: list[LessonFile] = []
    mcp: list[McpServer] = []
    beacon: list[BeaconMemory] = []

    @property
    def destinations(self) -> list[Recipient]:
        return [destination for _, configured in self for destination in configured]

    @model_validator(mode="after")
    def _have_own_names(self) -> Self:
        if len({destination.name for destination in self.destinations}) < len(self.destinations):
            raise ValueError("give each destination a name of its own")
        return self


class Settings(Section):
    theme: Annotated[Words, AfterValidator(_known_theme)] = DEFAULT
    keys: dict[str, Annotated[str | list[str], BeforeValidator(_key_names)]] = {}
    machines: list[Machine] = []
    history: Retention = Retention.model_construct()
    exclude: Exclude = Exclude.model_construct()
    redact: Redact = Redact.model_construct()
    prices: dict[str, Price] = {}
    mcp: Mcp = Mcp.model_construct()
    recall: Recall = Recall.model_construct()
    review: Review = Review.model_construct()
    team: Team = Team.model_construct()
    models: Models = Models.model_construct()
    export: Export = Export.model_construct()


def load_settings(path: Path, home: Path | None = None) -> Settings:
    if not (written := _read_toml(path)):
        return Settings.model_construct()
    model = _model_for(written["export"]) if "export" in written else Settings
    try:
        return model.model_validate(written, context=(home or Path.home(), path.parent))
    except ValidationError as error:
        raise UserError(f"{path}: {explained(error, model)}.") from error


def load_theme(name: str, path: Path) -> Colours:
    try:
        return derived(name, _read_toml(path))
    except ValueError as error:
        raise UserError(f"{path}: {error}.") from error


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}; check its permissions.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8; save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        remedy = "correct that line"
        if "'\\'" in str(error) or "hex value" in str(error):
            remedy = "put a Windows path or a pattern in 'single quotes'"
        raise UserError(f"{path} is not valid TOML: {error}; {remedy}.") from error


def save_retention(path: Path, limits: dict[str, int]) -> None:
    import tomlkit

    with _edited(path) as document:
        document.setdefault("history", tomlkit.table()).update(limits)


def save_destination(path: Path, section: str, table: dict[str, Any]) -> None:
    """Add `table` to that list under `[export]`."""
    import tomlkit

    with _edited(path) as document:
        export = document.setdefault("export", tomlkit.table(is_super_table=True))
        is_inline = isinstance(export, tomlkit.items.InlineTable)
        listed = export.setdefault(section, tomlkit.array() if is_inline else tomlkit.aot())
        entry = tomlkit.table() if isinstance(listed, tomlkit.items.AoT) else tomlkit.inline_table()
        for key, value in table.items():
            # Inline, so that the destination stays one table, which can be dropped whole.
            entry[key] = tomlkit.item([0, value])[1] if isinstance(value, dict) else value
        if listed and isinstance(entry, tomlkit.items.Table):
            entry.trivia.indent = "\n"
        listed.append(entry)


def drop_destination(path: Path, name: str) -> None:
    from tomlkit.items import Table

    with _edited(path) as document:
        for configured in document.get("export", {}).values():
            for index, entry in reversed(list(enumerate(configured))):
                if entry.get("name") != name:
                    continue
                if isinstance(entry, Table):
                    # Comments above the next heading belong to this table, and must outlast it.
                    entry.clear()
                    entry.trivia.comment = _DROPPED
                else:
                    del configured[index]


@contextmanager
def _edited(path: Path) -> Iterator[Any]:
    """The file as a document to change, keeping the user's comments, layout and line ends."""
    import tomlkit

    _read_toml(path)
    before = path.read_bytes() if path.exists() else b""
    document = tomlkit.parse(before.decode("utf-8-sig").replace("\r\n", "\n"))
    yield document
    text = re.sub(rf"(?m)^\n?.*{_DROPPED}\n?", "", tomlkit.dumps(document))
    text = text.replace("\n", "\r\n") if b"\r\n" in before else text
    path.parent.mkdir(parents=True, exist_ok=True)
    encoding = "utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"
    write_atomically(path, text.encode(encoding), mode=0o600)


def _model_for(export: object) -> type[Settings]:
    names_more = isinstance(export, dict) and export.keys() - Export.model_fields.keys()
    added = plugins.load(plugins.DESTINATIONS, Destination).loaded
    return with_destinations({**hosted.kinds(), **added} if names_more else added)


def with_destinations(kinds: Mapping[str, type[Destination]]) -> type[Settings]:
    lists: dict[str, Any] = {name: (GenericAlias(list, kind), []) for name, kind in kinds.items()}
    export = create_model("Export", __base__=Export, **lists)
    return create_model("Settings", __base__=Settings, export=(export, ...))


def explained(error: ValidationError, model: type[BaseModel]) -> str:
    # A misspelt key also leaves the right one missing, and the misspelling is the cause.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = problem["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    if problem["type"] == "extra_forbidden":
        known = _keys_beside(place, model)
        if alike := difflib.get_close_matches(str(place[-1]).lower(), known, n=1):
            return f"`{key}` is not a setting; write `{alike[0]}`"
        return f"`{key}` is not a setting; remove it, or use one of {', '.join(known)}"
    is_table = isinstance(problem["input"], dict)
    as_list = f"head it [[{key}]]" if is_table else 'write it in square brackets, as ["a", "b"]'
    remedies = {
        "missing": "is missing; add it",
        "list_type": f"is a list; {as_list}",
        "model_type": "is a section; give its keys under a [heading]",
        "dict_type": "is a section; give its keys under a [heading]",
    }
    message = problem["msg"].removeprefix("Value error, ")
    return f"`{key}` " + remedies.get(
        problem["type"], f"is wrong: {message[0].lower()}{message[1:]}"
    )


def _keys_beside(place: tuple[int | str, ...], model: Any) -> list[str]:
    for part in place[:-1]:
        is_collection = isinstance(model, GenericAlias)
        model = model.__args__[-1] if is_collection else model.model_fields[part].annotation
    return list(model.model_fields)
