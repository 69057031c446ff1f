// One measure of two releases, side by side on each model and GPU.

import { noData } from "../components/card.js";
import { table, twoLines } from "../components/table.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { valueName } from "../lib/names.js";
import { MEASURES, comparison, subjectName, verdictName } from "../lib/verdicts.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Column, Loader } from "../lib/types.js" */
/** @import { Comparison, Measure, Row } from "../lib/verdicts.js" */

const SHOWN = 8;

const NOTES = {
  failedStarts: "Out of the starts that came to an end. One that a signal stopped is left out.",
  failedExits: "Exceptions, worker failures and timeouts, out of the sessions that served.",
  silent: "Sessions that stopped reporting without an exit. How they ended is unknown.",
  errors: "Errors out of requests, as the mean of the deployments' own shares.",
  latency: "p50 · p95, as the geometric mean of the deployments' own. ≤ marks an engine's bucket.",
};

/** What most deserves the reader's attention comes first. */
const ORDER = ["worse", "inconclusive", "better", "coarse_buckets", "same"];

/** @param {Row} row */
function urgency({ verdict, reason }) {
  const position = ORDER.indexOf(reason ?? verdict);
  return position < 0 ? ORDER.length : position;
}

const TONES = { worse: "bad", better: "good", same: "", unknown: "faint" };

/** @param {Row} row */
export function badge(row) {
  const tone = row.reason === "inconclusive" ? "warn" : TONES[row.verdict];
  return h("span", { class: `badge ${tone}` }, verdictName(row));
}

/** Values are shares or seconds. @param {Comparison} answer @param {Column["kind"]} [kind] @returns {Column[]} */
export const sideColumns = ({ baseline, candidate }, kind) =>
  [baseline, candidate].flatMap((version) => [
    { label: `${version}`, kind },
    { label: `${version} at least`, kind },
    { label: `${version} deployments`, kind: "count" },
  ]);

/** @param {Row} row */
export const sideValues = ({ baseline, candidate }) =>
  [baseline, candidate].flatMap(({ value, atLeast, deployments }) => [value, atLeast, deployments]);

/** @param {Row} row @param {"baseline" | "candidate"} side */
function shown(row, side) {
  const { value, atLeast } = row[side];
  if (row.measure !== "latency") return format.percent(value);
  return `${atLeast === null ? "" : "≤ "}${format.duration(value)}`;
}

/** Of an engine's buckets, only the least change that they allow is known. @param {Row} row */
function change({ baseline, candidate }) {
  const least = format.ratio(candidate.atLeast ?? candidate.value, baseline.value);
  const most = format.ratio(candidate.value, baseline.atLeast ?? baseline.value);
  if (least === null || most === null) return format.UNKNOWN;
  if (least === most) return format.signed(least - 1);
  const proven = least > 1 ? least : most < 1 ? most : null;
  return proven === null ? "unclear" : `at least ${format.signed(proven - 1)}`;
}

/** @param {Page} page @param {Row} lead The most urgent of `rows`. @param {Row[]} rows One for each percentile. */
function line(page, lead, rows) {
  const { model, gpuName } = lead;
  const each = (/** @type {(row: Row) => string} */ text) => rows.map(text).join(" · ");
  const size = (/** @type {"baseline" | "candidate"} */ side) =>
    format.counted(Math.max(...rows.map((row) => row[side].deployments)), "deployment");
  return [
    twoLines(
      h("a", { href: page.filterLink({ model }) }, model ?? "Unknown model"),
      h("a", { href: page.filterLink({ gpuName }) }, valueName(gpuName, "gpuName")),
    ),
    twoLines(badge(lead), each(change)),
    twoLines(
      each((row) => shown(row, "baseline")),
      size("baseline"),
    ),
    twoLines(
      each((row) => shown(row, "candidate")),
      size("candidate"),
    ),
  ];
}

/** Every pair under one measure, the worst first. @param {Measure} measure @param {string | null} [phase] @returns {Loader} */
export const sideBySide =
  (measure, phase = null) =>
  async (source) => {
    const answer = await comparison(source);
    const all = answer.pairs.filter((row) => row.measure === measure && row.phase === phase);
    if (all.length === 0) return noData("Neither version reported this.");

    const cells = [...Map.groupBy(all, (row) => JSON.stringify([row.model, row.gpuName])).values()]
      .map((rows) => ({ rows, lead: rows.reduce((a, b) => (urgency(b) < urgency(a) ? b : a)) }))
      .sort(
        (a, b) =>
          urgency(a.lead) - urgency(b.lead) ||
          b.lead.candidate.deployments - a.lead.candidate.deployments,
      );
    const first = cells.filter(({ lead }, at) => at < SHOWN || lead.verdict === "worse");
    const rest = cells.length - first.length;
    return {
      body: table(
        MEASURES[measure].name,
        [
          { label: "Model and GPU" },
          { label: "Verdict" },
          ...[answer.baseline, answer.candidate].map((label) => ({ label, numeric: true })),
        ],
        first.map(({ lead, rows }) => line(source.page, lead, rows)),
        "pairs",
      ),
      note: `${NOTES[measure]}${rest ? `\nThe table has ${format.counted(rest, "more pair")}.` : ""}`,
      table: {
        columns: [
          ...["Model", "GPU", "Measure", "Verdict"].map((label) => ({ label })),
          ...sideColumns(answer, phase ? "duration" : "share"),
        ],
        rows: cells
          .flatMap(({ rows }) => rows)
          .map((row) => [
            valueName(row.model),
            valueName(row.gpuName, "gpuName"),
            subjectName(row),
            verdictName(row),
            ...sideValues(row),
          ]),
      },
    };
  };
