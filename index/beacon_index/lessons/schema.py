MIGRATIONS = [
    """
    CREATE TABLE lessons (
        row INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        memory_id TEXT UNIQUE,
        item_id TEXT UNIQUE,
        state TEXT NOT NULL,
        project_id TEXT NOT NULL,
        project_path TEXT NOT NULL,
        personal INTEGER NOT NULL,
        always INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        lesson TEXT NOT NULL
    );
    -- These keep a hook away from the rows themselves, which hold the evidence.
    CREATE INDEX lessons_by_project ON lessons (project_id, project_path);
    CREATE INDEX lessons_by_state ON lessons (state, updated_at);
    CREATE INDEX lessons_always ON lessons (updated_at) WHERE always;

    -- Each lesson's failures, so that the inbox need not read the lessons that answer it.
    CREATE TABLE covers (lesson INTEGER, key TEXT, PRIMARY KEY (lesson, key)) WITHOUT ROWID;
    CREATE TRIGGER lesson_written AFTER INSERT ON lessons WHEN json_valid(new.lesson) BEGIN
        DELETE FROM covers WHERE lesson = new.row;
        INSERT INTO covers SELECT DISTINCT new.row, value FROM json_each(new.lesson, '$.covers');
    END;

    -- Append-only. An undo is a further decision, which names the one that it takes back.
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        at INTEGER NOT NULL,
        action TEXT NOT NULL,
        title TEXT NOT NULL,
        undoes INTEGER UNIQUE REFERENCES decisions
    );

    CREATE TABLE revisions (
        lesson_id TEXT NOT NULL,
        revision INTEGER NOT NULL,
        decision INTEGER NOT NULL REFERENCES decisions,
        lesson TEXT NOT NULL,
        PRIMARY KEY (lesson_id, revision)
    );
    CREATE INDEX revisions_by_decision ON revisions (decision);

    -- Where the user has overruled the pairing. No fix means that the failure had none.
    CREATE TABLE links (
        trace_id TEXT, event_id TEXT, fix_event_id TEXT, PRIMARY KEY (trace_id, event_id)
    ) WITHOUT ROWID;

    CREATE TABLE bookmarks (
        trace_id TEXT, event_id TEXT, PRIMARY KEY (trace_id, event_id)
    ) WITHOUT ROWID;

    CREATE TABLE reviewed (trace_id TEXT PRIMARY KEY, events INTEGER NOT NULL) WITHOUT ROWID;

    CREATE TABLE drafts (key TEXT PRIMARY KEY, draft TEXT NOT NULL);

    -- The latest revision of each lesson that changed what agents should be told.
    CREATE TABLE outbox (lesson_id TEXT PRIMARY KEY, revision INTEGER NOT NULL);

    CREATE TABLE deliveries (
        destination TEXT NOT NULL,
        lesson_id TEXT NOT NULL,
        revision INTEGER NOT NULL DEFAULT 0,
        held INTEGER NOT NULL DEFAULT 0,
        attempts INTEGER NOT NULL DEFAULT 0,
        retry_at INTEGER NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT '',
        note TEXT NOT NULL DEFAULT '',
        PRIMARY KEY (destination, lesson_id)
    );

    -- Each text that we have put in a file. Any other found there is someone's edit.
    CREATE TABLE written (
        path TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        made TEXT NOT NULL,
        PRIMARY KEY (path, fingerprint)
    );

    CREATE TABLE uses (
        id INTEGER PRIMARY KEY,
        lesson_id TEXT NOT NULL,
        at INTEGER NOT NULL,
        road TEXT NOT NULL,
        trigger TEXT NOT NULL,
        project_id TEXT NOT NULL,
        harness TEXT NOT NULL,
        session_id TEXT NOT NULL
    );
    CREATE INDEX uses_by_lesson ON uses (lesson_id, at);
    CREATE UNIQUE INDEX uses_once ON uses (harness, session_id, lesson_id) WHERE session_id != '';

    -- A row whenever a lesson is found to differ in a checkout from how it was last found there.
    -- `gone` has a line for each citation that no longer holds, and is empty once all do again.
    CREATE TABLE checks (
        id INTEGER PRIMARY KEY,
        lesson_id TEXT NOT NULL,
        at INTEGER NOT NULL,
        checkout TEXT NOT NULL,
        gone TEXT NOT NULL
    );
    CREATE INDEX checks_by_lesson ON checks (lesson_id, checkout);

    -- How each place that lessons arrive from looked when it was last read.
    CREATE TABLE stamps (
        place TEXT PRIMARY KEY, mark TEXT NOT NULL, problems TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE checkouts (root TEXT PRIMARY KEY) WITHOUT ROWID;

    CREATE VIRTUAL TABLE lesson_text USING fts5 (
        title, applicability, body, tags, errors,
        tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE VIRTUAL TABLE lesson_stems USING fts5vocab (lesson_text, row)
    """,
    """
    -- Every id that a project has had, with the one that it has now.
    CREATE TABLE project_ids (id TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX project_ids_by_project ON project_ids (project);

    -- Where each project was seen. A checkout on this machine has a row for each of its marks.
    CREATE TABLE project_folders (
        folder TEXT, id TEXT, mark TEXT, PRIMARY KEY (folder, id, mark)
    ) WITHOUT ROWID;
    CREATE INDEX project_folders_by_mark ON project_folders (mark);

    -- The user's merges: `name` belongs to `target`. With no target, it was split off.
    CREATE TABLE project_choices (name TEXT, target TEXT, PRIMARY KEY (name, target)) WITHOUT ROWID
    """,
    """
    DROP TRIGGER lesson_written;
    DROP TABLE covers;

    -- The user's merges and splits of causes. Keys with one `cause` are merged; with none, split.
    CREATE TABLE regroupings (key TEXT PRIMARY KEY, cause TEXT NOT NULL) WITHOUT ROWID;

    -- The live lessons' guards, by a word that every matching call has.
    CREATE TABLE guards (
        word TEXT, guard TEXT, lesson INTEGER, PRIMARY KEY (word, guard, lesson)
    ) WITHOUT ROWID;
    CREATE INDEX guards_by_lesson ON guards (lesson);

    -- Each call that a guard stopped, by its digest, and the id under which it then ran anyway.
    CREATE TABLE stops (
        id INTEGER PRIMARY KEY,
        lesson_id TEXT NOT NULL,
        at INTEGER NOT NULL,
        harness TEXT NOT NULL,
        session_id TEXT NOT NULL,
        call TEXT NOT NULL,
        call_id TEXT NOT NULL,
        overridden_at INTEGER NOT NULL DEFAULT 0,
        overriding_call_id TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX stops_by_call ON stops (call, session_id);
    CREATE INDEX stops_by_lesson ON stops (lesson_id, at);

    -- An agent has a lesson once in each context: a sub-agent has its own, and compaction ends one.
    ALTER TABLE uses ADD COLUMN context TEXT NOT NULL DEFAULT '';
    DROP INDEX uses_once;
    CREATE UNIQUE INDEX uses_once ON uses (harness, session_id, context, lesson_id)
        WHERE session_id != '';

    -- In how many sessions each live lesson's cause has come, which says how much it is needed.
    CREATE TABLE needs (lesson INTEGER PRIMARY KEY, sessions INTEGER NOT NULL);
    INSERT INTO needs SELECT row, coalesce(json_array_length(lesson, '$.evidence'), 0)
        FROM lessons WHERE state = 'approved' AND json_valid(lesson)
    """,
    """
    -- Letters are now indexed composed and without accents, in every script.
    UPDATE lesson_text SET title = reindexed(title), applicability = reindexed(applicability),
        body = reindexed(body), tags = reindexed(tags), errors = reindexed(errors)
    """,
    """
    -- The words that an agent has proposed for an inbox item, until the user takes or drops them.
    CREATE TABLE rewordings (item TEXT PRIMARY KEY, words TEXT NOT NULL)
    """,
    """
    -- The lessons that have a verdict or a guard for a person to confirm.
    CREATE TABLE awaiting (lesson INTEGER PRIMARY KEY);

    -- A digest of each field of a candidate, as `candidates show` last printed it.
    CREATE TABLE shown (key TEXT PRIMARY KEY, fields TEXT NOT NULL) WITHOUT ROWID;

    -- What went out with hidden characters is sent again without them.
    UPDATE deliveries SET revision = 0 WHERE held AND lesson_id IN (
        SELECT id FROM lessons WHERE without_hidden(lesson) != lesson
    )
    """,
    """
    -- A server's own id for the lesson, and what else its destination must remember about it.
    ALTER TABLE deliveries ADD COLUMN remote TEXT NOT NULL DEFAULT ''
    """,
]
