// The highest queue peaks. Peaks of different sessions come at different times, and are never added.

/** @import { Stat } from "../components/stats.js" */
/** @import { Summary } from "../lib/types.js" */

/** @param {Summary} summary @returns {Stat[]} */
export const peaks = ({ peakQueuedRequests, peakActiveRequests }) => [
  { label: "Longest queue", value: peakQueuedRequests, detail: "in any one session" },
  { label: "Most active at once", value: peakActiveRequests, detail: "in any one session" },
];
