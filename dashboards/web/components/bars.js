// A ranked list with a bar behind each name.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";

/**
 * @typedef {object} Bar
 * @property {string} name
 * @property {{count: number | null, share: number | null}[]} cells The first sets the length.
 * @property {number} [length] Sets it in place of the first count.
 * @property {string} [href]
 * @property {string} [id] Keeps the focus on it if a filter changes its name.
 * @property {boolean} [apart] Drawn in grey: what is unknown, or folded together.
 */

/**
 * @param {string} heading Of the names.
 * @param {string[]} measures Of the cells.
 * @param {Bar[]} bars
 * @param {{badNews?: boolean}} [options]
 */
export function barList(heading, measures, bars, { badNews = false } = {}) {
  const lengthOf = (/** @type {Bar} */ { length, cells }) => length ?? cells[0]?.count ?? 0;
  const longest = Math.max(...bars.map(lengthOf));
  const numeric = (/** @type {number} */ index) => (index ? "numeric second" : "numeric");
  const hasShares = measures.map((_, at) => bars.some(({ cells }) => cells[at]?.share != null));
  const row = (/** @type {Bar} */ item) => {
    const { name, cells, href, id, apart } = item;
    const length = format.ratio(lengthOf(item), longest) ?? 0;
    const bar = h(
      href ? "a" : "span",
      { class: "bar", href, title: name, "data-key": id, "--share": length },
      name,
    );
    return h(
      "tr",
      { class: apart && "apart" },
      h("th", { scope: "row" }, bar),
      cells.map(({ count, share }, index) =>
        h(
          "td",
          { class: numeric(index) },
          h("data", { value: count ?? "", title: format.count(count) }, format.compact(count)),
          hasShares[index] &&
            h("span", { class: "share" }, share === null ? "" : format.percent(share)),
        ),
      ),
    );
  };
  const head = measures.map((name, index) =>
    h("th", { scope: "col", class: numeric(index) }, name),
  );
  return h(
    "table",
    { class: badNews ? "bars bad-news" : "bars" },
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, heading), head)),
    h("tbody", {}, bars.map(row)),
  );
}

/**
 * Splits a list into what is shown and what is folded into one row. Both keep its order, and one
 * item is never folded alone.
 * @template T @param {T[]} items @param {number} most
 * @param {(item: T) => number} [importance] Picks those to show. By default they are the first.
 * @returns {[T[], T[]]}
 */
export function topAndRest(items, most, importance = () => 0) {
  if (items.length <= most + 1) return [items, []];
  const top = new Set(items.toSorted((a, b) => importance(b) - importance(a)).slice(0, most));
  return [items.filter((item) => top.has(item)), items.filter((item) => !top.has(item))];
}
