"""Keeps this machine's part of the shared index like its history."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing
from functools import partial

from beacon_adapters import http
from beacon_adapters.forwarders.base import (
    BatchRefusedError,
    Forwarder,
    Item,
    Record,
    Refusal,
    RemovedEvent,
    Send,
    Session,
    UnavailableError,
    compact,
)
from beacon_adapters.forwarders.opensearch import documents
from beacon_adapters.forwarders.opensearch.cluster import Cluster, ClusterError
from beacon_adapters.forwarders.opensearch.documents import SESSION_PREFIX, Json
from beacon_adapters.forwarders.opensearch.settings import Address

_TIMEOUT_SECONDS = 60


class OpenSearch(Address, Forwarder):
    is_mirror = True
    batch_items = 2000
    batch_bytes = 4_000_000

    @property
    def target(self) -> str:
        return f"{self.url.rstrip('/')}/{self.index}"

    @property
    def mirror_id(self) -> str:
        return f"{self.target} {self.machine.lower()}"

    def check(self, environment: Mapping[str, str]) -> None:
        Cluster(self, environment, _TIMEOUT_SECONDS)

    def cautions(self, environment: Mapping[str, str]) -> list[str]:
        said = [f"Whoever can read this index sees these sessions, as from {self.machine}."]
        if self.url.lower().startswith("http:") and not http.is_local(self.url):
            said.append("The address is not https, so everything travels unencrypted.")
        return said

    def encode(self, item: Item) -> str:
        if isinstance(item, Session):
            document = documents.of_session(self.machine, item.trace, item.errors)
        elif not isinstance(item, Record):
            key = documents.event_key if isinstance(item, RemovedEvent) else documents.session_key
            return compact({"delete": {"_id": key(self.machine, item.id)}})
        elif item.trace and item.event:
            document = documents.of_event(self.machine, item.id, item.trace, item.event, item.place)
        else:
            return ""  # A verdict or a stop.
        return f"{compact({'index': {'_id': document['key']}})}\n{compact(document)}"

    @asynccontextmanager
    async def connect(self, environment: Mapping[str, str]) -> AsyncIterator[Send]:
        with closing(Cluster(self, environment, _TIMEOUT_SECONDS)) as cluster:

            async def send(batch: Sequence[str]) -> list[Refusal]:
                return await _in_background(partial(_send, cluster, batch))

            yield send


def _send(cluster: Cluster, batch: Sequence[str]) -> list[Refusal]:
    """Every step can be repeated, so after any failure the whole batch is sent again."""
    cluster.prepare()
    _follow_sessions(cluster, batch)
    try:
        results = cluster.bulk(batch)
    except ClusterError as error:
        if error.status == 413:
            raise BatchRefusedError(str(error)) from None
        raise
    refusals = []
    for place, result in enumerate(results):
        if failure := result.get("error"):
            reason = cluster.said(f"{failure.get('type')}: {failure.get('reason')}")
            if result["status"] != 400:  # Full, busy or closed to us: not this document's fault.
                raise UnavailableError(f"OpenSearch answered {result['status']} {reason}.")
            refusals.append(Refusal(place, reason))
    return refusals


def _follow_sessions(cluster: Cluster, batch: Sequence[str]) -> None:
    """Events that were sent earlier go with their session, or move with it to another project."""
    gone, projects = [], dict[str, str]()
    for lines in batch:
        action, _, document = lines.partition("\n")
        if SESSION_PREFIX in action and document:
            session: Json = json.loads(document)
            projects[session["key"]] = session["project"]
        elif SESSION_PREFIX in action:
            gone.append(json.loads(action)["delete"]["_id"])
    if gone:
        cluster.delete_all({"terms": {"session": gone}})
    for key, stored in cluster.get(projects, ["project"]).items():
        if stored.get("project") != projects[key]:
            cluster.update_all(documents.in_session(key), "project", projects[key])


async def _in_background(work: Callable[[], list[Refusal]]) -> list[Refusal]:
    """The client blocks. Unlike with `asyncio.to_thread`, quitting does not wait for it."""
    result: Future[list[Refusal]] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
