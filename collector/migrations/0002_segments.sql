-- Replaces packs with segments and a change log. Only derived data is dropped. The collector then
-- numbers the existing sessions in small transactions, and goes on from there if it is stopped.

DROP INDEX sessions_by_pack;
DROP TABLE pack_columns;
DROP TABLE packs;

-- Without these columns, a collector of release 0.1.0 that is still running cannot write a session
-- and leave it out of the change log.
ALTER TABLE sessions DROP COLUMN pack;
ALTER TABLE sessions DROP COLUMN place;
ALTER TABLE sessions DROP COLUMN last_day;

-- Given in order of arrival, and never twice. Divided by 32768, it gives the session's partition,
-- and the remainder is its slot there.
ALTER TABLE sessions ADD COLUMN number BIGINT;
CREATE INDEX sessions_by_number ON sessions (number);

-- The session has no history before this day, apart from its baseline. Retention starts here.
ALTER TABLE sessions ADD COLUMN oldest_day BIGINT;
CREATE INDEX sessions_by_oldest_day ON sessions (oldest_day, number);

CREATE TABLE counters (
    name TEXT NOT NULL PRIMARY KEY,
    value BIGINT NOT NULL
);

-- Sessions whose rows cannot be read. They are left out of every aggregate.
CREATE TABLE damaged_sessions (
    id TEXT NOT NULL PRIMARY KEY,
    number BIGINT NOT NULL
);

-- The change log: which sessions differ from their copies in segments. A row is written in the
-- same transaction as its sessions, and compaction deletes it.
CREATE TABLE changes (
    partition_id BIGINT NOT NULL,
    id BIGINT NOT NULL,
    made_ms BIGINT NOT NULL,
    session_count BIGINT NOT NULL,
    -- It asks for something to be erased, so compaction does not wait for more changes.
    is_urgent BIGINT NOT NULL,
    entries BYTEA NOT NULL,
    PRIMARY KEY (partition_id, id)
);

-- This table and the next two are derived. Delete a partition's row to have it built again.
CREATE TABLE partitions (
    id BIGINT NOT NULL PRIMARY KEY,
    -- A hash of the segments' format and columns, or 0 if they are not to be used.
    layout BIGINT NOT NULL,
    -- The release that built them. An older release leaves them alone.
    built_by BIGINT NOT NULL,
    -- Counts the transactions that changed its segments.
    generation BIGINT NOT NULL,
    -- A random number of the collector that is compacting it, or 0.
    claim BIGINT NOT NULL,
    -- When the claim lapses or, if there is none, when the partition may next be compacted.
    free_at_ms BIGINT NOT NULL
);

-- Up to 4096 rows of one partition, stored column by column. A segment never changes.
CREATE TABLE segments (
    id BIGINT NOT NULL PRIMARY KEY,
    partition_id BIGINT NOT NULL,
    -- 0 for heads, 1 for facts, 2 for history.
    kind BIGINT NOT NULL,
    -- Of two segments with the same session's head or facts, the higher one holds.
    generation BIGINT NOT NULL,
    -- The day of a history segment's rows.
    day BIGINT NOT NULL,
    -- A query that starts after this day does not need the segment.
    until_day BIGINT NOT NULL,
    row_count BIGINT NOT NULL,
    -- Each row's slot, and a head's last day.
    row_keys BYTEA NOT NULL
);
CREATE INDEX segments_by_day ON segments (partition_id, kind, until_day, day);

CREATE TABLE segment_columns (
    segment BIGINT NOT NULL,
    name TEXT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (segment, name)
);
