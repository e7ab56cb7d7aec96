"""The official client, pointed at one index. Its errors become ours, and never show a key."""

import logging
import os
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from beacon_adapters.forwarders.opensearch.documents import FORMAT, MAPPING, Json
from beacon_adapters.forwarders.opensearch.settings import Address
from beacon_adapters.http import PASSING, Key, ServiceError, first_set, host_of
from beacon_index.model import one_line

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

P = ParamSpec("P")
T = TypeVar("T")
_WINDOW = 10_000
"""The server refuses to skip further than this."""
_PAGE = 500
_SHOWN = ["machine", "trace", "payload"]


class ClusterError(ServiceError):
    def __init__(self, message: str, status: int = 0, kind: str = "") -> None:
        """`status` is 0 if there was no answer, and `kind` is the server's name for the error."""
        super().__init__(message)
        self.status, self.kind = status, kind


def _expecting_opensearch(
    method: "Callable[Concatenate[Cluster, P], T]",
) -> "Callable[Concatenate[Cluster, P], T]":
    """Any other service at the address answers in a shape that the method trips over."""

    def guarded(cluster: "Cluster", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(cluster, *args, **kwargs)
        except (LookupError, TypeError, AttributeError):
            raise cluster.not_opensearch() from None

    return guarded


class Cluster:
    def __init__(self, settings: Address, environment: Mapping[str, str], seconds: float) -> None:
        """Raises if something is lacking here. The client is slow to import, so it waits."""
        if not find_spec("opensearchpy"):
            raise ServiceError(
                "The shared index needs OpenSearch's client; "
                "run `pip install 'beacon-tui[opensearch]'`."
            )
        if settings.ca_file and not os.access(settings.ca_file, os.R_OK):
            raise ServiceError(f"Cannot read {settings.ca_file}; check --ca-file.")
        self.machine, self.index = settings.machine, settings.index
        self._host, self._variable = host_of(settings.url), settings.token_variable
        self._settings, self._seconds = settings, seconds
        self._headers = self._log_in(settings, environment)

    @cached_property
    def _client(self) -> "OpenSearch":
        from opensearchpy import OpenSearch

        logging.getLogger("opensearch").disabled = True  # It logs whole requests and replies.
        url, authority = self._settings.url.rstrip("/"), self._settings.ca_file
        return OpenSearch(
            url,
            headers=self._headers,
            ca_certs=authority and str(authority),
            timeout=self._seconds,
            max_retries=0,
            pool_maxsize=4,
        )

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @_expecting_opensearch
    def prepare(self) -> None:
        """Make the index if it is missing. A write would make one with the wrong fields."""
        try:
            found = self._request("GET", "_mapping", filter_path="*.mappings._meta")
        except ClusterError as error:
            if error.status != 404:
                raise
            try:
                self._request("PUT", "", {"mappings": MAPPING})
            except ClusterError as error:
                if error.kind != "resource_already_exists_exception":  # Another machine was first.
                    raise
            return
        if {one["mappings"]["_meta"].get("format") for one in found.values()} != {FORMAT}:
            raise ServiceError(
                f"The index {self.index} at {self._host} was not made by this version of "
                "beacon-tui; name another with --index."
            )

    @_expecting_opensearch
    def bulk(self, actions: Sequence[str]) -> list[Json]:
        """Each action's result, in order. A reply of 200 can hold failures."""
        kept = "items.*.status,items.*.error.type,items.*.error.reason"
        reply = self._request("POST", "_bulk", "\n".join(actions) + "\n", filter_path=kept)
        results = [result for item in reply.get("items", []) for result in item.values()]
        if len(results) != len(actions):
            raise self.not_opensearch()
        return results

    def delete_all(self, query: Json) -> None:
        self._by_query("_delete_by_query", {"query": query})

    def update_all(self, query: Json, field: str, value: str) -> None:
        script = {"source": f"ctx._source.{field} = params.value", "params": {"value": value}}
        self._by_query("_update_by_query", {"query": query, "script": script})

    @_expecting_opensearch
    def get(self, keys: Iterable[str], fields: Sequence[str]) -> dict[str, Json]:
        """Those that exist, even if they were written a moment ago."""
        if not (ids := list(dict.fromkeys(keys))):
            return {}
        reply = self._request("POST", "_mget", {"ids": ids}, _source_includes=",".join(fields))
        if any("error" in one for one in reply["docs"]):
            raise self._incomplete()
        return {one["_id"]: one["_source"] for one in reply["docs"] if one["found"]}

    def search(self, body: Json) -> Json:
        reply = self._request("POST", "_search", body, allow_partial_search_results="false")
        if "hits" not in reply:
            raise self.not_opensearch()
        return reply

    @_expecting_opensearch
    def counts(self, queries: Sequence[Json]) -> list[int]:
        counts: list[int] = []
        for start in range(0, len(queries), 100):
            some = queries[start : start + 100]
            each = {"filters": {"filters": some}}
            body = {"size": 0, "query": {"bool": {"should": some}}, "aggs": {"each": each}}
            counts += [b["doc_count"] for b in self.search(body)["aggregations"]["each"]["buckets"]]
        return counts

    @_expecting_opensearch
    def values(self, field: str, query: Json, most: int, *, newest: bool = False) -> list[str]:
        """A field's values in the documents that match: the commonest first, or the newest."""
        terms: Json = {"terms": {"field": field, "size": most}}
        if newest:
            terms["terms"]["order"] = {"last": "desc"}
            terms["aggs"] = {"last": {"max": {"field": "time"}}}
        body = {"size": 0, "track_total_hits": False, "query": query, "aggs": {"values": terms}}
        reply = self._request(
            "POST",
            "_search",
            body,
            filter_path="aggregations.values.buckets.key",
            allow_partial_search_results="false",
        )
        buckets = reply["aggregations"]["values"]["buckets"] if reply else []
        return [str(bucket["key"]) for bucket in buckets]

    @_expecting_opensearch
    def page(
        self, query: Json, order: list[Json], offset: int, limit: int
    ) -> tuple[list[Json], int]:
        """Some hits, and how many there are in all. `order` must end in a unique field."""
        body = {"query": query, "sort": order, "_source": _SHOWN, "track_total_hits": True}
        if offset + limit <= _WINDOW:
            hits = self.search(body | {"from": offset, "size": limit})["hits"]
            return hits["hits"], hits["total"]["value"]
        total, after = self.search(body | {"size": 0})["hits"]["total"]["value"], Json()
        if offset >= total:
            return [], total
        while offset:
            step = min(offset, _WINDOW)
            passing = {"size": step, "_source": False, "track_total_hits": False}
            if not (passed := self.search(body | passing | after)["hits"]["hits"]):
                return [], total
            offset, after = offset - step, {"search_after": passed[-1]["sort"]}
        return list(islice(self.scan(query, order, after), limit)), total

    def scan(self, query: Json, order: list[Json], after: Json | None = None) -> Iterator[Json]:
        body = {"query": query, "sort": order, "_source": _SHOWN, "track_total_hits": False}
        while True:
            found = self.search(body | {"size": _PAGE} | (after or {}))["hits"]["hits"]
            yield from found
            if len(found) < _PAGE:
                return
            after = {"search_after": found[-1]["sort"]}

    def said(self, text: object) -> str:
        """The server's words, fit to show and to store."""
        text = str(text)
        for key in self._keys:
            text = key.redact(text)
        return one_line(text).rstrip(".")

    def _by_query(self, path: str, body: Json) -> None:
        self._request("POST", "_refresh")  # Or what was written a moment ago is missed.
        reply = self._request("POST", path, body)
        if reply.get("failures") or reply.get("timed_out"):
            raise self._incomplete()

    def _log_in(self, settings: Address, environment: Mapping[str, str]) -> dict[str, str]:
        variable = settings.token_variable
        key = Key(first_set(environment, variable)[1] if variable else "", variable)
        if variable and not key.value:
            raise ServiceError(f"{variable} is not set; give it the key for {self._host}.")
        self._keys = [key]
        if not settings.username:
            return key.headers
        pair = b64encode(f"{settings.username}:{key.value}".encode(errors="replace")).decode()
        self._keys.insert(0, replace(key, value=pair))
        return {"Authorization": f"Basic {pair}"}

    def _request(self, method: str, path: str, body: Any = None, **params: str) -> Json:
        from opensearchpy import exceptions

        try:
            address = f"/{self.index}/{path}".rstrip("/")
            reply = self._client.transport.perform_request(method, address, params, body)
        except exceptions.TransportError as error:
            raise self._explained(error) from None
        except exceptions.OpenSearchException:
            raise self.not_opensearch() from None
        if not isinstance(reply, dict):
            raise self.not_opensearch()
        return reply

    def _explained(self, error: Any) -> ClusterError:
        from opensearchpy import exceptions

        host, status, kind = self._host, error.status_code, str(error.error)
        if isinstance(error, exceptions.SSLError):
            cause = f"Cannot trust {host} ({self.said(kind)})"
            return ClusterError(f"{cause}; for a private authority, give --ca-file.")
        if isinstance(error, exceptions.ConnectionTimeout):
            return ClusterError(f"{host} did not answer in time; try again.")
        if not isinstance(status, int):
            return ClusterError(f"Cannot reach {host}; check that OpenSearch is running there.")
        if status in (401, 403):
            remedy = f"check {self._variable}" if self._variable else "give --token-variable"
            message = f"{host} refused access to {self.index} ({status}); {remedy}."
        elif kind == "index_not_found_exception":
            message = (
                f"{host} has no index {self.index}; `beacon-tui forward run --again` fills it."
            )
        else:
            remedy = "try again later" if status in PASSING else "check the address and the index"
            message = f"{host} answered {status} ({self.said(kind)}); {remedy}."
        return ClusterError(message, status, kind)

    def not_opensearch(self) -> ClusterError:
        return ClusterError(f"{self._host} does not answer as OpenSearch does; check the address.")

    def _incomplete(self) -> ClusterError:
        return ClusterError(f"Part of the index {self.index} is unavailable; try again later.")
