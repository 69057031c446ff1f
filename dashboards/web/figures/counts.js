// One group of counters, such as requests by resolution: of the fleet, or of one session.

import { barList } from "../components/bars.js";
import { noData } from "../components/card.js";
import { stats } from "../components/stats.js";
import { bucketOrder, parseBucket } from "../lib/buckets.js";
import { count, counted, sum } from "../lib/format.js";
import { LLM_SESSIONS, VISUAL_SESSIONS, isUnknown, valueName } from "../lib/names.js";
import { noRequests } from "./empty.js";

/** @import { Source } from "../lib/source.js" */
/** @import { Column, Figure, Loader } from "../lib/types.js" */

/** @typedef {{label: string, count: number, name?: string, href?: string}} Count */

const PERCENTILES = [50, 95, 99];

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

/** @param {string} of */
const wordsOf = (of) => GROUPS[of.slice(of.indexOf(".") + 1)] ?? [of, "request"];

/** The bucket that holds each percentile's nearest rank. None unless all are buckets. @param {Count[]} known In order. */
export function percentiles(known) {
  const total = sum(known.map((row) => row.count));
  let below = 0;
  const reached = known.map((row) => ({ row, upTo: (below += row.count) }));
  return PERCENTILES.flatMap((percent) => {
    const row = reached.find(({ upTo }) => upTo >= Math.ceil((percent * total) / 100))?.row;
    const bucket = parseBucket(row?.label ?? "");
    if (!bucket) return [];
    return {
      row,
      label: `p${percent}`,
      value: bucket.edge,
      bound: bucket.isOverflow ? "> " : "≤ ",
    };
  });
}

export const PERCENTILES_COLUMN = { label: "Percentiles in it" };

/** @param {Count} row @param {ReturnType<typeof percentiles>} marks */
export const percentilesIn = (row, marks) =>
  marks.flatMap((mark) => (mark.row === row ? mark.label : [])).join(" ");

/** @param {string} of Such as `visualGen.resolution`. @param {Count[]} counts @returns {Figure} */
export function countsFigure(of, counts) {
  const [heading, noun] = wordsOf(of);
  const known = counts
    .filter(({ label }) => !isUnknown(label))
    .sort((a, b) => bucketOrder(a.label) - bucketOrder(b.label) || b.count - a.count);
  const unknown = counts.filter(({ label }) => isUnknown(label));
  const total = sum(known.map((row) => row.count));
  const unknowns = sum(unknown.map((row) => row.count));
  if (total === 0) {
    return noData(
      unknowns ? `Unknown for all ${counted(unknowns, noun)}.` : `No ${noun}s were counted.`,
    );
  }

  const rows = [...known, ...unknown].map((row) => ({
    row,
    name: row.name ?? valueName(row.label, of),
    share: isUnknown(row.label) ? null : row.count / total,
  }));
  const marks = percentiles(known);
  const measure = `${noun.charAt(0).toUpperCase()}${noun.slice(1)}s`;
  const bars = rows.map(({ row, name, share }) => ({
    name,
    href: row.href,
    cells: [{ count: row.count, share }],
    apart: share === null,
  }));
  /** @type {Column[]} */
  const columns = [
    { label: heading },
    { label: measure, kind: "count" },
    { label: `Share of known ${noun}s`, kind: "share" },
    ...(marks.length > 0 ? [PERCENTILES_COLUMN] : []),
  ];
  const caveat = unknowns
    ? `\nUnknown for ${count(unknowns)} of ${counted(total + unknowns, noun)}.`
    : "";
  return {
    body: [
      marks.length > 0 && stats(marks, { small: true }),
      barList(heading, [measure], bars, { badNews: of.endsWith("errors") }),
    ],
    note: `Shares of ${counted(total, noun)}.${caveat}`,
    table: {
      columns,
      rows: rows.map(({ row, name, share }) =>
        [name, row.count, share, percentilesIn(row, marks)].slice(0, columns.length),
      ),
      links: bars.map(({ href }) => href),
    },
  };
}

/** @param {string} of Such as `visualGen.resolution`. @returns {Loader} */
export const usage = (of) => async (source) => {
  const { rows } = await source.usage(of);
  return rows.length > 0 ? countsFigure(of, rows) : noCounts(source, of);
};

/** Why a group has no counts. @param {Source} source @param {string} of */
export function noCounts(source, of) {
  const scope = of.startsWith("llm.") ? LLM_SESSIONS : VISUAL_SESSIONS;
  return noRequests(source, scope, `count of “${wordsOf(of)[0]}”`);
}
