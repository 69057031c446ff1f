-- SQLite, PostgreSQL and CockroachDB all run this file. Times are milliseconds and days are whole
-- days since 1970, in UTC. Booleans are 0 or 1.

-- One row a session, so that a heartbeat costs one write. `state` and `usage` are the record, as
-- JSON; every other column is derived from them for queries.
CREATE TABLE sessions (
    id TEXT NOT NULL PRIMARY KEY,
    -- Counts the writes, so that two collectors cannot both create a session.
    revision BIGINT NOT NULL,
    first_seen_ms BIGINT NOT NULL,
    last_seen_ms BIGINT NOT NULL,
    -- Indexed in place of `last_seen_ms`, which changes with every report.
    last_hour BIGINT NOT NULL,
    last_day BIGINT NOT NULL,
    interval_ms BIGINT NOT NULL,
    product TEXT NOT NULL,
    version TEXT,
    schema_version TEXT,
    source TEXT,
    runtime_kind TEXT NOT NULL,
    initial_report TEXT NOT NULL,
    ingress_point TEXT,
    disagg_role TEXT,
    deployment TEXT,
    stage TEXT,
    outcome TEXT,
    termination_kind TEXT,
    failed_component TEXT,
    failed_model_component TEXT,
    system_part BIGINT,
    llm_part BIGINT,
    visual_gen_part BIGINT,
    exit_part BIGINT,
    load_sec TEXT,
    load_bin BIGINT,
    warmup_sec TEXT,
    warmup_bin BIGINT,
    duration_sec BIGINT,
    peak_queued BIGINT,
    peak_active BIGINT,
    has_llm_bins BIGINT NOT NULL,
    has_visual_gen_bins BIGINT NOT NULL,
    requests BIGINT,
    errors BIGINT,
    prompt_tokens BIGINT,
    generated_tokens BIGINT,
    reused_tokens BIGINT,
    saturated BIGINT NOT NULL,
    state TEXT NOT NULL,
    usage TEXT NOT NULL
);
CREATE INDEX sessions_by_hour ON sessions (last_hour);
CREATE INDEX sessions_by_deployment ON sessions (deployment);

-- A session's cumulative usage at the end of each day on which it reported, but the last, which is
-- in `sessions`. Usage over any days is one row less another.
CREATE TABLE days (
    session TEXT NOT NULL,
    -- -1 for the baseline that retention leaves in place of the expired days.
    day BIGINT NOT NULL,
    -- The next day on which the session reported.
    next_day BIGINT NOT NULL,
    requests BIGINT,
    errors BIGINT,
    prompt_tokens BIGINT,
    generated_tokens BIGINT,
    reused_tokens BIGINT,
    saturated BIGINT NOT NULL,
    usage TEXT NOT NULL,
    PRIMARY KEY (session, next_day, day)
);
-- These hold the amounts too, so that adding them up reads none of the wide rows.
CREATE INDEX days_by_day ON days (
    day, next_day, session,
    requests, errors, prompt_tokens, generated_tokens, reused_tokens, saturated
);
CREATE INDEX days_by_session ON days (
    session, next_day, day,
    requests, errors, prompt_tokens, generated_tokens, reused_tokens, saturated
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

-- Each part's value, as JSON, in each dimension that it knows.
CREATE TABLE facts (
    dimension TEXT NOT NULL,
    part BIGINT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (dimension, part)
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
