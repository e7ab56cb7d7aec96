from typing import Literal, NamedTuple

ActionKind = Literal["commit", "file", "risk", "ending"]


class Action(NamedTuple):
    """Something that one event did, stored so that many sessions can be summed up quickly.

    `name` is the commit's hash, the file's path, the risk's rule, or why the session is unfinished.
    """

    event_id: str
    kind: ActionKind
    name: str
    subject: str = ""
