-- The noisy counts that `publish` drew for each week. Drawing a week again would weaken its privacy,
-- so neither retention nor a deletion touches these. They name no session.
CREATE TABLE published_weeks (
    monday BIGINT NOT NULL PRIMARY KEY,
    -- JSON, as `store/published_weeks.rs` writes it.
    document TEXT NOT NULL
);
