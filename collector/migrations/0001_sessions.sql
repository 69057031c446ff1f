-- SQLite, PostgreSQL and CockroachDB all run this file. Times are milliseconds and days are whole
-- days since 1970, in UTC. Booleans are 0 or 1.

-- One row a session, so that a heartbeat costs one write.
CREATE TABLE sessions (
    id TEXT NOT NULL PRIMARY KEY,
    -- Rises with each write, from a random start, so that a writer can tell if another was quicker.
    revision BIGINT NOT NULL,
    -- The pack that holds the session as it is now, or 0 if it is loose.
    pack BIGINT NOT NULL,
    -- The pack that last took it, times 4096, plus its slot there. It stays while it is loose.
    place BIGINT,
    last_day BIGINT NOT NULL,
    last_seen_ms BIGINT NOT NULL,
    -- These three are for a quick look in SQL. The collector does not read them.
    product TEXT NOT NULL,
    version TEXT,
    requests BIGINT,
    -- Its state and its newest usage, as `session/record.rs` writes them.
    record BYTEA NOT NULL
);
CREATE INDEX sessions_by_pack ON sessions (pack, last_day, id);

-- A session's cumulative usage at the end of each day on which it reported, but the last.
CREATE TABLE days (
    session TEXT NOT NULL,
    -- -1 for the baseline that retention leaves in place of the expired days.
    day BIGINT NOT NULL,
    usage BYTEA NOT NULL,
    PRIMARY KEY (session, day)
);

-- Copies of up to 4096 sessions, column by column, for queries. They are derived: empty these two
-- tables and make every session loose, and the collector builds them again.
CREATE TABLE packs (
    id BIGINT NOT NULL PRIMARY KEY,
    made_ms BIGINT NOT NULL,
    slots BIGINT NOT NULL,
    -- Small packs are merged.
    is_small BIGINT NOT NULL,
    -- The first and last days on which any of its sessions reported.
    first_day BIGINT NOT NULL,
    last_day BIGINT NOT NULL,
    -- A bit for each slot whose session is now in another pack, or gone. Null if there is none.
    stale BYTEA
);

-- A pack's column, or a week of one that has history. The days say which queries need it.
CREATE TABLE pack_columns (
    pack BIGINT NOT NULL,
    name TEXT NOT NULL,
    until_day BIGINT NOT NULL,
    first_day BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (pack, name, until_day, first_day)
);

-- A system, a configuration or an ending, stored once for all the sessions that share it.
CREATE TABLE parts (
    -- A hash of the document.
    id BIGINT NOT NULL PRIMARY KEY,
    -- When a session last took it up. Retention spares recent parts, which a writer may be using.
    used_day BIGINT NOT NULL,
    kind TEXT NOT NULL,
    document TEXT NOT NULL
);

-- Deleted sessions, whose later reports are dropped.
CREATE TABLE tombstones (
    id TEXT NOT NULL PRIMARY KEY
);

-- How often something was refused or dropped. An empty string is unknown.
CREATE TABLE notes (
    day BIGINT NOT NULL,
    refused BIGINT NOT NULL,
    reason TEXT NOT NULL,
    product TEXT NOT NULL,
    version TEXT NOT NULL,
    field TEXT NOT NULL,
    times BIGINT NOT NULL,
    PRIMARY KEY (day, refused, reason, product, version, field)
);

CREATE TABLE meta (
    name TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);
