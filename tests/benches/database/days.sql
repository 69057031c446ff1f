-- From the backup on standard input: a row for each session and day, with that day's increase.
-- Its other lines do not fit these columns, and are ignored.
COPY (
    WITH reported AS (
        SELECT sessionId, unnest(map_entries(hushbeatExport.record.session.days), recursive := true, max_depth := 2)
        FROM read_json('/dev/stdin', format = 'newline_delimited', ignore_errors = true, columns = {
            sessionId: 'VARCHAR',
            hushbeatExport: 'STRUCT(record STRUCT(session STRUCT(days MAP(VARCHAR, STRUCT(
                llm STRUCT("is" STRUCT(requests BIGINT, errors BIGINT, tokens BIGINT[], peaks INTEGER[], saturated BOOLEAN)),
                visualGen STRUCT("is" STRUCT(requests BIGINT, errors BIGINT, tokens BIGINT[], peaks INTEGER[], saturated BOOLEAN))
            )))))'
        })
    ),
    -- No generated session uses both runtimes.
    totals AS (
        SELECT
            number, key::INTEGER AS day_number, coalesce(value.llm."is", value.visualGen."is") AS tally,
            coalesce(disaggRole NOT IN ('context', 'coordinator'), true)::INTEGER AS counts_requests,
            coalesce(disaggRole <> 'context', true)::INTEGER AS counts_errors
        FROM reported JOIN 'sessions.parquet' USING (sessionId)
    )
    SELECT
        number, DATE '1970-01-01' + day_number AS day,
        (tally.requests - coalesce(lag(tally.requests) OVER life, 0)) * counts_requests AS requests,
        (tally.errors - coalesce(lag(tally.errors) OVER life, 0)) * counts_errors AS errors,
        (tally.tokens[1] - coalesce(lag(tally.tokens[1]) OVER life, 0)) * counts_requests AS prompt,
        (tally.tokens[2] - coalesce(lag(tally.tokens[2]) OVER life, 0)) * counts_requests AS generated,
        (tally.tokens[3] - coalesce(lag(tally.tokens[3]) OVER life, 0)) * counts_requests AS reused,
        tally.peaks[1] AS peak_queued, tally.peaks[2] AS peak_active, tally.saturated AS saturated,
        lag(day_number) OVER life IS NULL AS is_new,
        lead(day_number) OVER life IS NULL AS is_last,
        coalesce(lag(day_number) OVER life + 1 < day_number, false) AS follows_gap
    FROM totals
    WINDOW life AS (PARTITION BY number ORDER BY day_number)
    ORDER BY day, number
) TO 'days.parquet';
