"""`state.vscdb`: one for all chats, and one for each folder that was opened.

Cursor calls a message a *bubble* and a chat a *composer*.
`ItemTable` also holds login tokens, so it is only ever asked for the keys named here.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from beacon_adapters.sources.cursor.calls import HARNESS, describe_stored
from beacon_adapters.sources.cursor.folders import folder_of
from beacon_adapters.sources.kit.database import RECENT, DatabaseSource, Tables, retitle
from beacon_adapters.sources.kit.document import load_json
from beacon_adapters.sources.kit.fields import (
    Json,
    dig,
    embedded,
    mapping,
    objects,
    prose,
    text,
    usage_in,
)
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import parse_time, trace_id

_HEADERS = "composer.composerHeaders"
_FOLDER_CHATS = "composer.composerData"
_OLD_CHATS = "workbench.panel.aichat.view.aichat.chatdata"
# `;` follows `:`, so this is a search of the index for one prefix.
_BELOW = "FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';'"
_POSITIONS_A_BUBBLE = 10


class CursorChats(DatabaseSource):
    name = HARNESS
    label = "Cursor"
    patterns = ("state.vscdb",)
    version = 2
    recursive = False

    def roots(self, home: Home) -> list[Path]:
        return [folder / "Cursor/User/globalStorage" for folder in home.app_folders()]

    def claims(self, tables: Tables) -> bool:
        return _has_chats(tables)

    def understands(self, tables: Tables) -> bool:
        return bool(tables.columns("cursorDiskKV"))

    def sessions(self, tables: Tables) -> Iterator[tuple[str, object]]:
        # The table can be gigabytes. A replaced row gets a new rowid, which the index shows.
        marks = {}
        for chat in tables.rows(f"SELECT key, rowid AS row {_BELOW}", "composerData"):
            key = chat["key"].partition(":")[2]
            sql = f"SELECT count(*) AS n, total(rowid) AS sum, max(rowid) AS last {_BELOW}"
            bubbles = tables.row(sql, f"bubbleId:{key}")
            marks[key] = (max(chat["row"], bubbles["last"] or 0), chat["row"], bubbles)
        for rank, key in enumerate(sorted(marks, key=lambda key: -marks[key][0])):
            checks = rank < RECENT and (
                tables.checksum(f"SELECT value {_BELOW}", f"bubbleId:{key}"),
                _value(tables, f"composerData:{key}"),
            )
            yield key, (marks[key], checks, _headers(tables).get(key))

    def read_session(self, tables: Tables, key: str, sink: Sink) -> None:
        stored = embedded(_value(tables, f"composerData:{key}") or None)
        if stored is None:
            return
        chat = stored | {name: v for name, v in _headers(tables).get(key, {}).items() if v}
        bubbles = _bubbles(tables, key, chat)
        sink.timestamp = (
            parse_time(chat.get("createdAt"))
            or parse_time(chat.get("lastUpdatedAt"))
            or next(filter(None, (_created(bubble) for _, bubble, _ in bubbles)), 0)
            or _modified(tables.path)
        )
        for child in chat.get("subagentComposerIds") or ():
            sink.enter(HARNESS, str(child), owner=key)
        sink.enter(HARNESS, key, owner=text(chat, "subagentInfo", "parentComposerId"))
        cwd = folder_of(_folder(tables, key, chat, bubbles))
        sink.describe(cwd=cwd)
        copies = {name: at for name, b, _ in bubbles if 0 < (at := _created(b)) < sink.timestamp}
        if copies and (parent := _author(tables, *copies.popitem())):
            sink.describe(parent=trace_id(HARNESS, parent))
            bubbles = [item for item in bubbles if not 0 < _created(item[1]) < sink.timestamp]
        retitle(sink, text(chat, "name"))
        model, undone = text(chat, "modelConfig", "modelName"), ""
        for index, (name, bubble, is_listed) in enumerate(bubbles):
            sink.position = index * _POSITIONS_A_BUBBLE
            with sink.record(name, bubble):
                if undone and is_listed:
                    sink.rewound(f"{key}.{undone}.rewound", "to before an earlier message")
                    undone = ""
                elif not (is_listed or undone) and bubble["type"] == 1:
                    undone = name
                sink.timestamp = max(sink.timestamp, _created(bubble))
                model = text(bubble, "modelInfo", "modelName") or model
                _add_bubble(f"{key}.{name}", bubble, model, cwd, tables, sink)


class CursorWorkspaces(DatabaseSource):
    """Says which chats belong to a folder, and holds the chats of the earliest versions."""

    name = "cursor_workspaces"
    label = "Cursor"
    patterns = ("state.vscdb",)

    def roots(self, home: Home) -> list[Path]:
        return [folder / "Cursor/User/workspaceStorage" for folder in home.app_folders()]

    def files(self, path: Path) -> list[Path]:
        return [*super().files(path), path.with_name("workspace.json")]

    def claims(self, tables: Tables) -> bool:
        has_keys = any(_item(tables, key) for key in (_FOLDER_CHATS, _OLD_CHATS))
        return has_keys and not _has_chats(tables)

    def understands(self, tables: Tables) -> bool:
        return bool(tables.columns("ItemTable"))

    def sessions(self, tables: Tables) -> Iterator[tuple[str, object]]:
        folder = _workspace(tables.path)
        yield _FOLDER_CHATS, (folder, _chats_of_folder(tables))
        yield _OLD_CHATS, (folder, _item(tables, _OLD_CHATS))

    def read_session(self, tables: Tables, key: str, sink: Sink) -> None:
        folder = _workspace(tables.path)
        if key == _FOLDER_CHATS:
            for chat in _chats_of_folder(tables) if folder else ():
                sink.enter(HARNESS, chat)
                sink.describe(cwd=folder)
            return
        for tab in objects(_item(tables, _OLD_CHATS), "tabs"):
            chat = tab["tabId"]
            sink.timestamp = parse_time(tab.get("lastSendTime")) or _modified(tables.path)
            sink.enter(HARNESS, chat)
            sink.describe(cwd=folder)
            retitle(sink, text(tab, "chatTitle"))
            for index, bubble in enumerate(objects(tab, "bubbles")):
                name = f"{chat}.{text(bubble, 'id') or index}"
                said = text(bubble, "text") or text(bubble, "rawText")
                with sink.record(name, bubble):
                    if bubble["type"] == "user":
                        sink.prompt(name, said)
                    elif said:
                        sink.add(name, "agent_message", text=said, model=text(bubble, "modelType"))


def _add_bubble(name: str, bubble: Json, model: str, cwd: str, tables: Tables, sink: Sink) -> None:
    kind, said = bubble["type"], text(bubble, "text")
    model = "" if model == "default" else model
    if kind == 1:
        sink.prompt(name, said, injected=bubble.get("isSimulatedMsg") is True)
    elif kind != 2:
        sink.unknown(name, f"bubble {kind}")
    else:
        sink.reply(f"{name}.thinking", text(bubble, "thinking", "text"), model, thinking=True)
        sink.reply(name, said, model)
        call = mapping(bubble, "toolFormerData")
        # Plain replies can carry a `toolFormerData` that holds only a status.
        if call.keys() & {"name", "toolCallId", "rawArgs", "params"}:
            event_type, fields = describe_stored(call, cwd, lambda key: _content(tables, key))
            sink.add(f"{name}.call", event_type, **fields)
        if error := bubble.get("errorDetails"):
            detail = text(error, "message") or prose(error)
            sink.add(f"{name}.error", "error", text=detail, outcome="failed")
    usage = usage_in(bubble, "tokenCount.inputTokens tokenCount.outputTokens")
    if usage.total:
        sink.add(f"{name}.usage", "token_usage", usage=usage, model=model)


def _bubbles(tables: Tables, key: str, chat: Json) -> list[tuple[str, Any, bool]]:
    """Each bubble's id and content, and whether the chat still lists it."""
    rows = tables.rows(f"SELECT key, value {_BELOW} ORDER BY rowid", f"bubbleId:{key}")
    stored = {row["key"].split(":", 2)[2]: embedded(row["value"]) for row in rows if row["value"]}
    inline = {text(b, "bubbleId") or str(n): b for n, b in enumerate(objects(chat, "conversation"))}
    headers = [text(header, "bubbleId") for header in objects(chat, "fullConversationHeadersOnly")]
    stored = inline | stored
    listed = [(name, stored.pop(name), True) for name in [*inline, *headers] if name in stored]
    # Rewound messages are unlisted but keep their rows. Put them back in order of time.
    for name, bubble in sorted(stored.items(), key=lambda item: _created(item[1])):
        at = _created(bubble)
        later = (n for n, (_, other, _) in enumerate(listed) if _created(other) > at > 0)
        listed.insert(next(later, len(listed)), (name, bubble, False))
    return listed


