// The highest queue peaks. Peaks of different sessions come at different times, and are never added.

import { holdingBack } from "../lib/levels.js";

/** @import { Stat } from "../components/stats.js" */
/** @import { Summary } from "../lib/types.js" */

/** @param {Summary} summary @returns {Stat[]} */
export function peaks(summary) {
  const [bound, detail] = [holdingBack(summary) > 0 ? "≥ " : "", "in any one session"];
  return [
    { label: "Longest queue", value: summary.peakQueuedRequests, bound, detail },
    { label: "Most active at once", value: summary.peakActiveRequests, bound, detail },
  ];
}
