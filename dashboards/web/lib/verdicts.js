// Whether a difference between two versions is large enough, and sure enough, to report.

/** @import { LatencyRow, Totals } from "./types.js" */

/** @typedef {"worse" | "better" | "same" | "coarse" | "thin"} Verdict `thin` is too little to say, and `coarse` is buckets too wide to say. */

// One session's requests resemble each other, so many requests from few sessions prove little.
export const FEWEST_SESSIONS = 3;
export const FEWEST_SAMPLES = 50;
export const FEWEST_STARTS = 20;
// A percentile is a bin's edge, and bins are up to 10% apart: this is more than two bins.
export const LATENCY_FACTOR = 1.25;
export const RATE_FACTOR = 2;
// A page makes dozens of comparisons, so the usual 2 would often cry wolf.
const STANDARD_ERRORS = 3;
const FEWEST_EVENTS = 5;

/** @param {LatencyRow | undefined} before @param {LatencyRow | undefined} after @returns {Verdict} */
export function latencyVerdict(before, after) {
  const enough = (/** @type {LatencyRow} */ row) =>
    row.count >= FEWEST_SAMPLES && row.sessionsWithBins >= FEWEST_SESSIONS;
  if (!before || !after || !enough(before) || !enough(after)) return "thin";
  const factors = [factorRange(before, after, "p50"), factorRange(before, after, "p95")];
  if (factors.some(([least]) => least >= LATENCY_FACTOR)) return "worse";
  if (factors.some(([, most]) => most <= 1 / LATENCY_FACTOR)) return "better";
  const mayDiffer = factors.some(
    ([least, most]) => most >= LATENCY_FACTOR || least <= 1 / LATENCY_FACTOR,
  );
  return mayDiffer ? "coarse" : "same";
}

/**
 * The least and the most by which a percentile can have grown. They differ if either side knows it
 * only to an engine's bucket, so a change in the buckets' edges alone never proves a change.
 * @param {LatencyRow} before @param {LatencyRow} after @param {"p50" | "p95"} percentile
 * @returns {[least: number, most: number]}
 */
export function factorRange(before, after, percentile) {
  const floor = (/** @type {LatencyRow} */ row) => (row.atLeast ?? row)[percentile];
  return [floor(after) / before[percentile], after[percentile] / floor(before)];
}

/** @param {Totals | undefined} before @param {Totals | undefined} after @returns {Verdict} */
export function errorVerdict(before, after) {
  const enough = (/** @type {Totals} */ row) =>
    (row.requests ?? 0) >= FEWEST_SAMPLES &&
    row.sessionsWithUsage >= FEWEST_SESSIONS &&
    row.saturatedSessions + row.unobserved.errors + row.unobserved.requests === 0;
  if (!before || !after || !enough(before) || !enough(after)) return "thin";
  return rateVerdict(
    [before.errors ?? 0, before.requests ?? 0],
    [after.errors ?? 0, after.requests ?? 0],
  );
}

/** @param {Totals | undefined} before @param {Totals | undefined} after @returns {Verdict} */
export function startVerdict(before, after) {
  if (!before || !after || Math.min(before.starts, after.starts) < FEWEST_STARTS) return "thin";
  return rateVerdict(
    [before.startupFailures, before.starts],
    [after.startupFailures, after.starts],
  );
}

/**
 * If the rates were equal, the events would divide between the sides as their trials do.
 * @param {[events: number, trials: number]} before @param {[events: number, trials: number]} after
 * @returns {Verdict}
 */
function rateVerdict([eventsBefore, trialsBefore], [eventsAfter, trialsAfter]) {
  const events = eventsBefore + eventsAfter;
  if (events < FEWEST_EVENTS) return "same";
  const share = trialsAfter / (trialsBefore + trialsAfter);
  const surprise = (eventsAfter - events * share) / Math.sqrt(events * share * (1 - share));
  const factor = eventsAfter / trialsAfter / (eventsBefore / trialsBefore);
  if (factor >= RATE_FACTOR && surprise >= STANDARD_ERRORS) return "worse";
  return factor <= 1 / RATE_FACTOR && surprise <= -STANDARD_ERRORS ? "better" : "same";
}