def _created(bubble: Any) -> int:
    return parse_time(dig(bubble, "createdAt") or dig(bubble, "timingInfo", "clientRpcSendTime"))


def _author(tables: Tables, bubble: str, written: int) -> str:
    """The chat that a bubble was copied from: it has the bubble too, and is old enough."""
    for row in tables.rows(f"SELECT key {_BELOW}", "composerData"):
        chat = row["key"].partition(":")[2]
        if _value(tables, f"bubbleId:{chat}:{bubble}"):
            created = parse_time(dig(embedded(_value(tables, row["key"])), "createdAt"))
            if 0 < created <= written:
                return str(chat)
    return ""


def _folder(tables: Tables, key: str, chat: Json, bubbles: list[tuple[str, Any, bool]]) -> str:
    address = mapping(chat, "workspaceIdentifier", "uri")
    if named := text(address, "fsPath") or text(address, "path"):
        return named
    for _, bubble, _ in bubbles:
        if isinstance(addresses := dig(bubble, "workspaceUris"), list) and addresses:
            return text(addresses[0])
    for row in tables.rows(f"SELECT value {_BELOW} LIMIT 3", f"messageRequestContext:{key}"):
        layouts = dig(embedded(row["value"]), "projectLayouts")
        for layout in layouts if isinstance(layouts, list) else ():
            if root := text(embedded(layout), "listDirV2Result", "directoryTreeRoot", "absPath"):
                return root
    return ""


