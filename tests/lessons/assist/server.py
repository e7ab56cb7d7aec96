"""A loopback service that gives the replies it is handed, in the vendors' documented shapes."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "plain-words-open-it"
"""Of no shape that the redactor knows."""
TRACE = "session:claude_code:demo-delivery-windows"
HANG = object()


class Received(NamedTuple):
    path: str
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Reply(NamedTuple):
    body: object
    status: int = 200
    headers: tuple = ()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        replies = self.server.replies
        reply = replies.pop(0) if replies[1:] else replies[0]
        self.server.received.append(Received(self.path, self.headers, text))
        if reply is HANG:
            self.rfile.read(1)
            self.server.abandoned.set()
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for header in (("Content-Length", len(body)), *reply.headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.received, self.abandoned = [scores()], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def answer(self, *replies):
        """The last one is repeated."""
        self.replies = list(replies)


def scores(success=0.9, reusable=0.8, supported=0.7):
    names = ("task_success", "reusable_correction", "evidence_supported")
    numbers = zip(names, (success, reusable, supported), strict=True)
    answers = {name: {"type": "noul", "noul": number} for name, number in numbers}
    usage = {"input_tokens": 2100, "output_tokens": 20}
    return Reply({"model": "jev-1.13.0", "answers": answers, "usage": usage})


def error(status, message="no", kind="invalid_request_error", retry_after=None):
    headers = (("retry-after", retry_after),) if retry_after else ()
    return Reply({"type": "error", "error": {"type": kind, "message": message}}, status, headers)


def completion(answer, ending="stop", refusal=None):
    content = json.dumps(answer) if isinstance(answer, dict) else answer
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": ending}
    return Reply({"object": "chat.completion", "choices": [choice]})


def message(answer, ending="end_turn"):
    blocks = [{"type": "thinking", "thinking": "{"}, {"type": "text", "text": json.dumps(answer)}]
    return Reply({"type": "message", "role": "assistant", "content": blocks, "stop_reason": ending})


def lesson(*events, **changes):
    return {
        "events": events,
        "title": "Choose a profile before migrating",
        "kind": "gotcha",
        "applicability": "before `alembic upgrade head`",
        "body": "Run `PARCEL_PROFILE=dev alembic upgrade head`.",
        "tags": ["alembic"],
    } | changes
