// A latency histogram with its percentiles: of the fleet, from merged bins, or of one session.

import { noData } from "../components/card.js";
import { chart } from "../components/chart.js";
import { stats } from "../components/stats.js";
import { count, counted, duration, sum } from "../lib/format.js";
import { LLM_PHASES, LLM_SESSIONS, VISUAL_PHASES, VISUAL_SESSIONS } from "../lib/names.js";
import { noRequests } from "./empty.js";

/** @import { Stat } from "../components/stats.js" */
/** @import { Bin, Figure, Floors, Loader, Table } from "../lib/types.js" */

// Bins are too fine and too uneven to draw, so they are gathered into six columns a decade.
const SECONDS = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100, 1e3, 1e4, 1e5, 1e6];
const EDGES = SECONDS.flatMap((decade) =>
  [1, 1.5, 2.2, 3.2, 4.6, 6.8].map((step) => step * decade),
);
const UPPER_BOUNDS =
  "Samples from an engine's own buckets count at their upper edges, so these are upper bounds.";
const ROUNDING = 1 - 1e-9;
const BINS = "latency bins for this phase";

/** @param {Bin[]} bins */
function columns(bins) {
  const columnOf = (/** @type {number} */ le) => EDGES.findIndex((edge) => edge >= le * ROUNDING);
  const bounded = bins.flatMap(({ le, count }) => (le === null ? [] : { at: columnOf(le), count }));
  const places = bounded.map(({ at }) => at);
  // Starts on a round edge, from which the ticks count.
  const first = Math.floor(Math.min(...places, EDGES.length) / 3) * 3;
  const drawn = EDGES.slice(first, Math.max(...places) + 2).map((edge, index) => ({
    tick: duration(edge),
    title: `${duration(EDGES[first + index - 1] ?? 0)} to ${duration(edge)}`,
    count: sum(bounded.filter(({ at }) => at === first + index).map(({ count }) => count)),
  }));
  const overflow = bins.filter(({ le }) => le === null);
  return [
    ...drawn,
    ...overflow.map(({ count }) => ({ tick: "more", title: "Off the scale", count })),
  ];
}

/**
 * @param {{count: number, p50: number, p95: number, p99?: number, atLeast?: Floors | null}} summary
 * @param {Bin[]} bins Empty when only the percentiles were sent.
 * @param {string} note
 * @returns {Figure}
 */
export function latencyFigure(summary, bins, note) {
  const overflow = bins.find(({ le }) => le === null)?.count ?? 0;
  /** @type {Stat[]} */
  const figures = /** @type {const} */ (["p50", "p95", "p99"]).flatMap((label) => {
    const value = summary[label];
    const rank = Math.ceil((Number(label.slice(1)) * summary.count) / 100);
    const offScale = rank > summary.count - overflow || `${label}Overflow` in summary;
    const floor = summary.atLeast?.[label];
    if (value == null) return [];
    if (offScale) return { label, value: floor ?? value, kind: "duration", bound: "> " };
    const detail = floor ? `over ${duration(floor)}` : null;
    return { label, value, kind: "duration", bound: summary.atLeast ? "≤ " : "", detail };
  });
  if (summary.atLeast) note += ` ${UPPER_BOUNDS}`;
  const headline = stats([...figures, { label: "Samples", value: summary.count }], { small: true });
  const table = latencyTable(figures, summary, bins);
  if (bins.length === 0) return { body: headline, note, table };

  const points = columns(bins);
  const histogram = chart({
    description: `Histogram of ${counted(summary.count, "sample")}; the median is ${duration(summary.p50)}`,
    shape: "bars",
    points,
    series: [{ name: "Samples", colour: "--series-1", values: points.map(({ count }) => count) }],
    height: 160,
  });
  return {
    body: [headline, ...histogram],
    note,
    table,
  };
}

/** The card's percentiles and count, and then its bins. @param {Stat[]} percentiles @param {{count: number, atLeast?: Record<string, number | null> | null}} summary @param {Bin[]} bins @returns {Table} */
const latencyTable = (percentiles, { count: samples, atLeast }, bins) => ({
  columns: [
    { label: "Figure" },
    { label: "Bound" },
    { label: "Duration", kind: "duration" },
    { label: "Samples", kind: "count" },
    { label: "Known to be over", kind: "duration" },
  ],
  rows: [
    ...percentiles.map(({ label, bound = "", value }) => [
      label,
      bound.trim(),
      value,
      null,
      atLeast?.[label] ?? null,
    ]),
    ["All samples", "", null, samples, null],
    ...bins.map(({ le, count }) =>
      le === null ? ["Off the scale", "", null, count, null] : ["Bin", "≤", le, count, null],
    ),
  ],
});

/** @param {string} phase @returns {Loader} */
export const latency = (phase) => async (source) => {
  const { rows, sessionsWithBins, sessionsWithoutBins } = await source.latency(phase);
  const [all] = rows;
  if (all) {
    const note = `Merged bins of ${counted(sessionsWithBins, "session")}; ${count(sessionsWithoutBins)} sent none.`;
    return latencyFigure(all, all.bins, note);
  }
  if (Object.hasOwn(LLM_PHASES, phase)) return noRequests(source, LLM_SESSIONS, BINS);
  if (Object.hasOwn(VISUAL_PHASES, phase)) return noRequests(source, VISUAL_SESSIONS, BINS);
  return noData("No session that began in this period reported it.");
};

/** One tab for each phase. @param {Record<string, string>} phases Their names, by the API's. */
export const latencies = (phases) =>
  Object.fromEntries(Object.entries(phases).map(([phase, name]) => [name, latency(phase)]));
