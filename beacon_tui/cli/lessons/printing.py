"""How the `memory` commands print lessons and candidates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from beacon_tui.cli.common import print_block, print_json, print_row, warn, warn_none_found

if TYPE_CHECKING:
    from beacon_tui.lessons.review.queue import Entry

_EXAMPLE_LENGTH = 400


def print_list(documents: list[dict[str, Any]], as_json: bool, all_projects: bool) -> None:
    if as_json:
        print_json(documents)
        return
    for document in documents:
        state = [document["state"]] if "state" in document else []
        print_row(document["id"], *state, document["kind"], document["title"])
        if "stale" in document:
            warn(f"{document['id']} is stale: {document['stale']}")
    if not documents:
        warn_none_found(all_projects)


def print_verdict(document: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        print_row(document["id"], document["state"], document["title"])


def example_rows(entry: "Entry") -> list[tuple[str, str]]:
    """What the draft was made from, to judge it by."""
    from beacon_tui.analysis.causes.remedy import how_it_worked
    from beacon_tui.analysis.drafts.titles import shortened

    if (item := entry.item) is None:
        return []
    best = item.best
    rows = [("seen", item.seen.removeprefix("seen "))]
    if best.is_the_users:
        rows += [("you", best.command), ("then", best.fix_command or "")]
    elif best.kind != "workflow":
        rows += [("failed", best.command), ("error", item.error)]
        rows += [("prepared", text) for text in best.preparation]
        rows += [("worked", best.fix_command or ""), ("how", how_it_worked(best))]
    return [(label, shortened(text, _EXAMPLE_LENGTH)) for label, text in rows if text]


def print_one(
    document: dict[str, Any], as_json: bool, example: Sequence[tuple[str, str]] = ()
) -> None:
    if as_json:
        print_json(document)
        return
    for key in (
        "id",
        "state",
        "title",
        "kind",
        "applicability",
        "harness",
        "review_reason",
        "stale",
        "unconfirmed",
        "effect",
    ):
        if key in document:
            print_row(key, document[key])
    print_row("project", "personal" if document.get("personal") else document["project"]["id"])
    print_row("tags", ", ".join(document.get("tags", ())))
    for guard in document.get("guard", "").splitlines():
        print_row("guard", guard)
    if "guard_record" in document:
        print_row("record", document["guard_record"])
    for caution in document.get("cautions", ()):
        print_row("caution", caution)
    for citation in document.get("citations", ()):
        print_row("cites", citation)
    for row in example:
        print_row(*row)
    for evidence in document["evidence"]:
        print_row("evidence", evidence["trace_id"])
    print()
    print_block(document["body"], indent="")
