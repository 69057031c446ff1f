// A search box over a long list. Its text is kept in the URL, without a step in the history.

import { h, refill } from "../lib/dom.js";
import { Route } from "../lib/route.js";
import { searchBox } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @template Item
 * @param {string} label
 * @param {Item[]} items
 * @param {(item: Item) => string} textOf
 * @param {(matches: Item[]) => Child} draw
 */
export function searchList(label, items, textOf, draw) {
  const results = h("div", { class: "results" });
  const show = (/** @type {string} */ text) => {
    const words = text.toLowerCase().split(/\s+/);
    const matches = items.filter((item) =>
      words.every((w) => textOf(item).toLowerCase().includes(w)),
    );
    refill(
      results,
      matches.length ? draw(matches) : h("p", { class: "no-data" }, "Nothing matches."),
    );
  };
  const search = (/** @type {string} */ text) => {
    const href = new Route(location.hash).withOptions({ search: text || null });
    history.replaceState(history.state, "", href);
    show(text);
  };
  const text = new Route(location.hash).option("search") ?? "";
  show(text);
  return h("div", { class: "column" }, searchBox(label, search, text), results);
}
