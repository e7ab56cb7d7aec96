"""Whole sessions in a line each, for tests of what a history teaches."""

from beacon_tui.lessons.review.queue import queue
from tests import records as r

DAY = 86_400


class Sessions:
    def __init__(self, home, workspace):
        self._home, self._workspace, self._count = home, workspace, 0

    def add(self, *steps, cwd=r.CWD, name=""):
        """A step is a prompt, `(command, output, code)` or `(tool, arguments, error)`.

        Each session is on a day of its own.
        """
        self._count += 1
        where = {"sessionId": name or f"s{self._count}", "cwd": cwd}
        for number, step in enumerate(steps):
            at = self._count * DAY + 10 * number
            if isinstance(step, str):
                records = [r.claude(at, "user", step, **where)]
            elif step[1:] and isinstance(step[1], dict):
                tool, arguments, error = step
                records = [
                    r.claude_call(at, f"call-{at}", tool, arguments, **where),
                    r.claude_result(
                        at + 1, f"call-{at}", error or "ok", error=bool(error), **where
                    ),
                ]
            else:
                records = r.claude_run(at, *step, **where)
            r.append(r.claude_file(self._home, where["sessionId"]), *records)
        return self

    def inbox(self, **options):
        r.ingest(self._workspace)
        return queue(self._workspace, **options)
