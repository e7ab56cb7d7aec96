"""The HTTP Event Collector protocol, as Splunk and Falcon LogScale speak it."""

import socket
import uuid
from typing import Any

from beacon_adapters.forwarders.base import BatchRefusedError, Record, Refusal
from beacon_adapters.forwarders.posting import Poster, answer_of, document_in
from beacon_adapters.http import Reply
from beacon_adapters.sources.kit.fields import integer
from beacon_index.model import SECOND

_ABOUT_THE_SETUP = (1, 2, 3, 4, 7, 10, 11, 14, 16, 21, 22)
"""Splunk's codes for a bad token, index or channel, which can come with a 400."""


class _Collector(Poster):
    needs_token = True

    index: str = ""

    def _wrapped(self, record: Record, sourcetype: str, event: dict[str, Any]) -> dict[str, Any]:
        return {
            "time": record.at / SECOND,
            "host": record.envelope["endpoint"]["hostname"],
            "source": "beacon-endpoint-agent",
            "sourcetype": sourcetype,
            **({"index": self.index} if self.index else {}),
            "event": event,
        }

    def refusals(self, reply: Reply, count: int) -> list[Refusal]:
        said = document_in(reply)
        if reply.status != 400:
            return super().refusals(reply, count)
        if integer(said, "code") in _ABOUT_THE_SETUP:
            raise self.unavailable(reply)
        raise BatchRefusedError(answer_of(reply), integer(said, "invalid-event-number"))


class Splunk(_Collector):
    usual_path = "/services/collector/event"
    scheme = "Splunk"

    def wrap(self, record: Record) -> dict[str, Any]:
        return self._wrapped(record, "beacon:endpoint", record.envelope)

    def own_headers(self) -> dict[str, str]:
        """A token that has acknowledgements on takes nothing without a channel."""
        channel = uuid.uuid5(uuid.NAMESPACE_DNS, socket.gethostname())
        return super().own_headers() | {"x-splunk-request-channel": str(channel)}


class LogScale(_Collector):
    usual_path = "/api/v1/ingest/hec"
    content_type = "text/plain; charset=utf-8"

    def wrap(self, record: Record) -> dict[str, Any]:
        envelope = record.envelope
        return self._wrapped(record, "json", {"@timestamp": envelope["timestamp"], **envelope})
