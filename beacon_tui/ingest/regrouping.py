"""Brings a trace's merged events up to date with its copies."""

from beacon_adapters.sources.beacon.tokens import Report, counted
from beacon_index.history import TraceWriter
from beacon_tui.ingest.merge import merge, order, places


def merge_witnesses(writer: TraceWriter) -> None:
    changed = writer.regroup(merge)
    since = 0 if writer.regroups_whole else min((one.timestamp for one in changed), default=None)
    if since is None:
        return
    for line, place in places(writer.witnesses.lines_from(since)):
        if line.timestamp >= since and place != line.place:
            writer.move(line.leader, line.place, place)
    if writer.regroups_whole or any(
        copy.subject.startswith("usage") or writer.witnesses.opens_channel(copy) for copy in changed
    ):
        _count_usage(writer)


def _count_usage(writer: TraceWriter) -> None:
    if not (reporters := sorted(writer.witnesses.usage_reports(), key=order)):
        return
    reports: list[Report] = [
        (event.timestamp, event.model, event.sighting, event.usage)
        for event in map(writer.load, reporters)
        if event.sighting and event.usage
    ]
    usages = counted(reports, writer.witnesses.first_seen(), writer.own_usage())
    for copy, usage in zip(reporters, usages, strict=True):
        writer.count_usage(copy, usage)
