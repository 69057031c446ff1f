// Headline figures, each with what it is out of.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Table } from "../lib/types.js" */

/**
 * @typedef {object} Stat
 * @property {string} label
 * @property {number | null} value
 * @property {"share" | "duration" | "rate"} [kind] A count by default.
 * @property {string} [bound] Says that the value is a bound, as "≥" does.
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
export const statsTable = (figures) => ({
  columns: figures.map(({ label, kind }) => ({
    label,
    kind: !kind || kind === "rate" ? "count" : kind,
  })),
  rows: [figures.map(({ value }) => value)],
});

/** Counters stop at their largest value, so a sum that includes one is a floor. @param {{saturatedSessions: number}} totals */
export const floorMark = ({ saturatedSessions }) => (saturatedSessions > 0 ? "≥ " : "");
