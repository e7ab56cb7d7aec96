"""Strict stand-ins for the hosted memory stores, on loopback, in a thread.

AgentCore's takes its routes, shapes and limits from botocore's service model. Anthropic's follows
the types of its SDK, and Devin's the OpenAPI file of Cognition's Terraform provider.
"""

import hashlib
import json
import re
import threading
import unicodedata
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

KEY = "plain-words-that-open-the-store"
"""Of no shape that the redactor knows."""
STORE, ORG, MEMORY = "memstore_01abc", "org-abc", "lessons-AbCdE12345"
PAGE = 3


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: object
    body: object

    @property
    def writes(self):
        return self.method != "GET" and not self.path.endswith("/memoryRecords")


class Refusal(Exception):
    def __init__(self, status, message, kind=""):
        self.status, self.message, self.kind = status, message, kind


def need(condition, message, status=400, kind=""):
    if not condition:
        raise Refusal(status, message, kind)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        service, url = self.server, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query, body = dict(parse_qsl(url.query)), json.loads(sent or "{}")
        request = Request(self.command, url.path, query, self.headers, body)
        service.requests.append(request)
        fault = service.faults.pop(0) if request.writes and service.faults else None
        try:
            if isinstance(fault, int):
                raise Refusal(fault, f"No, {KEY}")
            if callable(fault):
                fault()
            status, reply, headers = (*service.handle(request), {}) if fault != "drop" else [0] * 3
        except Refusal as refusal:
            status, (reply, headers) = refusal.status, service.error(refusal)
        if fault == "hang":
            service.hanging.set()
            self.rfile.read(1)
        if fault in ("lose", "drop", "hang"):
            return
        data = json.dumps(reply).encode()
        self.send_response(status)
        headers |= {"Content-Type": "application/json", "Content-Length": len(data)}
        for header in (headers | ({"Retry-After": 120} if status == 429 else {})).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


