// Data: how far the other pages can be trusted, and every field that can be collected.

import { card, noData, none } from "../components/card.js";
import { stats, statsTable } from "../components/stats.js";
import { dataTable } from "../components/table.js";
import { breakdown, breakdowns } from "../figures/breakdown.js";
import { dictionaryTabs } from "../figures/dictionary.js";
import { implausibleSessions } from "../figures/implausible.js";
import { ApiError } from "../lib/api.js";
import { counted, ratio, sum } from "../lib/format.js";
import { REASONS } from "../lib/glossary.js";
import { nameOf } from "../lib/names.js";

/** @import { Stat } from "../components/stats.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { Json, Loader, Table } from "../lib/types.js" */

const KEY_DIMENSIONS = ["product", "version", "model", "gpuName", "cudaVersion", "runtimeKind"];

/** @type {import("../views.js").View} */
export const data = {
  title: "Data",
  subtitle: "What can be collected, and how much was refused, dropped or unknown.",
  needsNoSessions: true,
  cards: (page) => [
    card(page, "Totals", totals, { wide: true }),
    card(page, "Refused and dropped", rejections, { wide: true }),
    card(page, "Implausible sessions", implausibleSessions, { wide: true }),
    card(page, "What is unknown", unknowns),
    card(page, "What sessions sent", {
      ...breakdowns({ "Initial report": "initialReport", Schema: "schemaVersion" }),
      Status: breakdown("status"),
      Level: breakdown("level"),
    }),
    card(page, "Dictionary", dictionaryTabs, { wide: true }),
  ],
};

/** A refused report has no session, so only these filters apply. @param {Source} source @returns {Promise<{refused: number, dropped: number, damagedSessions: number, rows: Json[]}>} */
function quality(source) {
  const { from, to } = source.page.period;
  const { product, version } = source.page.route.filters;
  return source.get("quality", { from, to, product, version });
}

/** @param {unknown} error */
function unknownIfLimited(error) {
  if (!(error instanceof ApiError && error.isLimited)) throw error;
  return { refused: null, dropped: null, damagedSessions: null };
}

/** @type {Loader} */
async function totals(source) {
  const [faults, all] = await Promise.all([
    quality(source).catch(unknownIfLimited),
    source.summary(),
  ]);
  const { refused, dropped, damagedSessions } = faults;
  /** @type {(label: string, value: number) => Stat} */
  const ofSessions = (label, value) => ({
    label,
    value,
    detail: `of ${counted(all.sessions, "session")}`,
  });
  /** @type {Stat[]} */
  const figures = [
    { label: "Reports refused", value: refused, detail: "nothing of them is kept" },
    { label: "Values dropped", value: dropped, detail: "or replaced by “other”" },
    ofSessions("Without usage", all.sessions - all.sessionsWithUsage),
    ofSessions("Silent", all.silent),
    ofSessions("With a full counter", all.saturatedSessions),
    { label: "Damaged sessions", value: damagedSessions, detail: "left out of every figure" },
  ];
  return {
    body: stats(figures),
    note: "Of the filters, only product and version apply to what was refused or dropped.",
    table: statsTable(figures),
  };
}

/** @type {Loader} */
async function rejections(source) {
  const { rows } = await quality(source);
  if (rows.length === 0) return none("Nothing was refused or dropped in this period.");
  const names = ["outcome", "reason", "meaning", "field", "product", "version", "lastDay"];
  /** @type {Table} */
  const all = {
    columns: [...names.map((name) => ({ label: nameOf(name) })), { label: "Times", kind: "count" }],
    rows: rows.map((row) => [
      ...names.map((name) => (name === "meaning" ? (REASONS[row.reason] ?? null) : row[name])),
      row.count,
    ]),
  };
  const body = dataTable("Refused and dropped values", all, "tall reasons");
  return { body, note: "A field is named only if it is one of the schema's.", table: all };
}

/** @type {Loader} */
async function unknowns(source) {
  const lines = await Promise.all(
    KEY_DIMENSIONS.map(async (dimension) => {
      const { rows } = await source.breakdown(dimension);
      const having = (/** @type {unknown[]} */ values) =>
        sum(rows.filter(({ key }) => values.includes(key[0])).map((row) => row.sessions));
      const all = sum(rows.map((row) => row.sessions));
      return { dimension, all, unknown: having([null, "unknown"]), other: having(["other"]) };
    }),
  );
  const sessions = Math.max(...lines.map(({ all }) => all));
  if (sessions === 0) return noData("No sessions.");
  /** @type {Table} */
  const gaps = {
    columns: [
      { label: "Dimension" },
      { label: "Unknown", kind: "count" },
      { label: "Unlisted", kind: "count" },
      { label: "Together", kind: "share" },
    ],
    rows: lines.map((l) => [
      nameOf(l.dimension),
      l.unknown,
      l.other,
      ratio(l.unknown + l.other, l.all),
    ]),
  };
  return {
    body: dataTable("Unknown values", gaps),
    note: `Shares of ${counted(sessions, "session")}.\nAn unlisted value was sent, and is kept as “other”.`,
    table: gaps,
  };
}
