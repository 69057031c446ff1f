// Tables: of ready-made cells, and of a figure's exact values.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { scrollBox } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Column, Table, Value } from "../lib/types.js" */

/**
 * @typedef {object} Heading
 * @property {Child} label
 * @property {boolean} [numeric]
 * @property {string} [sorted] The value of `aria-sort`.
 */

/**
 * A table that scrolls sideways when it must. The first cell of a row heads it.
 * @param {string} name @param {Heading[]} headings @param {Child[][]} rows
 * @param {string} [style] Further classes.
 */
export function table(name, headings, rows, style = "") {
  const align = (/** @type {number} */ index) => (headings[index]?.numeric ? "numeric" : null);
  const head = headings.map(({ label, sorted }, index) =>
    h("th", { scope: "col", class: align(index), "aria-sort": sorted }, label),
  );
  const body = rows.map(([first, ...rest]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, first),
      rest.map((cell, index) => h("td", { class: align(index + 1) }, cell)),
    ),
  );
  const parts = [h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)];
  return scrollBox(name, h("table", { class: "grid-table" }, parts), style);
}

/** A cell with a second, quieter line. @param {Child} main @param {Child} detail */
export const twoLines = (main, detail) => [h("span", {}, main), h("small", {}, detail)];

const FORMATS = { count: format.count, share: format.percent, duration: format.duration };

/** @param {Column | undefined} column @param {Value} value */
function shown(column, value) {
  if (column?.kind && typeof value === "number") return FORMATS[column.kind](value);
  return value === null ? format.UNKNOWN : String(value);
}

/** @param {string} name @param {Table} data @param {string} [style] */
export const dataTable = (name, { columns, rows, links }, style) =>
  table(
    name,
    columns.map(({ label, kind }) => ({ label, numeric: kind !== undefined })),
    rows.map((row, rowIndex) =>
      row.map((value, index) => {
        const href = index === 0 && links?.[rowIndex];
        const text = shown(columns[index], value);
        return href ? h("a", { href }, text) : text;
      }),
    ),
    style,
  );
