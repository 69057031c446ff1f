// What two versions can be compared on: latency in each phase, errors, and failed starts.

import { twoLines } from "../components/table.js";
import * as format from "../lib/format.js";
import { LLM_PHASES, VISUAL_PHASES } from "../lib/names.js";
import * as verdicts from "../lib/verdicts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { BreakdownRow, Column, LatencyRow, Value } from "../lib/types.js" */
/** @import { Verdict } from "../lib/verdicts.js" */

/**
 * One thing that can be compared.
 * @template Row
 * @typedef {object} Measure
 * @property {string} name
 * @property {(source: Source, query: {product: string, version: string}) => Promise<Row[]>} rows
 *   Keyed by model and GPU, then by the dimension that names the model unless it is `model`.
 * @property {(before: Row | undefined, after: Row | undefined) => Verdict} verdict
 * @property {(row: Row) => Child} cell
 * @property {(before: Row, after: Row) => string} change
 * @property {Column[]} columns
 * @property {(row: Row) => Value[]} values
 * @property {[worse: string, better: string]} words
 * @property {string} rule
 * @property {(source: Source, query: {product: string, version: string}) => Promise<number>} [withoutBins]
 */

const BY = "model,gpuName";

/** @param {number | null} before @param {number | null} after */
const relative = (before, after) =>
  before && after !== null ? format.signed(after / before - 1) : after ? "from none" : "0%";

/** @param {LatencyRow} before @param {LatencyRow} after @param {"p50" | "p95"} percentile */
function latencyChange(before, after, percentile) {
  if (!before.atLeast && !after.atLeast) return relative(before[percentile], after[percentile]);
  const [least, most] = verdicts.factorRange(before, after, percentile);
  const proven = least > 1 ? least : most < 1 ? most : null;
  return proven === null ? "unclear" : `at least ${format.signed(proven - 1)}`;
}

/** @param {Source} source @param {string[]} phases @param {{product: string, version: string}} query */
function latencies(source, phases, query) {
  const ofPhase = async (/** @type {string} */ phase) => {
    // Not `model`, which in a process with both runtimes names only one of its two.
    const model = phase in LLM_PHASES ? "architectureClassName" : "modelId";
    const answer = await source.latency(phase, { ...query, by: `${model},gpuName` });
    return { ...answer, rows: answer.rows.map((row) => ({ ...row, key: [...row.key, model] })) };
  };
  return Promise.all(phases.map(ofPhase));
}

/** @param {string} name @param {string[]} phases A model has samples in one of them. @returns {Measure<LatencyRow>} */
const latencyMeasure = (name, phases) => ({
  name,
  rows: async (source, query) => (await latencies(source, phases, query)).flatMap((a) => a.rows),
  withoutBins: async (source, query) =>
    format.sum((await latencies(source, phases, query)).map((a) => a.sessionsWithoutBins)),
  verdict: verdicts.latencyVerdict,
  cell: (row) =>
    twoLines(
      [row.p50, row.p95].map((p) => (row.atLeast ? "≤ " : "") + format.duration(p)).join(" · "),
      `${format.counted(row.count, "sample")}, ${format.counted(row.sessionsWithBins, "session")}`,
    ),
  change: (a, b) => `p50 ${latencyChange(a, b, "p50")} · p95 ${latencyChange(a, b, "p95")}`,
  columns: [
    { label: "p50", kind: "duration" },
    { label: "p95", kind: "duration" },
    { label: "p50 at least", kind: "duration" },
    { label: "p95 at least", kind: "duration" },
    { label: "samples", kind: "count" },
    { label: "sessions", kind: "count" },
  ],
  values: (row) => [
    row.p50,
    row.p95,
    row.atLeast?.p50 ?? null,
    row.atLeast?.p95 ?? null,
    row.count,
    row.sessionsWithBins,
  ],
  words: ["Slower", "Faster"],
  rule: `Each cell is p50 · p95, from merged bins. A verdict needs ${verdicts.FEWEST_SAMPLES} samples from ${verdicts.FEWEST_SESSIONS} sessions a side, and a factor of ${verdicts.LATENCY_FACTOR}. ≤ marks a bound from an engine's buckets, and a verdict must hold wherever in them the samples lie.`,
});

/** @type {Measure<BreakdownRow>} */
export const errorMeasure = {
  name: "Errors",
  rows: async (source, query) => (await source.breakdown(BY, query)).rows.filter((r) => r.requests),
  verdict: verdicts.errorVerdict,
  cell: (row) =>
    twoLines(
      format.decimal(format.errorsPer100(row)),
      `${format.counted(row.requests ?? 0, "request")}, ${format.counted(row.sessionsWithUsage, "session")}`,
    ),
  change: (a, b) => relative(format.errorsPer100(a), format.errorsPer100(b)),
  columns: ["errors", "requests", "sessions"].map((label) => ({ label, kind: "count" })),
  values: (row) => [row.errors, row.requests, row.sessionsWithUsage],
  words: ["More errors", "Fewer errors"],
  rule: `Errors per 100 requests. A verdict needs ${verdicts.FEWEST_SAMPLES} requests from ${verdicts.FEWEST_SESSIONS} sessions a side, and a factor of ${verdicts.RATE_FACTOR} that chance does not explain.`,
};

/** @param {BreakdownRow} row */
const failedShare = (row) => format.ratio(row.startupFailures, row.starts);

/** @type {Measure<BreakdownRow>} */
export const startMeasure = {
  name: "Failed starts",
  rows: async (source, query) => (await source.breakdown(BY, query)).rows.filter((r) => r.starts),
  verdict: verdicts.startVerdict,
  cell: (row) =>
    twoLines(
      format.percent(failedShare(row)),
      `${format.count(row.startupFailures)} of ${format.counted(row.starts, "start")}`,
    ),
  change: (a, b) => relative(failedShare(a), failedShare(b)),
  columns: ["failed starts", "starts"].map((label) => ({ label, kind: "count" })),
  values: (row) => [row.startupFailures, row.starts],
  words: ["More failures", "Fewer failures"],
  rule: `A verdict needs ${verdicts.FEWEST_STARTS} starts a side, and a factor of ${verdicts.RATE_FACTOR} that chance does not explain.`,
};

const WHOLE = ["total", "generation"];

export const LATENCY_MEASURES = [
  latencyMeasure(LLM_PHASES.total, WHOLE),
  ...Object.entries({ ...LLM_PHASES, ...VISUAL_PHASES })
    .filter(([phase]) => !WHOLE.includes(phase))
    .map(([phase, name]) => latencyMeasure(name, [phase])),
];
