"""Answers a client's opening requests over stdio, while the SDK is still being imported.

The import takes over a second, and some harnesses begin a turn without a server that slow.
The answers are in greeting.json, which `make docs` records from the real server.
This module imports only the standard library.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

RECORDING = Path(__file__).with_name("greeting.json")
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_FLUSH_SECONDS = 1


@contextmanager
def greeting() -> Iterator[None]:
    """Inside, stdin and stdout are pipes that carry whatever the recording does not answer."""
    requests, to_server = os.pipe()
    from_server, replies = os.pipe()
    client_output = os.dup(1)
    relay = _Relay(os.fdopen(os.dup(1), "wb"))
    inward = (os.fdopen(os.dup(0), "rb"), os.fdopen(to_server, "wb"))
    for pipe, standard in ((requests, 0), (replies, 1)):
        os.dup2(pipe, standard)
        os.close(pipe)
    outward = threading.Thread(target=relay.pass_replies, args=[from_server], daemon=True)
    outward.start()
    threading.Thread(target=relay.pass_requests, args=inward, daemon=True).start()
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(client_output, 1)
        os.close(client_output)
        outward.join(_FLUSH_SECONDS)


class _Relay:
    def __init__(self, client: BinaryIO) -> None:
        self._client, self._writing = client, threading.Lock()
        self._recording = json.loads(RECORDING.read_bytes())
        self._has_passed_any = False
        self._has_shaken_hands = False

    def pass_requests(self, client: BinaryIO, server: BinaryIO) -> None:
        with suppress(OSError), server:
            for line in client:
                request = _request(line)
                result = self._recorded(request["method"], request["params"]) if request else None
                # The SDK must see the handshake too: it names the client and what it can do.
                is_handshake = result is not None and request["method"] == "initialize"
                self._has_shaken_hands |= is_handshake
                if result is not None:
                    reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
                    self._send(json.dumps(reply, separators=(",", ":")).encode() + b"\n")
                if result is None or is_handshake:
                    self._has_passed_any = True
                    server.write(line)
                    server.flush()

    def pass_replies(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb") as server:
            for number, line in enumerate(server):
                # The SDK's first reply is to the handshake, which has been answered already.
                if number > 0 or not self._has_shaken_hands:
                    self._send(line)

    def _recorded(self, method: str, params: dict[str, Any]) -> dict[str, Any] | None:
        """None for anything unusual, which the SDK then answers or refuses."""
        handshake, stateless = self._recording["handshake"], self._recording["stateless"]
        match method, params:
            case "initialize", {
                "protocolVersion": version,
                "capabilities": dict(),
                "clientInfo": {"name": str(), "version": str()},
            } if version in handshake["versions"] and not self._has_passed_any:
                return {**handshake["results"][method], "protocolVersion": version}
            case ("initialize", _) | (_, {"cursor": str()}):
                return None
            case _, {"_meta": dict(envelope)} if VERSION_KEY in envelope:
                is_whole = isinstance(envelope.get(CAPABILITIES_KEY), dict)
                is_known = is_whole and envelope[VERSION_KEY] in stateless["versions"]
                results = stateless["results"] if is_known and not self._has_shaken_hands else {}
            case _:
                results = handshake["results"] if self._has_shaken_hands else {}
        result: dict[str, Any] | None = results.get(method)
        if result is not None and method == "tools/list":
            return result | {"tools": self._recording["tools"]}
        return result

    def _send(self, line: bytes) -> None:
        # A client that has gone also closes stdin, which ends the server.
        with self._writing, suppress(OSError):
            self._client.write(line)
            self._client.flush()


def _request(line: bytes) -> dict[str, Any]:
    """Empty unless the line is a well-formed request."""
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"jsonrpc": "2.0", "id": str() | int() as id, "method": str(method), **rest}:
                params = rest.get("params") or {}
                if isinstance(params, dict) and not isinstance(id, bool):
                    return {"id": id, "method": method, "params": params}
    return {}
