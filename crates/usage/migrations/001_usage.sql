-- Every `projects` folder seen so far, so that the daemon and the CLI agree whatever their environments.
CREATE TABLE folders (path TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- How far each transcript has been read, and what it looked like then.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    created INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    tail_hash INTEGER NOT NULL,
    skipped_lines INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sessions (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, project TEXT NOT NULL) STRICT;

-- Who used tokens, and whatever sets their price.
CREATE TABLE accounts (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions,
    model TEXT NOT NULL,
    fast INTEGER NOT NULL,
    us_only INTEGER NOT NULL,
    prompt_steps INTEGER NOT NULL,
    UNIQUE (session, model, fast, us_only, prompt_steps)
) STRICT;

-- Sorted arrays of ledger.rs's `Message`, by the first bits of the id, and of its `Total`, by UTC day.
CREATE TABLE messages (key INTEGER PRIMARY KEY, packed BLOB NOT NULL) STRICT;
CREATE TABLE totals (key INTEGER PRIMARY KEY, packed BLOB NOT NULL) STRICT;
