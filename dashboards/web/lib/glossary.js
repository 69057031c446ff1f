// What the pages' own terms mean, and the collector's reasons for refusing or dropping something.

/** @type {Record<string, string>} */
export const TERMS = {
  Sessions: "Engine processes that reported in the period. A restart is a new session.",
  Deployments: "Sets of sessions that share a deployment id. A session without one counts as one.",
  Requests: "Those that were queued. A disaggregated one counts once, at its generation server.",
  Errors: "Requests that were refused, failed or timed out. A refused one is not in Requests.",
  Live: "It reported within three of its heartbeat intervals.",
  "Reporting now":
    "Live sessions whose next report is not overdue. The rest may have ended without saying so.",
  Silent: "It stopped reporting without saying why. That is not a crash: its network may be down.",
  Exited: "It sent a last report, which says how it ended.",
  "Most at once": "The most sessions that ran at the same moment.",
  "Failed starts":
    "Exits before serving that are neither clean nor by a signal, out of all starts.",
  "Implausible sessions":
    "Those whose usage cannot be true for their duration. Figures leave them out.",
  Findings: "What the collector has found that needs attention, such as a release that is worse.",
  "Not judged":
    "Models and GPUs on which Compare has no verdict, so that nothing is known of them.",
  "Unfinished starts": "Starts that a signal stopped, or that went silent while loading.",
  "Failures in service": "Exceptions, worker failures and timeouts that did not end a start.",
  "Ended in failure":
    "Exceptions, worker failures and timeouts, out of the exits that say how they went.",
  "Errors per 100 requests": "All errors over all requests. Refused requests can take it past 100.",
  "Sessions with errors": "Those with at least one error, out of those that report usage.",
  "Reuse rate": "The share of prompt tokens that came from the KV cache.",
  "p50, p95, p99":
    "Percentiles by nearest rank, as the upper edge of the bin or bucket that holds it.",
  "First token": "From a request's arrival to its first token.",
  "Between tokens": "The time from one generated token to the next.",
  Queue: "How long a request waited before work on it began.",
  "KV transfer": "Moving a request's KV cache from its context server to its generation server.",
  "Whole request": "From an LLM request's arrival to its last token.",
  "Whole generation":
    "Making an image or a video: before denoising, denoising and after denoising.",
  "Via context servers": "The requests of the deployments whose context servers have a value.",
  Samples: "The measurements behind a latency figure.",
  Disaggregation: "Serving in which context servers read prompts, and generation servers answer.",
  "Reports refused": "Whole reports that the collector turned away. Nothing of them is kept.",
  "Values dropped": "Parts of accepted reports that were left out, or replaced by “other”.",
  "Without usage": "Sessions whose sender reports no requests, errors or tokens at all.",
  Level:
    "How much a session shares: full is exact, coarse has usage in batches of 50 requests or more, and inventory has none.",
  "With a full counter":
    "Sessions with a counter that stopped at 2³² − 1, so totals are lower bounds.",
  "Damaged sessions": "Stored sessions that cannot be read. `hushbeat-collector check` tells more.",
  Unknown: "The sender did not say. It is kept out of shares, and is never taken for zero or off.",
  Unlisted: "A value that was sent, that no manifest lists, and that is kept as “other”.",
};

/** By the `reason` of `/quality`. @type {Record<string, string>} */
export const REASONS = {
  not_json: "The body is not JSON.",
  too_deep: "The JSON is nested too deep.",
  unsupported_schema: "The sender's schema version is not one that this collector reads.",
  missing_field: "A required field is absent.",
  wrong_type: "A field has another type than the schema's.",
  out_of_range: "A number is negative or too large.",
  too_long: "A string is longer than its field allows.",
  bad_embedded_json: "A field that must be a string of JSON holds something else.",
  event_count: "The report has no events, or too many.",
  bad_body: "The body broke off, or could not be decompressed.",
  bad_query: "The report's URL has a parameter that the collector does not take.",
  slow_body: "The body took too long to arrive.",
  too_large: "The report is over the limit on size.",
  unsupported_encoding: "The body is compressed with something other than gzip.",
  unauthorized: "The ingest token is missing or wrong. Set HUSHBEAT_TOKEN on the engine.",
  forbidden: "The sender used a read or admin token, and not an ingest token.",
  foreign_host: "A collector with no read or admin token is reached only by a loopback name.",
  rate_limited: "One address sent too many reports. Behind a proxy, give --trusted-proxy.",
  overloaded: "The collector had too many reports waiting to be stored.",
  unavailable: "The database was away, or refused to write.",
  damaged_session: "The session's stored data cannot be read.",
  unknown_field: "The schema has no such field. The sender may be newer than the collector.",
  unknown_event: "The schema has no such event. The sender may be newer than the collector.",
  unknown_label: "A histogram or a list has no such label.",
  unknown_value: "A value is outside its vocabulary, and is kept as “other” or unknown.",
  not_in_manifest:
    "The product's manifest does not list this name or value. Add it there to see it.",
  unknown_product:
    "No manifest has the sender's clientId, so it counts as “other”. Give --manifest.",
};
