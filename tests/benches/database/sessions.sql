-- From the CSV export on standard input: a row for each session, with its dimensions.
COPY (
    SELECT
        (row_number() OVER ())::INTEGER AS number,
        coalesce(stage = 'serving' OR outcome LIKE 'startup%', false) AS is_start,
        coalesce(terminationKind IN ('exception', 'worker_failure', 'timeout'), false) AS has_failed,
        * EXCLUDE (settings, "llm.metrics", "visualGen.metrics")
    FROM read_csv('/dev/stdin', all_varchar = true, header = true, quote = '"', escape = '"')
) TO 'sessions.parquet';
