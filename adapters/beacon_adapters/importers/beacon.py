"""The candidates and memories in Beacon's `memory.db`, which is only read here."""

from pathlib import Path

from beacon_adapters.importers.fields import ID, content_from, explained, whole
from beacon_adapters.sources.beacon import BeaconLog
from beacon_adapters.sources.kit.database import opened
from beacon_adapters.sources.kit.fields import Json, embedded, objects, text
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import Evidence, Project, parse_time
from beacon_index.model.lessons import Offer, Standing

_VERSION = 1
_CANDIDATES: dict[str, Standing] = {"candidate": "candidate", "superseded": "superseded"}
_ROWS = """SELECT candidate_id AS id, memories.id AS memory_id, memory_json, candidate_json
    FROM memories LEFT JOIN candidates ON candidates.id = candidate_id
    UNION ALL SELECT id, '', '', candidate_json FROM candidates
    WHERE id NOT IN (SELECT candidate_id FROM memories)"""
# Marks a verdict that we exported. It is not read back, as the user may have undone it since.
_OUR_VERDICT = "beacon-tui: "


def stores(home: Home) -> list[Path]:
    folders = (one.parent if one.name == "logs" else one for one in BeaconLog().roots(home))
    return list(dict.fromkeys(folder / "memory.db" for folder in folders))


def files(store: Path) -> list[Path]:
    return [store, store.with_name(f"{store.name}-wal")]


def read(store: Path) -> tuple[dict[str, Offer], list[str]]:
    """Offers by candidate id, and what is wrong with each record that gives none.

    Projects are as Beacon recorded them. Raises `Busy`, `OSError` or `ValueError`.
    """
    offers, problems = {}, []
    with opened(store) as tables:
        if (version := tables.row("PRAGMA user_version")["user_version"]) > _VERSION:
            raise ValueError(
                f"it is version {version}, and {_VERSION} is known; upgrade beacon-tui"
            )
        for row in tables.rows(_ROWS) if tables.columns("memories") else ():
            try:
                review = text(embedded(row["candidate_json"]), "review_reason")
                if not review.startswith(_OUR_VERDICT):
                    offers[text(row, "id")] = _offer(row)
            except ValueError as error:
                problems.append(f"{store}, {row['id']}: {explained(error)}.")
    return offers, problems


def _offer(row: Json) -> Offer:
    memory_id = text(row, "memory_id")
    if not all(map(ID.fullmatch, (text(row, "id"), memory_id or "none"))):
        raise ValueError("its id is not one that Beacon makes")
    document = embedded(row["memory_json" if memory_id else "candidate_json"])
    if not isinstance(document, dict):
        raise ValueError("its document is not JSON")
    successor = text(document, "superseded_by")
    standing = _CANDIDATES.get(text(document, "state"), "retired")
    if memory_id:
        standing = "superseded" if successor else "approved"
    project = {key: text(document, "project", key) for key in Project.model_fields}
    return Offer(
        content=whole(content_from(document)),
        standing=standing,
        superseded_by=successor,
        memory_id=memory_id,
        project=Project(**project),
        created_at=parse_time(document.get("created_at")),
        evidence=[
            Evidence(trace_id=text(cited, "trace_id"), summary=text(cited, "summary"))
            for cited in objects(document, "evidence")
        ],
    )
