"""What `blame` prints."""

from typing import TYPE_CHECKING, Any

from beacon_tui.cli.common import print_block, print_json, warn

if TYPE_CHECKING:
    from beacon_index.history import History
    from beacon_index.model import Trace
    from beacon_tui.sessions.blame import Blame, Claim, Stories

Document = dict[str, Any]
_TOLD = ("prompt", "earlier_prompt", "reasoning", "said")


def report(history: "History", target: str, *, as_json: bool) -> None:
    from beacon_tui.sessions import blame

    if blame.names_a_commit(target):
        commits = [
            _event(trace, commit.event_id, commit.timestamp)
            | {
                "sha": commit.sha or None,
                "branch": commit.branch or None,
                "subject": commit.subject,
            }
            | {
                "matched_by": "hash"
                if commit.is_sha(target.strip().lower())
                else "subject and time"
            }
            for trace, commit in blame.sessions_that_committed(history, target)
        ]
        if as_json:
            print_json({"commits": commits})
        for commit in () if as_json else commits:
            print_block(f"{target} {commit['subject']}", indent="")
            matched = f"by {commit['matched_by']}"
            _print_fields(session=_session(commit), title=commit["title"], matched=matched)
        return
    found = blame.blame(history, target)
    if found.is_partial:
        warn(f"Only the newest {blame.MOST_EDITS:,} candidate edits were compared.")
    document = _document(found, blame.Stories(history, found.checkout))
    if as_json:
        print_json(document)
    else:
        _print(found, document)


def _document(found: "Blame", stories: "Stories") -> Document:
    lines = found.checkout.lines or []
    return {
        "file": str(found.checkout.path),
        "exists": found.checkout.lines is not None,
        "summary": found.summary,
        "matches": [_match(found, claim, numbers, stories) for claim, numbers in found.authors()],
        "unmatched_lines": [n for n in found.numbers if not found.best(n) and lines[n - 1].strip()],
        "other_edits": [_event(trace, edit.id, edit.timestamp) for trace, edit in found.others()],
    }


def _match(found: "Blame", claim: "Claim", numbers: list[int], stories: "Stories") -> Document:
    story = stories.of(claim.trace, claim.event)
    commit = story.commit and {
        "sha": story.commit.sha or None,
        "subject": story.commit.subject,
        "event_id": story.commit.event_id,
        "confirmed": story.commit_is_confirmed,
    }
    return _event(claim.trace, claim.event.id, claim.event.timestamp) | {
        "call_id": claim.event.call_id or None,
        "lines": numbers,
        "confidence": claim.confidence,
        "reason": claim.reason,
        **{name: getattr(story, name) or None for name in _TOLD},
        "commit": commit,
        "also_written_by": [trace.id for trace in found.rivals(claim, numbers)],
    }


def _event(trace: "Trace", event_id: str, timestamp: int) -> Document:
    from beacon_index.model import one_line, rfc3339

    return {
        "trace_id": trace.id,
        "harness": trace.harness,
        "title": one_line(trace.title, 80),
        "event_id": event_id,
        "timestamp": rfc3339(timestamp) if timestamp else None,
    }


def _print(found: "Blame", document: Document) -> None:
    from beacon_index.model.text import counted
    from beacon_tui.sessions.blame import spans

    print_block(f"{found.checkout.names[0]}: {found.summary}", indent="")
    last_prompt = None
    for match in document["matches"]:
        numbers, commit = match["lines"], match["commit"]
        which = f"line{'s' * (len(numbers) > 1)} {spans(numbers)}"
        print_block(f"\n{which}: {match['confidence']} confidence, {match['reason']}", indent="")
        rivals = match["also_written_by"]
        told = {name.removesuffix("_prompt"): match[name] for name in _TOLD}
        if match["prompt"] and last_prompt == (match["trace_id"], match["prompt"]):
            told |= {"prompt": "(as above)", "earlier": None}
        last_prompt = (match["trace_id"], match["prompt"])
        _print_fields(
            code=(found.checkout.lines or [])[numbers[0] - 1],
            session=_session(match),
            **told,
            commit=commit
            and f"{commit['sha'] or ''} {commit['subject']}"
            + " (the session's next commit)" * (not commit["confirmed"]),
            also=rivals and f"written by {counted(len(rivals), 'other session')}, as {rivals[0]}",
        )
    if document["other_edits"]:
        print("\nOther sessions that edited the file:")
        for edit in document["other_edits"]:
            print_block(f"{_session(edit)}  {edit['title']}", indent="  ")


def _session(event: Document) -> str:
    return f"{event['trace_id']}  {(event['timestamp'] or '')[:10]}"


def _print_fields(**fields: str | None) -> None:
    from beacon_index.model import one_line

    for name, value in fields.items():
        if value:
            print_block(f"{name:10}{one_line(value, 300)}", indent="  ")
