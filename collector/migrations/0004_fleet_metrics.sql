-- The counters of `/metrics/fleet`. They outlive the sessions, so no row here names a session.
-- Their values have no version: another encoding needs other tables.

-- A queue. A transaction that stores reports appends what they add, and so locks no shared row.
CREATE TABLE fleet_increases (
    id BIGINT NOT NULL PRIMARY KEY,
    entries BYTEA NOT NULL
);

-- The sums of the increases that have left the queue. A few hundred rows at most.
CREATE TABLE fleet_counters (
    -- A product, a version, a source and the operator's labels, as JSON.
    series TEXT NOT NULL PRIMARY KEY,
    counts BYTEA NOT NULL
);

-- The results of costly queries, which every collector uses until one of them renews them.
CREATE TABLE cached_results (
    name TEXT NOT NULL PRIMARY KEY,
    -- When a collector last began to compute it.
    claimed_ms BIGINT NOT NULL,
    made_ms BIGINT NOT NULL,
    result BYTEA NOT NULL
);
