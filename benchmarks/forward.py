"""Forwarding a history to a loopback receiver in another process.

usage: python benchmarks/forward.py HOME DATA_DIR [KIND...]

For each kind: events a second by the clock and by this process's CPU time, and its resident memory
after each quarter of the events. It needs Linux, and a DATA_DIR with no forwarder of yours.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from beacon_adapters.forwarders import forwarder_class
from beacon_tui.delivery.forwarding.sending import Forwarding
from beacon_tui.ingest.exclusions import exclusions_of
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.workspace import Places, Workspace

SENDER = os.getpid()
SIZES, COUNT = multiprocessing.Array("i", 100_000), multiprocessing.Value("i")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        pages = int(Path(f"/proc/{SENDER}/statm").read_text().split()[1])
        SIZES[COUNT.value] = pages * os.sysconf("SC_PAGE_SIZE") >> 20
        COUNT.value += 1
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def measure(workspace: Workspace, kind: str, content: bool, folder: str) -> None:
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        where = {"url": url, "token_variable": "BENCHMARK_TOKEN"}
        options = {"path": f"{folder}/{content}.jsonl"} if kind == "file" else where
        forwarder = forwarder_class(kind).model_validate({**options, "content": content})
        receiver = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        receiver.start()
        with closing(Forwarding(workspace, exclusions_of(workspace))) as forwarding:
            route = forwarding.add("benchmark", kind, forwarder, with_history=True)
            try:
                began = time.monotonic(), time.process_time()
                assert forwarding.run([route], patience=10)
                clock, cpu = time.monotonic() - began[0], time.process_time() - began[1]
                sent = forwarding.status(route).route.sent
            finally:
                forwarding.remove(route)
                receiver.terminate()
    sizes = SIZES[: COUNT.value]
    quarters = [sizes[(len(sizes) - 1) * part // 4] for part in (1, 2, 3, 4) if sizes]
    COUNT.value = 0
    print(
        f"{kind}, {'content' if content else 'metadata'}: {sent:,} events, {sent / clock:,.0f}/s, "
        f"{sent / cpu:,.0f}/s of CPU, MiB {quarters or 'not measured'}",
        flush=True,
    )


def main(home: str, data: str, *kinds: str) -> None:
    os.environ["BENCHMARK_TOKEN"] = "unchecked"
    with Workspace(Places.choose(Path(home), Path(data))) as workspace:
        Ingestor(workspace).catch_up()
        for kind in kinds or ("splunk", "logscale", "otlp", "http", "file"):
            for content in (False, True):
                with tempfile.TemporaryDirectory() as folder:
                    measure(workspace, kind, content, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
