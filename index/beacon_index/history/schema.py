UNDERIVED = -1
"""The revision of a salvaged or migrated trace, until it has been derived again from its copies."""

MIGRATIONS = [
    """
    CREATE TABLE meta (identity TEXT NOT NULL, revision INTEGER NOT NULL, exclusions TEXT NOT NULL);
    INSERT INTO meta VALUES (hex(randomblob(8)), 0, '');

    -- A file or database that a source reads. A store that has gone keeps its row.
    CREATE TABLE stores (
        row INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT UNIQUE,
        source TEXT NOT NULL,
        path TEXT NOT NULL,
        machine TEXT NOT NULL,
        present INTEGER NOT NULL DEFAULT 1,
        passed_over INTEGER NOT NULL DEFAULT 0,
        version INTEGER AS (json_extract(cursor, '$.version')) STORED,
        stamp TEXT AS (json_extract(cursor, '$.stamp')) STORED,
        troubled INTEGER AS (
            json_extract(cursor, '$.error') != '' OR json_extract(cursor, '$.notes') != '{}'
        ) STORED,
        cursor TEXT NOT NULL DEFAULT '{}'
    );

    -- Every session heard of. A sub-agent's has an owner and no summary; until its parent has
    -- been seen, it awaits that and stands alone.
    CREATE TABLE traces (
        row INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        owner INTEGER,
        awaits TEXT,
        facts TEXT NOT NULL DEFAULT '{}',
        updated_at INTEGER NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0,
        hidden INTEGER NOT NULL DEFAULT 0,
        last_block INTEGER,
        summary TEXT,
        -- The totals of its earlier events, so that an append need not count them again.
        settled TEXT
    );

    CREATE INDEX traces_by_time ON traces (updated_at);
    CREATE INDEX traces_by_revision ON traces (revision);
    CREATE INDEX traces_awaiting ON traces (awaits) WHERE awaits NOT NULL;

    CREATE TABLE heard (trace INTEGER, store INTEGER, PRIMARY KEY (trace, store)) WITHOUT ROWID;

    -- Traces that hold the very same records, because one is a fork of the other. Both ways.
    CREATE TABLE kin (trace INTEGER, other INTEGER, PRIMARY KEY (trace, other)) WITHOUT ROWID;

    -- What a directory was seen to be, for sessions that cannot tell: it is gone, or elsewhere.
    CREATE TABLE directories (
        directory TEXT, project_id TEXT, project TEXT NOT NULL, PRIMARY KEY (directory, project_id)
    ) WITHOUT ROWID;

    CREATE TABLE forgotten (digest TEXT PRIMARY KEY) WITHOUT ROWID;

    -- Each witness's own copy of an event. `event` is the copy that leads it, if another.
    CREATE TABLE copies (
        row INTEGER PRIMARY KEY AUTOINCREMENT,
        trace INTEGER NOT NULL,
        event INTEGER,
        store INTEGER NOT NULL,
        position INTEGER NOT NULL,
        id TEXT NOT NULL,
        timestamp INTEGER NOT NULL,
        sequence INTEGER NOT NULL,
        channel TEXT NOT NULL,
        phase TEXT NOT NULL,
        call_id TEXT NOT NULL,
        subject TEXT NOT NULL,
        outcome TEXT NOT NULL,
        inherited INTEGER NOT NULL DEFAULT 0,
        block INTEGER NOT NULL,
        slot INTEGER NOT NULL,
        checksum INTEGER NOT NULL,
        UNIQUE (id, trace)
    );
    CREATE INDEX copies_by_trace ON copies (trace, channel);
    CREATE INDEX copies_by_event ON copies (event) WHERE event NOT NULL;

    -- The copies' payloads: JSON lines, compressed. A block goes with the last copy that uses it.
    CREATE TABLE blocks (row INTEGER PRIMARY KEY AUTOINCREMENT, users INTEGER NOT NULL, body BLOB);
    CREATE TRIGGER copy_removed AFTER DELETE ON copies BEGIN
        UPDATE blocks SET users = users - 1 WHERE row = old.block;
    END;
    CREATE TRIGGER copy_replaced AFTER UPDATE OF block ON copies BEGIN
        UPDATE blocks SET users = users - 1 WHERE row = old.block;
    END;
    CREATE TRIGGER block_unused AFTER UPDATE OF users ON blocks WHEN new.users = 0 BEGIN
        DELETE FROM blocks WHERE row = new.row;
    END;

    -- The merged events, without payloads. Derived from copies.
    CREATE TABLE events (
        row INTEGER PRIMARY KEY,
        trace INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        place INTEGER NOT NULL,
        turn INTEGER NOT NULL,
        position INTEGER NOT NULL,
        id TEXT NOT NULL,
        type TEXT NOT NULL,
        action TEXT NOT NULL,
        timestamp INTEGER NOT NULL,
        outcome TEXT NOT NULL,
        agent TEXT NOT NULL,
        label TEXT NOT NULL,
        title TEXT NOT NULL,
        exit_code INTEGER,
        duration_ms INTEGER,
        added INTEGER NOT NULL,
        removed INTEGER NOT NULL,
        model TEXT NOT NULL,
        flags INTEGER NOT NULL,
        input_tokens INTEGER,
        output_tokens INTEGER,
        cache_read_input_tokens INTEGER,
        cache_creation_input_tokens INTEGER,
        reasoning_output_tokens INTEGER,
        cost_usd REAL
    );
    CREATE INDEX events_by_trace ON events (trace, place);
    CREATE INDEX events_by_revision ON events (revision);

    -- Tells the search index which events are gone. REPLACE does not fire the trigger.
    CREATE TABLE removed (revision INTEGER NOT NULL, row INTEGER NOT NULL,
        PRIMARY KEY (revision, row)) WITHOUT ROWID;
    CREATE TRIGGER event_removed AFTER DELETE ON events BEGIN
        INSERT OR IGNORE INTO removed SELECT revision, old.row FROM meta;
    END;

    CREATE TABLE failures (
        trace INTEGER NOT NULL,
        place INTEGER NOT NULL,
        fix_place INTEGER,
        kind TEXT NOT NULL,
        verdict TEXT NOT NULL,
        lesson_score REAL NOT NULL,
        failure TEXT NOT NULL
    );
    CREATE INDEX failures_by_trace ON failures (trace, place, fix_place, kind, verdict);
    CREATE INDEX failures_by_score ON failures (lesson_score)
    """,
    """
    -- A folder in which sessions ran, with the remote that it had then. Projects are made of sites.
    CREATE TABLE sites (
        row INTEGER PRIMARY KEY AUTOINCREMENT,
        folder TEXT NOT NULL,
        remote TEXT NOT NULL,
        marks TEXT NOT NULL DEFAULT '',
        project TEXT NOT NULL DEFAULT '',
        UNIQUE (folder, remote)
    );

    -- `own_id` is the project id that the session would have if it were the only one.
    CREATE TABLE visits (
        trace INTEGER PRIMARY KEY,
        site INTEGER NOT NULL,
        own_id TEXT NOT NULL,
        in_repository INTEGER NOT NULL,
        started_at INTEGER NOT NULL,
        cwd TEXT NOT NULL,
        origin TEXT NOT NULL
    );
    CREATE INDEX visits_by_site ON visits (site, own_id, in_repository, started_at);

    -- Digests of the commits, files and folders that each session saw.
    CREATE TABLE clues (
        clue INTEGER, site INTEGER, trace INTEGER, kind TEXT NOT NULL,
        PRIMARY KEY (clue, site, trace)
    ) WITHOUT ROWID;
    CREATE INDEX clues_by_trace ON clues (trace);

    -- How many clues two sites have in common, so that an append need not compare them again.
    CREATE TABLE shared_clues (
        site INTEGER, other INTEGER, kind TEXT, count INTEGER NOT NULL,
        PRIMARY KEY (site, other, kind)
    ) WITHOUT ROWID;
    CREATE TRIGGER clue_added AFTER INSERT ON clues WHEN NOT EXISTS (
        SELECT 1 FROM clues WHERE clue = new.clue AND site = new.site AND trace != new.trace
    ) BEGIN
        INSERT INTO shared_clues SELECT DISTINCT min(site, new.site), max(site, new.site), kind, 1
        FROM clues WHERE clue = new.clue AND site != new.site
        ON CONFLICT DO UPDATE SET count = count + 1;
    END;
    CREATE TRIGGER clue_removed AFTER DELETE ON clues WHEN NOT EXISTS (
        SELECT 1 FROM clues WHERE clue = old.clue AND site = old.site
    ) BEGIN
        UPDATE shared_clues SET count = count - 1 WHERE (site, other, kind) IN (
            SELECT min(site, old.site), max(site, old.site), kind FROM clues WHERE clue = old.clue
        );
    END
    """,
    """
    -- The calls that worked: the contrast from which guards and telling errors are learned.
    CREATE TABLE successes (
        trace INTEGER NOT NULL,
        place INTEGER NOT NULL,
        tool TEXT NOT NULL,
        call TEXT NOT NULL,
        complaints TEXT NOT NULL
    );
    CREATE INDEX successes_by_trace ON successes (trace, place);
    CREATE INDEX successes_complaining ON successes (trace, complaints) WHERE complaints != '';

    -- Each session is analysed again from its stored events.
    UPDATE traces SET revision = -1 WHERE summary NOT NULL
    """,
    """
    -- Commits, changed files, risky calls and unfinished endings, so that a digest need not
    -- unpack any events.
    CREATE TABLE actions (
        trace INTEGER NOT NULL,
        place INTEGER NOT NULL,
        event_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        subject TEXT NOT NULL
    );
    CREATE INDEX actions_by_trace ON actions (trace, kind, place);

    UPDATE traces SET revision = -1 WHERE summary NOT NULL
    """,
    """
    -- The feed names a removed event by its stable id, and keeps each consumer's place.
    ALTER TABLE removed ADD COLUMN id TEXT NOT NULL DEFAULT '';
    DROP TRIGGER event_removed;
    CREATE TRIGGER event_removed AFTER DELETE ON events BEGIN
        INSERT OR IGNORE INTO removed
        SELECT revision, old.row, stable_id((SELECT id FROM traces WHERE row = old.trace), old.id)
        FROM meta;
    END;
    CREATE TABLE feed_cursors (
        consumer TEXT PRIMARY KEY, revision INTEGER NOT NULL, row INTEGER NOT NULL
    ) WITHOUT ROWID
    """,
    """
    -- Set on every copy of a trace that has several sources, so that only those pay for the
    -- indexes by which an append finds what it may merge with.
    ALTER TABLE copies ADD COLUMN witnessed INTEGER NOT NULL DEFAULT 0;
    UPDATE copies SET witnessed = 1 WHERE trace IN (SELECT trace FROM copies WHERE channel > '');
    CREATE INDEX copies_by_subject ON copies (trace, subject, channel) WHERE witnessed;
    CREATE INDEX copies_by_call ON copies (trace, call_id) WHERE witnessed AND call_id > '';
    CREATE INDEX sightings_by_time ON copies (trace, timestamp, channel) WHERE channel > ''
    """,
]
