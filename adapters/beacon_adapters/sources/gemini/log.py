"""Replaying a chat's log. Gemini drops what is rewound or compacted; here it stays."""

from typing import Any

from beacon_adapters.sources.kit.fields import Json, mapping, objects, text
from beacon_adapters.sources.kit.sink import Sink
from beacon_index.model import Note, parse_time

_MASK = "<tool_output_masked>"


class Chat:
    """Every message that a session has held, in the order of first appearance."""

    def __init__(self, sink: Sink) -> None:
        self.header: Json = {}
        self.messages: dict[str, Json] = {}
        self.revision = 0
        """Grows with each change, so that a later summary replaces an earlier one."""
        self._sink = sink

    def replay(self, record: Json) -> None:
        self.revision += 1
        if patch := mapping(record, "$patch"):
            for update in (patch, *objects(patch, "updates")):
                if text(update, "id") in self.messages:
                    self._put({k: update[k] for k in ("id", "content", "toolCalls") if k in update})
        elif isinstance(record.get("$set"), dict):
            self.set(record["$set"])
        elif "sessionId" in record and "id" not in record:
            self.set(record)
        else:
            self._put(record)

    def set(self, fields: Json) -> None:
        # Keep the first session id: events that are already stored cannot move to another trace.
        fixed = ("messages", "sessionId") if "sessionId" in self.header else ("messages",)
        self.header |= {key: value for key, value in fields.items() if key not in fixed}
        self.revision = max(self.revision, parse_time(fields.get("lastUpdated")))
        messages = fields.get("messages", [])
        for message in messages if isinstance(messages, list) else [None]:
            if isinstance(message, dict):
                self._put(message)
            else:
                self._sink.note(Note.MISSHAPEN)

    def _put(self, message: Json) -> None:
        key = text(message, "id") or f"record-{len(self.messages)}"
        known = self.messages.get(key)
        self.messages[key] = _updated(known, message) if known else message


def parts(content: Any) -> list[Json]:
    """Content is a string, a part, or a list of either."""
    listed = content if isinstance(content, list) else [content]
    return [{"text": p} if isinstance(p, str) else p for p in listed if isinstance(p, str | dict)]


def _updated(old: Json, new: Json) -> Json:
    """Gemini later masks old output to save tokens. We keep the original output."""
    message = old | {key: value for key, value in new.items() if value and not _is_masked(value)}
    if "timestamp" in old:
        message["timestamp"] = old["timestamp"]
    if old.get("type") in ("user", "gemini"):  # A spoiled update must not hide the message.
        message["type"] = old["type"]
    if calls := list(objects(old, "toolCalls")):
        waiting = list(range(len(calls)))
        for call in objects(new, "toolCalls"):
            at = next((n for n in waiting if calls[n].get("id") == call.get("id")), None)
            if at is None:
                calls.append(call)
                continue
            waiting.remove(at)
            if not (calls[at].get("result") and _is_masked(call.get("result"))):
                calls[at] = calls[at] | {key: value for key, value in call.items() if value}
        message["toolCalls"] = calls
    return message


def _is_masked(content: Any) -> bool:
    return any(_MASK in text(p, "functionResponse", "response", "output") for p in parts(content))
