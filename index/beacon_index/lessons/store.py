import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from beacon_index.lessons.marks import Marks
from beacon_index.lessons.outbox import Outbox
from beacon_index.lessons.records import Records
from beacon_index.lessons.schema import MIGRATIONS
from beacon_index.model import Content, Draft, Evidence, Lesson, Project, State, UserError
from beacon_index.recall.guards import filed
from beacon_index.recall.lesson_index import IN_SCOPE, LessonIndex
from beacon_index.recall.project_map import ProjectMap
from beacon_index.recall.quick import as_json, projects_with_lessons
from beacon_index.sqlite.database import Database
from beacon_index.text.characters import indexed
from beacon_index.text.words import words


class Decision(NamedTuple):
    id: int
    at: int
    action: str
    title: str


class Revision(NamedTuple):
    decision: Decision
    lesson: Lesson


class LessonStore:
    """Keeps lessons and every change to them. The caller enforces the rules of review.

    `projects` arguments are project ids; personal lessons always count, and None means all.
    """

    def __init__(self, path: Path) -> None:
        self.db = Database(path, MIGRATIONS, precious=True)
        self.outbox = Outbox(self.db)
        self.marks = Marks(self.db)
        self.records = Records(self.db)

    @property
    def lesson_index(self) -> LessonIndex:
        return LessonIndex(self.db.connection)

    @property
    def project_map(self) -> ProjectMap:
        return ProjectMap(self.db.connection)

    @property
    def revision(self) -> int:
        """Rises with every decision, made in whichever process."""
        return int(self.db.value("SELECT coalesce(max(id), 0) FROM decisions"))

    def find(self, any_id: str) -> Lesson | None:
        """By candidate id, memory id, or the id of the inbox item that it came from."""
        sql = "SELECT lesson FROM lessons WHERE id = ?1 OR memory_id = ?1 OR item_id = ?1"
        lesson = self.db.value(sql, any_id)
        return Lesson.model_validate_json(lesson) if lesson else None

    def get(self, any_id: str) -> Lesson:
        if lesson := self.find(any_id):
            return lesson
        raise UserError(f"memory not found: {any_id}; `beacon-tui memory list` has the ids.")

    def find_all(self, ids: Iterable[str]) -> list[Lesson]:
        """Those that exist, in the order given."""
        return list(filter(None, map(self.find, ids)))

    def select(
        self,
        states: Collection[State],
        projects: Collection[str] | None = None,
        *,
        spent: bool = False,
    ) -> list[Lesson]:
        """`spent` also returns proposed changes that have been applied or dropped."""
        rows = self.db.run(
            f"""SELECT lesson FROM lessons WHERE {IN_SCOPE}
            AND state IN (SELECT value FROM json_each(?2)) ORDER BY updated_at DESC, row DESC""",
            as_json(projects),
            as_json(states),
        )
        lessons = (Lesson.model_validate_json(lesson) for (lesson,) in rows)
        return [x for x in lessons if spent or not x.is_spent]

    def saying(self, phrases: Sequence[str], project_id: str) -> str | None:
        """The id of a live lesson, served in that project, whose text has all the phrases."""
        query = " ".join(f'"{" ".join(found)}"' for one in phrases if (found := words(one)))
        rows = self.db.run(
            f"""SELECT id, title || char(10) || applicability || char(10) || body
            FROM lesson_text JOIN lessons ON row = lesson_text.rowid
            WHERE {IN_SCOPE} AND lesson_text MATCH ?2""",
            as_json(self.project_map.ids_of(project_id)),
            query or '""',
        )
        with closing(rows):
            return next(
                (id_ for id_, text in rows if all(indexed(x) in text for x in phrases)), None
            )

    def changes(self) -> list[Lesson]:
        """The waiting candidates that would rewrite or retire a served lesson."""
        rows = self.db.run(
            """SELECT lesson FROM lessons WHERE state = 'candidate'
            AND json_extract(lesson, '$.replaces') NOT NULL"""
        )
        return [Lesson.model_validate_json(lesson) for (lesson,) in rows]

    def awaiting(self) -> list[Lesson]:
        """Those, in any state, that have a verdict or a guard for a person to confirm."""
        sql = "SELECT lessons.lesson FROM awaiting JOIN lessons ON row = awaiting.lesson"
        return list(map(Lesson.model_validate_json, self.db.column(sql)))

    def uncited(self) -> list[tuple[Project, list[str]]]:
        """By project, the ids of its live lessons whose citations have never been worked out."""
        rows = self.db.run(
            """SELECT json_extract(lesson, '$.project'), json_group_array(id) FROM lessons
            WHERE state = 'approved' AND NOT personal AND json_valid(lesson)
            AND json_extract(lesson, '$.content.citations') IS NULL GROUP BY 1"""
        )
        return [(Project.model_validate_json(project), json.loads(ids)) for project, ids in rows]

    def count(self, state: State) -> int:
        return int(self.db.value("SELECT count(*) FROM lessons WHERE state = ?", state))

    def projects(self) -> list[Project]:
        return [
            Project(id=project_id, path=path)
            for project_id, path in projects_with_lessons(self.db.connection)
        ]

    def record(
        self,
        action: str,
        lessons: Sequence[Lesson],
        at: int,
        undoes: int | None = None,
        *,
        undoable: bool = True,
    ) -> list[Lesson]:
        """Store the next revision of each lesson as one decision.

        A change that the user did not make is marked as already undone, so `undo` skips it.
        """
        with self.db.transaction():
            decision = self.db.value(
                "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?) RETURNING id",
                at,
                action,
                lessons[0].content.title,
                undoes,
            )
            if not undoable:
                self.db.run("UPDATE decisions SET undoes = id WHERE id = ?", decision)
            written = [self._write(lesson, decision, at) for lesson in lessons]
            for path in {lesson.project.path for lesson in lessons}:
                self.project_map.remember(path)
            return written

    def revisions(self, lesson_id: str) -> list[Revision]:
        rows = self.db.run(
            """SELECT id, at, action, title, lesson FROM revisions JOIN decisions ON decision = id
            WHERE lesson_id = ? ORDER BY revision""",
            lesson_id,
        )
        return [Revision(Decision(*row[:4]), Lesson.model_validate_json(row[4])) for row in rows]

    def guarded_since(self, lesson: Lesson) -> int:
        """When the lesson got the guard that it has now."""
        revisions = reversed(self.revisions(lesson.id))
        same = takewhile(lambda one: one.lesson.content.guard == lesson.content.guard, revisions)
        return min((one.decision.at for one in same), default=0)

    def last_undoable(self) -> tuple[Decision, list[Lesson]] | None:
        """The newest decision that still stands, and its lessons as they were before it."""
        found = self.db.run(
            """SELECT id, at, action, title FROM decisions WHERE undoes IS NULL
            AND id NOT IN (SELECT undoes FROM decisions WHERE undoes NOT NULL)
            AND id IN (SELECT decision FROM revisions WHERE revision > 1) ORDER BY id DESC"""
        ).fetchone()
        if found is None:
            return None
        rows = self.db.run(
            """SELECT before.lesson FROM revisions AS after JOIN revisions AS before
            ON before.lesson_id = after.lesson_id AND before.revision = after.revision - 1
            WHERE after.decision = ? ORDER BY after.rowid""",
            found[0],
        )
        return Decision(*found), [Lesson.model_validate_json(lesson) for (lesson,) in rows]

    def standing_since(self, decision: int) -> list[tuple[str, str]]:
        """The action and the lesson's title, for each verdict after `decision` not undone since."""
        rows = self.db.run(
            """SELECT iif(json_extract(lesson, '$.superseded_by') IS NULL, action, 'supersede'),
            coalesce(json_extract(lesson, '$.content.title'), '')
            FROM decisions JOIN revisions ON decision = id
            WHERE id > ? AND action NOT IN ('create', 'undo')
            AND NOT (json_extract(lesson, '$.replaces') NOT NULL
                AND json_extract(lesson, '$.state') IS 'retired')
            AND id NOT IN (SELECT undoes FROM decisions WHERE undoes NOT NULL) ORDER BY id""",
            decision,
        )
        return rows.fetchall()

    def add_evidence(self, lesson_id: str, more: Sequence[Evidence]) -> None:
        """Evidence that arrives by itself is not a decision, so it makes no revision."""
        with self.db.transaction():
            lesson = self.get(lesson_id)
            sessions = max(lesson.sessions, len(lesson.evidence)) + len(more)
            self.amend(lesson_id, evidence=[*lesson.evidence, *more], sessions=sessions)
            row = self.db.value("SELECT row FROM lessons WHERE id = ?", lesson.id)
            self.db.run("UPDATE needs SET sessions = ? WHERE lesson = ?", sessions, row)

    def amend(self, lesson_id: str, **bookkeeping: object) -> Lesson:
        """Change, within the latest revision, fields that no agent is served."""
        with self.db.transaction():
            lesson = self.get(lesson_id).model_copy(update=bookkeeping)
            document = lesson.model_dump_json(exclude_defaults=True)
            self.db.run("UPDATE lessons SET lesson = ? WHERE id = ?", document, lesson.id)
            sql = "UPDATE revisions SET lesson = ? WHERE lesson_id = ? AND revision = ?"
            self.db.run(sql, document, lesson.id, lesson.revision)
            return lesson

    def refile(self, lesson_id: str, project_id: str) -> None:
        """In every revision, so that no undo takes it back to a project that it has left."""
        with self.db.transaction():
            change = "lesson = json_set(lesson, '$.project.id', ?1)"
            sql = f"UPDATE lessons SET project_id = ?1, {change} WHERE id = ?2"
            self.db.run(sql, project_id, lesson_id)
            self.db.run(
                f"UPDATE revisions SET {change} WHERE lesson_id = ?2", project_id, lesson_id
            )

    def links(self, trace_id: str) -> dict[str, str | None]:
        return dict(
            self.db.run("SELECT event_id, fix_event_id FROM links WHERE trace_id = ?", trace_id)
        )

    def link(self, trace_id: str, event_id: str, fix_event_id: str | None) -> None:
        self.db.run("REPLACE INTO links VALUES (?, ?, ?)", trace_id, event_id, fix_event_id)

    def drop_link(self, trace_id: str, event_id: str) -> None:
        self.db.run("DELETE FROM links WHERE trace_id = ? AND event_id = ?", trace_id, event_id)

    def draft(self, key: str) -> Draft | None:
        draft = self.db.value("SELECT draft FROM drafts WHERE key = ?", key)
        return Draft.model_validate_json(draft) if draft else None

    def drafts(self) -> dict[str, Draft]:
        rows = self.db.run("SELECT key, draft FROM drafts")
        return {key: Draft.model_validate_json(draft) for key, draft in rows}

    def save_draft(self, key: str, draft: Draft) -> None:
        self.db.run("REPLACE INTO drafts VALUES (?, ?)", key, draft.model_dump_json())

    def discard_draft(self, key: str) -> None:
        self.db.run("DELETE FROM drafts WHERE key = ?", key)

    def rewordings(self) -> dict[str, Content]:
        rows = self.db.run("SELECT item, words FROM rewordings")
        return {item: Content.model_validate_json(words) for item, words in rows}

    def save_rewording(self, item: str, words: Content) -> None:
        self.db.run("REPLACE INTO rewordings VALUES (?, ?)", item, words.model_dump_json())

    def discard_rewording(self, item: str) -> None:
        self.db.run("DELETE FROM rewordings WHERE item = ?", item)

    def _write(self, lesson: Lesson, decision: int, at: int) -> Lesson:
        before = self.find(lesson.id)
        if (before.revision if before else 0) != lesson.revision:
            raise UserError(f"“{lesson.content.title}” was changed elsewhere; look at it again.")
        lesson = lesson.model_copy(update={"revision": lesson.revision + 1, "updated_at": at})
        document = put_current(self.db, lesson)
        sql = "INSERT INTO revisions VALUES (?, ?, ?, ?)"
        self.db.run(sql, lesson.id, lesson.revision, decision, document)
        if lesson.is_live or (before and before.is_live):
            self.outbox.enqueue(lesson)
        return lesson


