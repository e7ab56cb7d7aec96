"""Taking sessions out of the history, and their bytes out of its files."""

from beacon_index.history.blocks import repack
from beacon_index.history.sites import SiteTable
from beacon_index.model import UserError, digest
from beacon_index.sqlite.database import Database

_KIN = "SELECT other FROM kin WHERE trace = ?1"


class Removal:
    def __init__(self, db: Database) -> None:
        self._db = db

    def is_forgotten(self, session: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM forgotten WHERE digest = ?", digest(session)))

    def never_import(self, session: str) -> None:
        self._db.run("INSERT OR IGNORE INTO forgotten VALUES (?)", digest(session))

    def remove(self, trace_id: str, *, for_good: bool) -> list[str]:
        """Returns the traces that shared events with it, whose summaries are now out of date."""
        db = self._db
        row = db.value("SELECT coalesce(owner, row) FROM traces WHERE id = ?", trace_id)
        kin = db.column(f"SELECT id FROM traces WHERE row IN ({_KIN})", row)
        if for_good:
            # A session that only ages out still holds its project together.
            SiteTable(db).drop_visit(row)
            for (session,) in db.run("SELECT id FROM traces WHERE ? IN (row, owner)", row):
                self.never_import(session)
            db.run(
                f"""DELETE FROM copies WHERE inherited AND trace IN ({_KIN})
                AND id IN (SELECT id FROM copies WHERE trace = ?1 AND NOT inherited)""",
                row,
            )
            for other in db.column(_KIN, row):
                repack(db, other)
        else:
            # So that it is read again if the limit that removed it is lifted.
            heard = "SELECT store FROM heard WHERE trace = ?"
            db.run(f"UPDATE stores SET passed_over = 1 WHERE row IN ({heard})", row)
        db.run(f"UPDATE copies SET inherited = 0 WHERE trace IN ({_KIN})", row)
        db.run("DELETE FROM kin WHERE ? IN (trace, other)", row)
        for table in ("copies", "events", "failures", "successes", "actions", "heard"):
            db.run(f"DELETE FROM {table} WHERE trace = ?", row)
        db.run("DELETE FROM traces WHERE ? IN (row, owner)", row)
        return kin

    def older_than(self, moment: int) -> list[str]:
        return self._db.column("SELECT id FROM traces WHERE updated_at BETWEEN 1 AND ?", moment)

    @property
    def oldest(self) -> int:
        return int(self._db.value("SELECT min(updated_at) FROM traces WHERE updated_at > 0") or 0)

    def weights(self) -> list[tuple[str, int]]:
        """Each trace, oldest first, with roughly the bytes that it takes."""
        rows = self._db.run(
            """SELECT traces.id, sum(length(body) + copies * 400) FROM (
                SELECT trace, block, count(*) AS copies FROM copies GROUP BY trace, block
            ) JOIN blocks ON block = blocks.row JOIN traces ON trace = traces.row
            GROUP BY traces.row ORDER BY updated_at, traces.id"""
        )
        return rows.fetchall()

    @property
    def size(self) -> int:
        return int(
            self._db.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        )

    def compact(self) -> None:
        """Deleted rows linger in free pages and in the write-ahead log until this."""
        self._db.run("VACUUM")
        if self._db.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise UserError(
                "Another process is holding the history open, so old bytes may remain; "
                "close it and run this again."
            )
