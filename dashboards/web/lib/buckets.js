// The API's bucket labels, such as `le_512` and `gt_7d`. A bucket holds what lies above the edge of
// the one before it, up to and including its own.

import { vocabularyOf } from "./dictionary.js";
import { count } from "./format.js";

/** @type {Record<string, string>} */
const UNITS = { m: " min", h: " h", d: " d", b: "B" };
const BUCKET = /^(le|gt)_(-?[\d.]+)([mhdb])?$/;
const OF_WHOLE_NUMBERS = /(Length|resolution|numFrames|numInferenceSteps|batchSize|peakQueued)$/;

/** Null for any other label. @param {string} label */
export function parseBucket(label) {
  const [, side, edge, unit = ""] = BUCKET.exec(label) ?? [];
  return side ? { isOverflow: side === "gt", edge: Number(edge), unit } : null;
}

/** @param {{edge: number, unit: string}} bucket */
const edgeName = ({ edge, unit }) =>
  `${Number.isInteger(edge) ? count(edge) : edge}${UNITS[unit] ?? ""}`;

/**
 * A bucket as the range that it holds, such as "129 to 512". Null for any other label.
 * @param {string} label @param {string} of Its dimension, or its group of counts.
 */
export function bucketName(label, of) {
  const bucket = parseBucket(label);
  if (!bucket) return null;
  if (bucket.isOverflow) return `Over ${edgeName(bucket)}`;
  const labels = vocabularyOf(of);
  const below = parseBucket(labels[labels.indexOf(label) - 1] ?? "");
  const isWhole = OF_WHOLE_NUMBERS.test(of);
  if (!below) return `${isWhole && bucket.edge <= 1 ? "" : "Up to "}${edgeName(bucket)}`;
  const from = { ...below, edge: below.edge + Number(isWhole) };
  if (isWhole && from.edge === bucket.edge) return edgeName(bucket);
  // A declared metric may count things, and "1 to 4" would then seem to hold 1.
  return `${of.startsWith("metric.") ? "Over " : ""}${edgeName(from)} to ${edgeName(bucket)}`;
}

/** Orders buckets by their edges, and anything else after them. @param {string} label */
export function bucketOrder(label) {
  const bucket = parseBucket(label);
  if (!bucket) return Number.MAX_VALUE;
  const { edge, unit, isOverflow } = bucket;
  return edge * (unit === "d" ? 1440 : unit === "h" ? 60 : 1) + (isOverflow ? 0.001 : 0);
}
