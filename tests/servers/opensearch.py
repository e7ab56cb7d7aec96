"""As much of OpenSearch as the tests need. `make trial-fleet` runs against the real server."""

import json
import threading
from contextlib import contextmanager
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class FakeOpenSearch(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.mapping, self.documents, self.requests = None, {}, []
        self.authorization = None
        """What every request must carry, if anything."""
        self.item_status = lambda document: 201

    def answer(self, method, path, text):
        if (method, path) == ("PUT", ""):
            self.mapping = json.loads(text)["mappings"]
            return 200, {"acknowledged": True}
        if self.mapping is None:
            return 404, {"error": {"type": "index_not_found_exception"}}
        if path == "_mapping":
            return 200, {"beacon-tui": {"mappings": self.mapping}} if self.mapping else {}
        if path == "_bulk":
            assert text.endswith("\n")
            return 200, {"items": list(self._bulk(map(json.loads, text.splitlines())))}
        if path == "_refresh":
            return 200, {}
        body = json.loads(text)
        if path == "_mget":
            found = ((key, self.documents.get(key)) for key in body["ids"])
            return 200, {"docs": [{"_id": k, "found": bool(d), "_source": d} for k, d in found]}
        found = [one for one in self.documents.values() if _matches(body["query"], one)]
        if path == "_search":
            return 200, _search(body, found)
        for document in found:
            if path == "_delete_by_query":
                del self.documents[document["key"]]
            else:
                document["project"] = body["script"]["params"]["value"]
        return 200, {"failures": []}

    def _bulk(self, lines):
        for action in lines:
            if "delete" in action:
                was_there = self.documents.pop(action["delete"]["_id"], None)
                yield {"delete": {"status": 200 if was_there else 404}}
            elif (status := self.item_status(document := next(lines))) < 300:
                self.documents[action["index"]["_id"]] = document
                yield {"index": {"status": status}}
            else:
                yield {"index": {"status": status, "error": {"type": "refused", "reason": "no"}}}


def _search(body, found):
    if "values" in (aggregations := body.get("aggs", {})):
        field = aggregations["values"]["terms"]["field"]
        keys = dict.fromkeys(value for one in found for value in _listed(one.get(field, [])))
        buckets = [{"key": key} for key in keys]
        return {"aggregations": {"values": {"buckets": buckets}}} if keys else {}
    if aggregations:
        each = aggregations["each"]["filters"]["filters"]
        buckets = [{"doc_count": sum(_matches(query, one) for one in found)} for query in each]
        return {"hits": {}, "aggregations": {"each": {"buckets": buckets}}}
    for order in reversed(body.get("sort", [])):
        ((field, direction),) = order.items()
        found.sort(key=lambda one, field=field: one.get(field, 0), reverse=direction == "desc")
    assert "search_after" not in body
    shown = found[body.get("from", 0) :][: body["size"]]
    hits = [{"_id": one["key"], "_source": one} for one in shown]
    return {"hits": {"total": {"value": len(found)}, "hits": hits}}


def _matches(query, document):
    ((kind, given),) = query.items()
    if kind == "bool":
        must, filters, must_not, should = (
            [_matches(one, document) for one in _listed(given.get(name, []))]
            for name in ("must", "filter", "must_not", "should")
        )
        enough = sum(should) >= given.get("minimum_should_match", bool(should))
        return all(must + filters) and not any(must_not) and enough
    ((field, wanted),) = given.items()
    values = _listed(document.get(field, []))
    if field in ("words", "parts") and "phrase" not in kind:
        values = " ".join(values).split()
    test = {
        "term": lambda value: value == wanted,
        "terms": lambda value: value in wanted,
        "prefix": lambda value: value.startswith(wanted["value"]),
        "wildcard": lambda value: fnmatchcase(value, wanted),
        "range": lambda value: value <= wanted["lte"],
        "match_phrase": lambda value: f" {wanted} " in f" {value} ",
    }[kind]
    return any(map(test, values))


def _listed(value):
    return value if isinstance(value, list) else [value]


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, given = self.server, self.headers["Authorization"]
        text = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        path = urlsplit(self.path).path.removeprefix("/beacon-tui").lstrip("/")
        server.requests.append(path)
        if given == server.authorization:
            status, reply = server.answer(self.command, path, text)
        else:
            status, reply = 401, {"error": f"{given} is not known here"}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = respond

    def log_message(self, *_):
        pass


@contextmanager
def serving(tls=None):
    with FakeOpenSearch() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