def put_current(db: Database, lesson: Lesson) -> str:
    """Make this the version that is listed and searched. Returns it as stored."""
    document, content = lesson.model_dump_json(exclude_defaults=True), lesson.content
    row = db.value(
        """REPLACE INTO lessons VALUES ((SELECT row FROM lessons WHERE id = ?1),
        ?1, nullif(?2, ''), nullif(?3, ''), ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) RETURNING row""",
        lesson.id,
        lesson.memory_id,
        lesson.item_id,
        lesson.state,
        lesson.project.id,
        lesson.project.path,
        content.personal,
        lesson.is_live and content.always_applies,
        lesson.revision,
        lesson.updated_at,
        document,
    )
    db.run("DELETE FROM lesson_text WHERE rowid = ?", row)
    for table in ("guards", "needs", "awaiting"):
        db.run(f"DELETE FROM {table} WHERE lesson = ?", row)
    if lesson.awaits_confirmation:
        db.run("INSERT INTO awaiting VALUES (?)", row)
    if lesson.is_live:
        db.run("INSERT INTO needs VALUES (?, ?)", row, max(lesson.sessions, len(lesson.evidence)))
        for word, guard in filed(lesson.active_guard):
            db.run("INSERT OR IGNORE INTO guards VALUES (?, ?, ?)", word, guard, row)
        db.run(
            """INSERT INTO lesson_text (rowid, title, applicability, body, tags, errors)
            VALUES (?, ?, ?, ?, ?, ?)""",
            row,
            *map(indexed, searched_text(content, lesson.errors)),
        )
    return document


def searched_text(content: Content, errors: Sequence[str]) -> tuple[str, ...]:
    """The columns of the lessons' index, which are also the arguments of a recall `Card`."""
    tags = " ".join(content.tags)
    return content.title, content.applicability, content.body, tags, "\n".join(errors)
