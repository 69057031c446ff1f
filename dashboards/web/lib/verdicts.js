// The collector's comparison of two releases, and the words that the pages have for it.

import { LLM_PHASES, VISUAL_PHASES } from "./names.js";

/** @import { Source } from "./source.js" */

/**
 * @typedef {"worse" | "better" | "unknown" | "same"} Verdict
 * @typedef {keyof typeof MEASURES} Measure
 * @typedef {keyof typeof REASONS} Reason
 * @typedef {{model: string | null, gpuName: string | null}} Place
 * @typedef {{deployments: number, value: number | null, atLeast: number | null}} Side
 * @typedef {{measure: Measure, phase: string | null, percentile: number | null}} Subject
 * @typedef {{verdict: Verdict, reason: Reason | null, summary: string | null}} Judgement
 * @typedef {Place & Subject & Judgement & {baseline: Side, candidate: Side}} Row
 * @typedef {Place & {measures: Measure[], reason: Reason, requests: number | null, deployments: number}} Unjudged
 *
 * @typedef {object} Comparison
 * @property {Verdict} verdict
 * @property {string} summary
 * @property {string | null} product
 * @property {string | null} baseline
 * @property {string | null} candidate
 * @property {Row[]} changes
 * @property {Row[]} pairs
 * @property {Unjudged[]} unjudged
 * @property {{pairs: number, judgedPairs: number, judgedShare: number}} coverage
 * @property {string[]} products
 * @property {{version: string, deployments: number}[]} versions
 */

export const MEASURES = {
  failedStarts: { name: "Failed starts", worse: "More failures", better: "Fewer failures" },
  failedExits: { name: "Failed in service", worse: "More failures", better: "Fewer failures" },
  silent: { name: "Stopped reporting", worse: "More silent", better: "Fewer silent" },
  errors: { name: "Errors", worse: "More errors", better: "Fewer errors" },
  latency: { name: "Latency", worse: "Slower", better: "Faster" },
};

export const REASONS = {
  inconclusive: "May be worse",
  coarse_buckets: "Buckets too wide to say",
  unobserved: "Senders cannot tell",
  mixed_models: "Models may differ",
  too_few: "Too little to say",
};

/** @type {Record<string, string>} */
export const PHASES = { ...LLM_PHASES, ...VISUAL_PHASES };

/** The collector picks whatever the reader has not. @param {Source} source @returns {Promise<Comparison>} */
export function comparison(source) {
  const { route } = source.page;
  const product = route.option("product");
  return source.filtered("compare", {
    ...(product && { product }),
    baseline: route.option("before"),
    candidate: route.option("after"),
    // It leaves implausible sessions out by itself, and then says how many.
    plausible: route.filters.plausible,
  });
}

/** @param {Row} row */
export function verdictName({ verdict, reason, measure }) {
  if (verdict === "worse" || verdict === "better") return MEASURES[measure][verdict];
  return reason ? REASONS[reason] : "No clear change";
}

/** @param {Subject} subject */
export const subjectName = ({ measure, phase, percentile }) =>
  phase ? `${PHASES[phase] ?? phase}, p${percentile}` : MEASURES[measure].name;