def _has_chats(tables: Tables) -> bool:
    return bool(tables.columns("cursorDiskKV") and tables.row(f"SELECT 1 {_BELOW}", "composerData"))


def _value(tables: Tables, key: str) -> str:
    return text(tables.row("SELECT value FROM cursorDiskKV WHERE key = ?", key), "value")


def _content(tables: Tables, name: str) -> str:
    return _value(tables, f"composer.content.{name.removeprefix('composer.content.')}")


def _item(tables: Tables, key: str) -> Json:
    if not {"key", "value"} <= tables.columns("ItemTable"):
        return {}
    row = tables.row("SELECT value FROM ItemTable WHERE key = ?", key)
    return mapping(embedded(row.get("value")))


@lru_cache(maxsize=1)
def _headers(tables: Tables) -> dict[str, Json]:
    """From Cursor 3, a chat's folder and parent are in a list of all chats."""
    found = {text(h, "composerId"): h for h in objects(_item(tables, _HEADERS), "allComposers")}
    if {"composerId", "value"} <= tables.columns("composerHeaders"):
        for row in tables.rows("SELECT composerId, value FROM composerHeaders"):
            found[row["composerId"]] = mapping(embedded(row["value"]))
    wanted = ("name", "workspaceIdentifier", "subagentInfo")
    return {key: {name: header.get(name) for name in wanted} for key, header in found.items()}


def _chats_of_folder(tables: Tables) -> list[str]:
    chats = objects(_item(tables, _FOLDER_CHATS), "allComposers")
    return sorted(filter(None, (text(chat, "composerId") for chat in chats)))


def _workspace(database: Path) -> str:
    file = database.with_name("workspace.json")
    return folder_of(text(load_json(file, Sink({})), "folder")) if file.is_file() else ""


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns // 1000
