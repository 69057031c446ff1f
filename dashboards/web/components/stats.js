// Headline figures, each with what it is out of.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { holdingBack } from "../lib/levels.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Column, Measure, Table, Totals } from "../lib/types.js" */

/**
 * @typedef {object} Stat
 * @property {string} label
 * @property {number | null} value
 * @property {"share" | "duration" | "rate"} [kind] A count by default.
 * @property {string} [bound] Says that the value is a bound, as "≥" does.
 * @property {(number | null)[]} [fraction] The count and the total that a share or a rate is of.
 * @property {Child} [detail]
 * @property {string} [href]
 */

const FORMATS = { share: format.percent, duration: format.duration, rate: format.decimal };

/** @param {Stat[]} figures @param {{small?: boolean}} [options] */
export const stats = (figures, { small = false } = {}) =>
  h("dl", { class: small ? "stats small" : "stats" }, figures.map(stat));

/** @param {Stat} figure */
function stat({ label, value, kind, bound = "", detail, href }) {
  const text = value === null ? "No data" : bound + (kind ? FORMATS[kind] : format.compact)(value);
  const title = kind ? null : format.count(value);
  return h(
    "div",
    {},
    h("dt", {}, label),
    h(
      "dd",
      { class: value === null ? "value muted" : "value" },
      h("data", { value: value ?? "", title }, href ? h("a", { href }, text) : text),
    ),
    detail && h("dd", { class: "note" }, detail),
  );
}

/** The same figures as one row of a table. @param {Stat[]} figures @returns {Table} */
export function statsTable(figures) {
  /** @type {(figure: Stat) => [Column, number | null][]} */
  const cellsOf = ({ label, value, kind, bound, fraction = [] }) => [
    [
      {
        label: bound ? `${label} (at least)` : label,
        kind: !kind || kind === "rate" ? "count" : kind,
      },
      value,
    ],
    ...fraction.map(
      (n, at) =>
        /** @type {[Column, number | null]} */ ([
          { label: `${label}: ${at ? "out of" : "count"}`, kind: "count" },
          n,
        ]),
    ),
  ];
  const cells = figures.flatMap(cellsOf);
  return { columns: cells.map(([column]) => column), rows: [cells.map(([, value]) => value)] };
}

/** Sessions without a deployment id are a deployment each, and saying so adds nothing. @param {{sessions: number, deployments: number}} totals */
export const hasDeployments = ({ sessions, deployments }) => deployments !== sessions;

/** @param {Totals} totals @returns {Stat} */
export const sessionsStat = (totals) => ({
  label: "Sessions",
  value: totals.sessions,
  detail: hasDeployments(totals) && `in ${format.counted(totals.deployments, "deployment")}`,
});

/**
 * A sum is a floor if it includes a counter that is full, or a sender that cannot see all of it, or
 * holds some back.
 * @param {Totals} totals @param {Measure} [measure] Of LLM usage.
 */
export const floorMark = (totals, measure) =>
  holdingBack(totals) > 0 ? "≥ " : shareFloorMark(totals, measure);

/** A level holds back a share's part and its whole alike. @param {Totals} totals @param {Measure} [measure] */
export const shareFloorMark = ({ saturatedSessions, unobserved }, measure) =>
  saturatedSessions > 0 || (measure && unobserved[measure] > 0) ? "≥ " : "";

/** @type {Record<Measure, string>} */
const UNSEEN = {
  requests: "requests",
  errors: "errors",
  cancellations: "callers that left",
  tokens: "tokens",
  reusedTokens: "reused tokens",
};

/** Says which of these measures some senders cannot see. @param {Totals} totals @param {Measure[]} measures */
export const unobservedNote = ({ unobserved }, measures) =>
  measures
    .filter((measure) => unobserved[measure] > 0)
    .map((m) => `${format.counted(unobserved[m], "session")} cannot see all ${UNSEEN[m]}.`)
    .join(" ");
