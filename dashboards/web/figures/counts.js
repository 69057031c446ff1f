// One group of counters, such as requests by resolution: of the fleet, or of one session.

import { barList } from "../components/bars.js";
import { noData } from "../components/card.js";
import { counted, ratio, sum } from "../lib/format.js";
import { bucketOrder, valueName } from "../lib/names.js";

/** @import { Figure, Loader } from "../lib/types.js" */

/** Each group's heading, and the thing that it counts. @type {Record<string, [string, string]>} */
export const GROUPS = {
  endpointRequests: ["Endpoint", "call"],
  requestsByModality: ["Modality", "request"],
  promptLength: ["Prompt tokens", "request"],
  outputLength: ["Output tokens", "request"],
  audioSeconds: ["Seconds of audio", "request"],
  finishReason: ["Finish reason", "request"],
  resolution: ["Longer side, pixels", "request"],
  numFrames: ["Frames", "request"],
  numInferenceSteps: ["Steps", "request"],
  batchSize: ["Batch size", "request"],
  inputReferenceKind: ["Reference", "request"],
  extraParamsKeysUsed: ["Extra key", "use"],
  errors: ["Kind of error", "error"],
};

/** @param {string} group @param {{label: string, count: number}[]} counts @returns {Figure} */
export function countsFigure(group, counts) {
  const [heading, noun] = GROUPS[group] ?? [group, "request"];
  const total = sum(counts.map(({ count }) => count));
  if (total === 0) return noData(`No ${noun}s of this kind were reported.`);

  const isUnknown = (/** @type {string} */ label) => Number(label === "unknown");
  const rows = counts.toSorted(
    (a, b) =>
      isUnknown(a.label) - isUnknown(b.label) ||
      bucketOrder(a.label) - bucketOrder(b.label) ||
      b.count - a.count,
  );
  const inBuckets = rows.some(({ label }) => label.startsWith("le_"));
  const measure = `${noun.charAt(0).toUpperCase()}${noun.slice(1)}s`;
  const bars = rows.map(({ label, count }) => ({
    name: valueName(label),
    cells: [{ count, share: ratio(count, total) }],
    apart: label === "unknown",
  }));
  return {
    body: barList(heading, [measure], bars, { badNews: group === "errors" }),
    note: `Shares of ${counted(total, noun)}${inBuckets ? ", each in the first bucket that holds it" : ""}.`,
    table: {
      columns: [
        { label: heading },
        { label: measure, kind: "count" },
        { label: `Share of ${noun}s`, kind: "share" },
      ],
      rows: rows.map(({ label, count }) => [label, count, ratio(count, total)]),
    },
  };
}

/** @param {string} of Such as `visualGen.resolution`. @returns {Loader} */
export const usage = (of) => async (source) =>
  countsFigure(of.slice(of.indexOf(".") + 1), (await source.usage(of)).rows);
