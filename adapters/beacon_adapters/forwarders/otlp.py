"""OpenTelemetry logs over HTTP, in JSON. The envelope is each record's body."""

import socket
from collections.abc import Sequence
from typing import Any

from beacon_adapters.forwarders.base import Record, Refusal, compact
from beacon_adapters.forwarders.posting import Poster, document_in
from beacon_adapters.http import Reply
from beacon_adapters.sources.kit.fields import dig, text
from beacon_index.model import one_line

_SEVERITIES = {"info": (9, "INFO"), "medium": (13, "WARN"), "high": (17, "ERROR")}
_ATTRIBUTES = ("event.id", "event.action", "event.category", "harness.name", "session.id")


class Otlp(Poster):
    usual_path = "/v1/logs"

    def wrap(self, record: Record) -> dict[str, Any]:
        envelope = record.envelope
        number, word = _SEVERITIES[envelope["severity"]]
        named = {name: text(envelope, *name.split(".")) for name in _ATTRIBUTES}
        return {
            "timeUnixNano": str(record.at * 1000),
            "severityNumber": number,
            "severityText": word,
            "body": {"stringValue": compact(envelope)},
            "attributes": _attributes({"log.record.uid": record.id, **named}),
        }

    def body(self, batch: Sequence[str]) -> str:
        origin = {"service.name": "beacon-tui", "host.name": socket.gethostname()}
        resource = compact({"attributes": _attributes(origin)})
        logs = f'{{"scope":{{"name":"beacon-tui"}},"logRecords":[{",".join(batch)}]}}'
        return f'{{"resourceLogs":[{{"resource":{resource},"scopeLogs":[{logs}]}}]}}'

    def refusals(self, reply: Reply, count: int) -> list[Refusal]:
        """The protocol forbids sending a partly taken batch again, and names no record."""
        super().refusals(reply, count)
        partial = document_in(reply).get("partialSuccess")
        rejected = str(dig(partial, "rejectedLogRecords"))[:20]
        reason = one_line(text(partial, "errorMessage")) or "no reason given"
        return [Refusal(None, reason)] * min(int(rejected) if rejected.isdecimal() else 0, count)


def _attributes(values: dict[str, str]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items() if value]
