"""OpenSearch as the engine behind the search syntax."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from beacon_adapters.forwarders.opensearch.cluster import Cluster
from beacon_adapters.forwarders.opensearch.documents import Json, of_sort
from beacon_index.model import Project
from beacon_index.text.searchable import plain_path
from beacon_tui.sessions.fleet.arrival import Arrivals

_MOST_PROJECTS = 20_000
_MOST_NAMES = 200
_LONGEST_PATTERN = 200


class Remote:
    """Remembers the harnesses and projects, so make another when they may have changed."""

    def __init__(self, cluster: Cluster, arrivals: Arrivals) -> None:
        self._cluster, self._arrivals = cluster, arrivals

    def phrase(self, tokens: Sequence[str]) -> Json:
        if len(tokens) == 1:
            return {"term": {"words": tokens[0]}}
        return {"match_phrase": {"words": " ".join(tokens)}}

    def phrase_prefix(self, tokens: Sequence[str]) -> Json:
        return {"match_phrase_prefix": {"words": " ".join(tokens)}}

    def prefix(self, field: str, token: str, boost: float = 1) -> Json:
        return {"prefix": {field: {"value": token, "boost": boost}}}

    def part(self, token: str) -> Json:
        return {"term": {"parts": token}}

    def every(self, queries: Iterable[Json], but: Iterable[Json] = ()) -> Json:
        return {"bool": {"must": list(queries), "must_not": list(but)}}

    def any_of(self, queries: Iterable[Json], at_least: int | None = None) -> Json:
        return {"bool": {"should": list(queries), "minimum_should_match": at_least or 1}}

    def unscored(self, query: Json) -> Json:
        return {"bool": {"filter": query}}

    def all_events(self) -> Json:
        return of_sort("event")

    def of_kinds(self, kinds: Sequence[str]) -> Json:
        return {"terms": {"kind": list(kinds)}}

    def of_harnesses(self, harnesses: Collection[str]) -> Json:
        return {"terms": {"harness": sorted(harnesses)}}

    def of_projects(self, projects: Collection[Project]) -> Json:
        return {"terms": {"project": [key for key, one in self._projects if one in projects]}}

    def of_files(self, part: str) -> Json | None:
        options = [containing("file", part)]
        if "*" in part:
            glob = part[-_LONGEST_PATTERN:]
            options.append({"wildcard": {"file": re.sub(r"\*+", "*", f"*{glob}")}})
        return query if self.finds(query := self.any_of(options)) else None

    def between(self, first: int, end: int) -> Json:
        return {"range": {"time": {"gte": first, "lt": end}}}

    def finds(self, query: Json) -> bool:
        body = {"query": query, "size": 0, "terminate_after": 1}
        return bool(self._cluster.search(body)["hits"]["total"]["value"])

    def harnesses(self) -> Iterable[str]:
        return self._harnesses

    def projects(self) -> Iterable[Project]:
        return (project for _, project in self._projects)

    def files(self, part: str) -> Iterable[str]:
        paths = self._cluster.values("path", containing("file", part), _MOST_NAMES)
        return (path for path in map(self._arrivals.name, paths) if part in plain_path(path))

    @cached_property
    def _harnesses(self) -> list[str]:
        names = self._cluster.values("harness", of_sort("session"), _MOST_NAMES)
        return list(map(self._arrivals.name, names))

    @cached_property
    def _projects(self) -> list[tuple[str, Project]]:
        found = []
        for key in self._cluster.values("project", of_sort("session"), _MOST_PROJECTS):
            with suppress(ValueError):
                project_id, path = map(self._arrivals.name, key.split("\n"))
                found.append((key, Project(id=project_id, path=path)))
        return found


def containing(field: str, text: str) -> Json:
    literal = re.sub(r"[\\*?]", r"\\\g<0>", text[-_LONGEST_PATTERN:])
    return {"wildcard": {field: f"*{literal}*"}}
