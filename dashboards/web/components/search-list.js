// A search box over a long list. Its text is kept in the URL, without a step in the history.

import { h, refill } from "../lib/dom.js";
import { Route } from "../lib/route.js";
import { searchBox } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */

/** The items whose text has every word of a search. @template Item @param {Item[]} items @param {(item: Item) => string} textOf @param {string} search */
export function matching(items, textOf, search) {
  const words = search.toLowerCase().split(/\s+/);
  return items.filter((item) => {
    const text = textOf(item).toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/**
 * @template Item
 * @param {Route} route
 * @param {string} label
 * @param {Item[]} items
 * @param {(item: Item) => string} textOf
 * @param {(matches: Item[]) => Child} draw
 */
export function searchList(route, label, items, textOf, draw) {
  const results = h("div", { class: "results" });
  const show = (/** @type {string} */ text) => {
    const matches = matching(items, textOf, text);
    refill(
      results,
      matches.length ? draw(matches) : h("p", { class: "no-data" }, "Nothing matches."),
    );
  };
  const search = (/** @type {string} */ text) => {
    box.defaultValue = text;
    keepInLinks(route, text);
    show(text);
  };
  // The reader may have typed since this rendering began.
  const text = new Route(location.hash).option("search") ?? "";
  route.setOption("search", text);
  const box = searchBox(label, search, text);
  show(text);
  return h("div", { class: "column" }, box, results);
}

/** So that a tab, a period or a filter of this page keeps the search. @param {Route} route @param {string} text */
function keepInLinks(route, text) {
  route.setOption("search", text);
  // A link of the page may have been followed, and its rendering not be up yet.
  const current = new Route(location.hash);
  current.setOption("search", text);
  if (current.path === route.path) history.replaceState(history.state, "", current.href);
  for (const link of document.querySelectorAll('main a[href^="#/"]')) {
    const target = new Route(link.getAttribute("href") ?? "");
    if (target.path !== route.path) continue;
    target.setOption("search", text);
    link.setAttribute("href", target.href);
  }
}