class Service(ThreadingHTTPServer):
    """`faults` has one for each write to come: a status, something to do first, or a word.

    "lose" applies the write and closes the connection, "hang" applies it and never answers, and
    "drop" closes the connection without applying it.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.records, self.requests, self.faults = {}, [], []
        self.lags, self.hanging, self.numbers = False, threading.Event(), count(1)
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def texts(self):
        return [self.text(record) for record in self.records.values()]

    @property
    def writes(self):
        return [request for request in self.requests if request.writes]

    def page(self, records, cursor):
        """A page may be shorter than was asked for. While the list lags, it is empty."""
        need(re.fullmatch(r"(from \d+\+=)?", cursor), "bad cursor")
        records, start = [] if self.lags else list(records), int(cursor[5:-2] or 0)
        return records[start:][:PAGE], f"from {start + PAGE}+=" if records[start + PAGE :] else None


class Anthropic(Service):
    def text(self, record):
        return record["content"]

    def edit(self, record, text):
        data = text.encode()
        need(len(data) <= 102_400, "content is too large")
        record |= {"content": text, "content_size_bytes": len(data)}
        record["content_sha256"] = hashlib.sha256(data).hexdigest()
        record["memory_version_id"] = f"memver_{next(self.numbers)}"

    def add(self, text, path=None):
        id_, at = f"mem_{next(self.numbers)}", "2026-01-01T00:00:00Z"
        record = {"id": id_, "type": "memory", "path": path or f"/beacon-tui/{id_}.md"}
        self.edit(record, text)
        self.records[id_] = record | {"memory_store_id": STORE, "created_at": at, "updated_at": at}
        return self.records[id_]

    def error(self, refusal):
        kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}
        kind = refusal.kind or kinds.get(refusal.status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": refusal.message}}, {}

    def handle(self, request):
        method, path, query, headers, body = request
        # The guide sends the key in its own header, and the SDK as a Bearer token.
        key = headers["x-api-key"] or headers.get("Authorization", "").removeprefix("Bearer ")
        need(key == KEY, f"invalid key {key}", 401)
        need(headers["anthropic-version"], "anthropic-version is required")
        betas = ("agent-memory-2026-07-22", "managed-agents-2026-04-01")
        need(headers["anthropic-beta"] in betas, "send exactly one memory beta")
        need(not body or headers["content-type"] == "application/json", "send JSON")
        route = re.fullmatch(rf"/v1/memory_stores/{STORE}/memories(?:/(\w+))?", path)
        need(route and (not route[1] or route[1] in self.records), "not found", 404)
        record = self.records.get(route[1])
        view = query.get("view", "full" if record and method == "GET" else "basic")

        def takes(in_query, in_body=""):
            need(set(query) <= {"beta", *in_query.split()}, "unknown parameter")
            need(set(body) <= set(in_body.split()), "extra inputs are not permitted")

        def shown(memory):
            return memory if view == "full" else memory | {"content": None}

        def holds(expected):
            is_same = expected in (None, record["content_sha256"])
            need(is_same, "the content has changed", 409, "memory_precondition_failed_error")

        match method, bool(record):
            case "GET", False:
                takes("path_prefix limit page view depth")
                prefix = query.get("path_prefix", "/")
                need(prefix.endswith("/") and 1 <= int(query.get("limit", 20)) <= 100, "bad list")
                under = (shown(r) for r in self.records.values() if r["path"].startswith(prefix))
                data, after = self.page(under, query.get("page", ""))
                return 200, {"data": data, "next_page": after}
            case "POST", False:
                takes("view", "path content")
                need(isinstance(body.get("content"), str), "content is required")
                return 200, shown(self.add(body["content"], self._free(body.get("path", ""))))
            case "GET", True:
                takes("view")
            case "POST", True:
                takes("view", "path content precondition")
                condition = body.get("precondition", {"type": "content_sha256"})
                need(condition["type"] == "content_sha256", "unknown precondition")
                if body.get("content") != record["content"]:
                    holds(condition.get("content_sha256"))
                if body.get("path", record["path"]) != record["path"]:
                    record["path"] = self._free(body["path"])
                self.edit(record, body.get("content", record["content"]))
            case "DELETE", True:
                takes("expected_content_sha256")
                holds(query.get("expected_content_sha256"))
                return 200, {"id": self.records.pop(route[1])["id"], "type": "memory_deleted"}
            case _:
                raise Refusal(405, "method not allowed")
        return 200, shown(record)

    def _free(self, path):
        root, *parts = path.split("/")
        need(not root and 1 <= len(parts) <= 20 and not {"", ".", ".."} & {*parts}, "bad path")
        need(path.isprintable() and unicodedata.is_normalized("NFC", path), "bad path")
        need(len(path.encode()) <= 1024, "path is too long")
        is_free = all(record["path"] != path for record in self.records.values())
        need(is_free, "the path is taken", 409, "memory_path_conflict_error")
        return path


class Devin(Service):
    def text(self, record):
        return record["body"]

    def edit(self, record, text):
        record["body"] = text

    def add(self, text, name="Theirs"):
        return self._put(f"note-{next(self.numbers)}", {"name": name, "body": text, "trigger": "x"})

    def error(self, refusal):
        return {"detail": refusal.message}, {}

    def handle(self, request):
        method, path, query, headers, body = request
        need(headers["Authorization"] == f"Bearer {KEY}", f"Bad {headers['Authorization']}", 401)
        route = re.fullmatch(rf"/v3/organizations/{ORG}/knowledge/notes(?:/([\w-]+))?", path)
        need(route and (not route[1] or route[1] in self.records), "Not found", 404)
        match method, route[1]:
            case "GET", None:
                need(set(query) <= {"first", "after", "search", "folder_path"}, "unknown", 422)
                need(1 <= int(query.get("first", 100)) <= 200, "first is 1 to 200", 422)
                items, after = self.page(self.records.values(), query.get("after", ""))
                return 200, {"items": items, "end_cursor": after, "has_next_page": bool(after)}
            case ("POST", None) | ("PUT", str()):
                need(headers["content-type"] == "application/json", "send JSON", 422)
                return 200, self._put(route[1] or f"note-{next(self.numbers)}", body)
            case "GET", str(id_):
                return 200, self.records[id_]
            case "DELETE", str(id_):
                return 200, self.records.pop(id_)
        raise Refusal(405, "Method not allowed")

    def _put(self, id_, body):
        required = {"name", "body", "trigger"}
        optional = {"pinned_repo": None, "folder_id": None, "is_enabled": True}
        need(all(isinstance(body.get(key), str) and body[key] for key in required), "missing", 422)
        need(set(body) <= {*required, *optional}, "unknown field", 422)
        fixed = {"note_id": id_, "org_id": ORG, "access_type": "org", "folder_path": "/"}
        self.records[id_] = optional | body | fixed | {"created_at": 1, "updated_at": 1}
        return self.records[id_]


def check(shape, value):
    """botocore itself checks neither patterns nor maxima."""
    kind, limits = shape.type_name, shape.metadata
    types = {"structure": dict, "map": dict, "list": list, "string": str, "integer": int}
    need(isinstance(value, types.get(kind, int | float)), f"{shape.name} is no {kind}")
    size = len(value) if hasattr(value, "__len__") else value
    need(limits.get("min", size) <= size <= limits.get("max", size), f"{shape.name}: bad size")
    need("pattern" not in limits or re.fullmatch(limits["pattern"], value), f"bad {shape.name}")
    need(value in limits.get("enum", [value]), f"bad {shape.name}")
    if kind == "structure":
        need({*shape.required_members} <= {*value} <= {*shape.members}, f"{shape.name}: bad keys")
        for name, member in value.items():
            check(shape.members[name], member)
    elif kind == "map":
        for key, member in value.items():
            check(shape.key, key)
            check(shape.value, member)
    elif kind == "list":
        for member in value:
            check(shape.member, member)


class AgentCore(Service):
    """`failing` has an error code for each record that a successful batch is to fail."""

    def __init__(self, model):
        super().__init__()
        names = (name for name in model.operation_names if "MemoryRecord" in name)
        self._operations = [model.operation_model(name) for name in names]
        self._tokens, self.failing = {}, []

    def text(self, record):
        return record["content"]["text"]

    def edit(self, record, text):
        record["content"] = {"text": text}

    def add(self, text, **fields):
        id_ = f"mem-{next(self.numbers):036}"
        record = {"memoryRecordId": id_, "memoryStrategyId": "none", "createdAt": 1}
        self.records[id_] = record | {"namespaces": ["/beacon-tui"], "content": {"text": text}}
        self.records[id_] |= fields
        return self.records[id_]

    def error(self, refusal):
        errors = self._operations[0].error_shapes
        kinds = {shape.metadata["error"]["httpStatusCode"]: shape.name for shape in errors}
        kind = kinds.get(refusal.status, "ServiceException")
        return {"message": refusal.message}, {"x-amzn-ErrorType": kind}

    def handle(self, request):
        signed = rf"AWS4-HMAC-SHA256 Credential={KEY}/\d+/us-east-1/bedrock-agentcore/aws4_request,"
        authorization = request.headers["Authorization"]
        need(re.match(signed, authorization), f"Bad signature: {authorization}", 403)
        for operation in self._operations:
            pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", operation.http["requestUri"])
            route = re.fullmatch(pattern, request.path)
            if route and operation.http["method"] == request.method:
                in_path = {name: unquote(value) for name, value in route.groupdict().items()}
                asked = request.body | request.query | in_path
                check(operation.input_shape, asked)
                need(asked.pop("memoryId").endswith(MEMORY), "No such memory", 404)
                reply = getattr(self, operation.name)(**asked)
                check(operation.output_shape, reply)
                return operation.http["responseCode"], reply
        raise Refusal(404, "Unknown operation")

    def ListMemoryRecords(self, namespace, maxResults=20, nextToken=""):
        inside = (r for r in self.records.values() if r["namespaces"] == [namespace])
        found, after = self.page(inside, nextToken)
        return {"memoryRecordSummaries": found} | ({"nextToken": after} if after else {})

    def GetMemoryRecord(self, memoryRecordId, namespace):
        need(memoryRecordId in self.records, "No such record", 404)
        return {"memoryRecord": self.records[memoryRecordId]}

    def DeleteMemoryRecord(self, memoryRecordId, namespace):
        record = self.GetMemoryRecord(memoryRecordId, namespace)["memoryRecord"]
        need(record["namespaces"] == [namespace], "Denied by the namespace condition", 403)
        return {"memoryRecordId": self.records.pop(memoryRecordId)["memoryRecordId"]}

    def BatchCreateMemoryRecords(self, records, clientToken):
        def create(content, requestIdentifier, **fields):
            return self.add(content["text"], **fields)

        if clientToken not in self._tokens:
            self._tokens[clientToken] = records, self._batch(create, records)
        need(self._tokens[clientToken][0] == records, "The token was used for another request")
        return self._tokens[clientToken][1]

    def BatchUpdateMemoryRecords(self, records):
        def update(memoryRecordId, sourceNamespaces, **fields):
            need(self.records[memoryRecordId]["namespaces"] == sourceNamespaces, "Denied", 403)
            self.records[memoryRecordId] |= fields
            return self.records[memoryRecordId]

        return self._batch(update, records)

    def _batch(self, apply, records):
        reply = {"successfulRecords": [], "failedRecords": []}
        for record in records:
            if self.failing:
                failed = {"memoryRecordId": f"mem-{0:036}", "status": "FAILED"}
                failed |= {"errorCode": self.failing.pop(0), "errorMessage": "Not stored"}
                reply["failedRecords"].append(failed)
            else:
                done = {"memoryRecordId": apply(**record)["memoryRecordId"], "status": "SUCCEEDED"}
                reply["successfulRecords"].append(done)
        return reply
