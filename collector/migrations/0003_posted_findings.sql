-- The findings that hold or lately held, so that the webhook gets each once. No id names a session.
CREATE TABLE posted_findings (
    id TEXT NOT NULL PRIMARY KEY,
    last_seen_ms BIGINT NOT NULL,
    -- Until then, one collector is posting it.
    claimed_until_ms BIGINT NOT NULL DEFAULT 0,
    is_posted BIGINT NOT NULL DEFAULT 0
);
