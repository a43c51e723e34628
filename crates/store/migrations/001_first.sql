-- Times are milliseconds since 1970, UTC.

-- A row a decision. A correction rewrites its row and gives it a new revision.
CREATE TABLE log (
    number    INTEGER PRIMARY KEY,
    revision  INTEGER NOT NULL,
    time      INTEGER NOT NULL,
    prompt    TEXT,
    session   TEXT NOT NULL,
    project   TEXT NOT NULL,
    folder    TEXT NOT NULL,
    tool      TEXT NOT NULL,
    verdict   TEXT NOT NULL,
    decider   TEXT NOT NULL,
    device    TEXT,
    waited_ms INTEGER NOT NULL,
    summary   TEXT NOT NULL,
    note      TEXT
) STRICT;
CREATE INDEX log_by_revision ON log (revision);

CREATE TABLE devices (
    id      TEXT PRIMARY KEY,
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    session TEXT,
    address TEXT,
    paired  INTEGER NOT NULL,
    -- SHA-256 of its code or token.
    secret  BLOB
) STRICT;

-- The sessions that are running, so that a restarted daemon knows them.
CREATE TABLE sessions (
    id     TEXT PRIMARY KEY,
    seen   INTEGER NOT NULL,
    origin TEXT NOT NULL
) STRICT;

-- Small things that the daemon must remember, as JSON.
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
