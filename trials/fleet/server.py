"""A real OpenSearch server from conda-forge, on loopback, with its data in a scratch folder."""

import json
import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

VERSION = "3.5.0"
_START_SECONDS = 180


class Server:
    def __init__(self, installed: Path, folder: Path) -> None:
        self._installed, self._folder = installed, folder
        self._home = installed / "libexec/opensearch"
        self._ports = _free_port(), _free_port()
        self.url = f"http://127.0.0.1:{self._ports[0]}"
        # It refuses to run as root, so root lends it an id that no account has.
        taken = {account.pw_uid for account in pwd.getpwall()}
        self._user = max(set(range(60_000, 61_000)) - taken) if os.getuid() == 0 else None
        (self._home / "plugins").mkdir(exist_ok=True)
        config = shutil.copytree(self._home / "config", folder / "config")
        options = (config / "jvm.options").read_text().splitlines()
        # These would write inside the installation.
        kept = [line for line in options if "logs/" not in line and "HeapDump" not in line]
        (config / "jvm.options").write_text("\n".join(kept) + "\n")
        for name in ("data", "logs", "tmp"):
            (folder / name).mkdir()
        if self._user:
            for path in (folder, *folder.rglob("*")):
                os.chown(path, self._user, self._user)

    def start(self) -> None:
        folder = self._folder
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self._ports[0],
            "transport.port": self._ports[1],
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = {
            "PATH": os.defpath,
            "JAVA_HOME": str(self._installed / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": str(folder / "tmp"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m",
        }
        with (folder / "output.txt").open("w") as output:
            self.process = subprocess.Popen(
                [self._home / "bin/opensearch", *(f"-E{k}={v}" for k, v in settings.items())],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                user=self._user,
                group=self._user,
                extra_groups=[] if self._user else None,
            )
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                # Just after it starts, it is "yellow" before it has found its indices.
                ask(self.url, "GET", "/_cat/indices?format=json")
                ask(self.url, "GET", "/_cluster/health?wait_for_status=yellow")
                return
            time.sleep(0.5)
        self.kill()
        sys.exit(f"OpenSearch did not start:\n{(folder / 'output.txt').read_text()[-3000:]}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def running() -> Iterator[Server]:
    """OPENSEARCH_DIR names an installation to keep between runs. It is made if it is missing."""
    with tempfile.TemporaryDirectory(prefix="beacon-tui-opensearch-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        installed = Path(os.environ.get("OPENSEARCH_DIR") or scratch / "installed").resolve()
        if not (installed / "libexec/opensearch").exists():
            if not shutil.which("micromamba"):
                sys.exit("This needs micromamba on the PATH, to install OpenSearch.")
            create = ["micromamba", "create", "-qy", "-p", installed, "-c", "conda-forge"]
            subprocess.run([*create, f"opensearch={VERSION}"], check=True)
        server = Server(installed, scratch / "server")
        server.start()
        try:
            yield server
        finally:
            server.kill()


def ask(url: str, method: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(
        url + path, data, {"Content-Type": "application/json"}, method=method
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=120) as reply:
        return json.load(reply)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
