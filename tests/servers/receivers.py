"""Strict stand-ins for log receivers, on loopback, in a thread. Each keeps the envelopes."""

import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from beacon_index.model import parse_time

TOKEN = "plain-words-that-open-the-receiver"
"""Of no shape that the redactor knows."""
_REQUIRED = {"vendor": "beacon", "product": "endpoint-agent", "schema_version": "1.0"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        receiver.requests.append((time.monotonic(), self.headers, body))
        fault = receiver.faults.pop(0) if receiver.faults else None
        try:
            answer = fault if isinstance(fault, tuple) else receiver.take(self, body)
        except (AssertionError, LookupError, ValueError) as error:
            receiver.mistakes.append(error)
            answer = (418, repr(error))
        if fault == "hang":
            receiver.hanging.set()
            self.rfile.read(1)
        if fault in ("hang", "lose"):
            return
        status, reply, *headers = answer
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        for header in (("Content-Length", len(data)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """`faults` has one for each request to come: None, an answer, or a word.

    "lose" keeps the batch and closes the connection, and "hang" keeps it and never answers.
    """

    path, content_type, authorization = "/", "application/x-ndjson", f"Bearer {TOKEN}"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.events, self.requests, self.faults, self.mistakes = [], [], [], []
        self.hanging, self.refuses = threading.Event(), lambda envelope: False
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.mistakes

    @property
    def ids(self):
        return [envelope["event"]["id"] for envelope in self.events]

    def take(self, request, body):
        assert request.path == self.path
        assert request.headers["Content-Type"] == self.content_type
        assert len(body) <= 1_000_000
        if request.headers["Authorization"] != self.authorization:
            return 403, {"text": f"Invalid token {request.headers['Authorization']}", "code": 4}
        envelopes = list(map(checked, self.unwrap(request.headers, body)))
        assert 0 < len(envelopes) <= 500
        return self.keep(envelopes)

    def unwrap(self, headers, body):
        assert body.endswith("\n")
        return map(json.loads, body[:-1].split("\n"))

    def keep(self, envelopes):
        if any(map(self.refuses, envelopes)):
            return 422, "one of these will not do"
        self.events += envelopes
        return 204, ""


class Splunk(Receiver):
    path, content_type = "/services/collector/event", "application/json"
    authorization, sourcetype = f"Splunk {TOKEN}", "beacon:endpoint"

    def unwrap(self, headers, body):
        if self.sourcetype != "json":
            uuid.UUID(headers["X-Splunk-Request-Channel"])
        for wrapped in super().unwrap(headers, body):
            assert wrapped.keys() <= {"time", "host", "source", "sourcetype", "index", "event"}
            assert wrapped["sourcetype"] == self.sourcetype
            assert round(wrapped["time"] * 1e6) == parse_time(wrapped["event"]["timestamp"])
            yield wrapped["event"]

    def keep(self, envelopes):
        for number, envelope in enumerate(envelopes):
            if self.refuses(envelope):
                return 400, {
                    "text": "Invalid data format",
                    "code": 6,
                    "invalid-event-number": number,
                }
            self.events.append(envelope)
        return 200, {"text": "Success", "code": 0}


class LogScale(Splunk):
    path, content_type = "/api/v1/ingest/hec", "text/plain; charset=utf-8"
    authorization, sourcetype = f"Bearer {TOKEN}", "json"
    keep = Receiver.keep

    def unwrap(self, headers, body):
        for envelope in super().unwrap(headers, body):
            assert envelope.pop("@timestamp") == envelope["timestamp"]
            yield envelope


class Otlp(Receiver):
    path, content_type = "/v1/logs", "application/json"

    def unwrap(self, headers, body):
        [resource] = json.loads(body)["resourceLogs"]
        assert _attributes(resource["resource"])["service.name"]
        for record in resource["scopeLogs"][0]["logRecords"]:
            envelope = json.loads(record["body"]["stringValue"])
            assert record["timeUnixNano"] == f"{parse_time(envelope['timestamp'])}000"
            assert record["severityNumber"] in range(1, 25)
            assert _attributes(record)["log.record.uid"] == envelope["event"]["id"]
            yield envelope

    def keep(self, envelopes):
        kept = [envelope for envelope in envelopes if not self.refuses(envelope)]
        self.events += kept
        partial = {"rejectedLogRecords": str(len(envelopes) - len(kept)), "errorMessage": "too old"}
        return 200, {"partialSuccess": partial if kept != envelopes else {}}


RECEIVERS = {"splunk": Splunk, "logscale": LogScale, "otlp": Otlp, "http": Receiver}


def checked(envelope):
    """What Beacon requires of every line."""
    assert envelope.items() >= _REQUIRED.items()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z", envelope["timestamp"])
    assert envelope["event"]["kind"] == "agent_runtime"
    assert envelope["severity"] in ("info", "low", "medium", "high", "critical")
    assert envelope["event"]["action"] and envelope["event"]["id"]
    assert envelope["endpoint"]["os"] and envelope["harness"]["name"]
    return envelope


def _attributes(owner):
    return {one["key"]: one["value"]["stringValue"] for one in owner["attributes"]}
