"""Finds the events that may have written a file, without loading any payload."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from beacon_index.history.reader import History
from beacon_index.history.rows import NEWEST_FIRST, ORDER

_TOOK_EFFECT = "outcome NOT IN ('failed', 'denied', 'cancelled')"
_IS_EDIT = f"type = 'file' AND label != 'read' AND {_TOOK_EFFECT}"
_SELECT = "SELECT (SELECT id FROM traces WHERE row = trace), id FROM events"
_TRACES = "(SELECT row FROM traces WHERE id IN (SELECT value FROM json_each(?)))"


class Ref(NamedTuple):
    trace_id: str
    event_id: str


def writes_naming(history: History, names: Sequence[str], limit: int) -> list[Ref]:
    """Edits of a file with one of these names, and commands that redirect and mention one.

    A command may write a file and then fail, so its outcome does not rule it out.
    """
    named = " OR ".join(["instr(title, ?)"] * len(names))
    sql = f"""{_SELECT} WHERE ({_IS_EDIT} OR type = 'command' AND outcome != 'denied'
        AND (instr(title, '>') OR instr(title, '<<'))) AND ({named}) ORDER BY place DESC LIMIT ?"""
    return list(map(Ref._make, history.db.run(sql, *names, limit)))


def edits_in(history: History, trace_ids: Sequence[str], limit: int) -> list[Ref]:
    """Newest first. An edit's title names only the first of the files that it patches."""
    sql = f"{_SELECT} WHERE trace IN {_TRACES} AND {_IS_EDIT} ORDER BY place DESC LIMIT ?"
    return list(map(Ref._make, history.db.run(sql, json.dumps(trace_ids), limit)))


def edited_paths(history: History) -> list[tuple[str, str]]:
    """Each session's id with each path that it edited, as it spelled it. Newest first."""
    sql = f"""SELECT (SELECT id FROM traces WHERE row = trace), title FROM events WHERE {_IS_EDIT}
        GROUP BY trace, title ORDER BY max(timestamp) DESC"""
    return [(trace_id, path) for trace_id, path in history.db.run(sql)]


def git_commands(history: History, trace_ids: Sequence[str]) -> list[Ref]:
    """Commands that may have made a commit. A title that was cut short may hide the verb."""
    sql = f"""{_SELECT} WHERE trace IN {_TRACES} AND type = 'command' AND (title LIKE '%…'
        OR title LIKE '%git%' AND (title LIKE '%commit%' OR title LIKE '%cherry-pick%'
        OR title LIKE '%revert%' OR title LIKE '%--continue%'))"""
    return list(map(Ref._make, history.db.run(sql, json.dumps(trace_ids))))


def leading_up_to(history: History, edit: Ref, limit: int = 200) -> list[tuple[str, str]]:
    """The type and id of the prompts, and of its own agent's words, before an edit; last first."""
    found = history.db.run(
        f"""SELECT trace, agent, {ORDER} FROM events
        WHERE trace = (SELECT row FROM traces WHERE id = ?) AND id = ?""",
        *edit,
    ).fetchone()
    if found is None:
        return []
    trace, agent, *position = found
    before = f"""SELECT type, id FROM events WHERE trace = ?
        AND ({ORDER}) < ({", ".join("?" * len(position))})"""
    spoken = history.db.run(
        f"""{before} AND (type = 'user_message'
        OR agent = ? AND type IN ('agent_message', 'agent_reasoning'))
        ORDER BY {NEWEST_FIRST} LIMIT ?""",
        *(trace, *position, agent, limit),
    ).fetchall()
    # However long the turn has been, its prompt is wanted.
    prompts = f"{before} AND type = 'user_message' ORDER BY {NEWEST_FIRST} LIMIT 2"
    return list(dict.fromkeys([*spoken, *history.db.run(prompts, trace, *position)]))
