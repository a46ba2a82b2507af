CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, clicks BLOB NOT NULL, expires REAL NOT NULL);
CREATE INDEX IF NOT EXISTS sessions_by_expiry ON sessions (expires);
-- AUTOINCREMENT, so that a number is never used again once its row is gone.
CREATE TABLE IF NOT EXISTS log (number INTEGER PRIMARY KEY AUTOINCREMENT, click BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS edit_log (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    added REAL NOT NULL,
    batch BLOB NOT NULL
);
-- One row: how far the edit log has been copied into the home.
CREATE TABLE IF NOT EXISTS edits_copied (id INTEGER PRIMARY KEY CHECK (id = 0), number INTEGER NOT NULL);
-- The first arm of each session in an experiment, under a hash of both.
CREATE TABLE IF NOT EXISTS arms (key BLOB PRIMARY KEY, in_experiment INTEGER NOT NULL, expires REAL NOT NULL);
CREATE INDEX IF NOT EXISTS arms_by_expiry ON arms (expires);
