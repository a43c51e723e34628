-- A row for each supervised session, as JSON: its goal, the nudges used, its timeline.
-- The row whose session is empty holds the current alerts.
CREATE TABLE supervisor (
    session TEXT PRIMARY KEY,
    record  TEXT NOT NULL
) STRICT;
