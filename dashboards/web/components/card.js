// A card: a titled figure that loads by itself, and offers its table, CSV and API call.

import { token } from "../lib/api.js";
import { downloadCsv } from "../lib/csv.js";
import { h } from "../lib/dom.js";
import { snippet } from "./controls.js";
import { openDialog } from "./dialog.js";
import { dataTable } from "./table.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Page } from "../lib/page.js" */
/** @import { Figure, Loader } from "../lib/types.js" */

/**
 * @param {Page} page
 * @param {string} title
 * @param {Loader | Record<string, Loader>} content A figure, or several under their tabs' names.
 * @param {{wide?: boolean, aside?: Child}} [options]
 */
export function card(page, title, content, { wide, aside } = {}) {
  const tabs = typeof content === "function" ? [] : Object.keys(content);
  const asked = page.route.option(slug(title));
  const tab = tabs.find((name) => slug(name) === asked) ?? tabs[0] ?? "";
  const load = typeof content === "function" ? content : /** @type {Loader} */ (content[tab]);

  const region = page.live(async (source) => {
    const figure = await load(source);
    const name = tab ? `${title}: ${tab}` : title;
    return [h("div", { class: "figure" }, figure.body), footer(name, figure, source.urls)];
  });
  const tabLinks = tabs.map((name) =>
    h(
      "a",
      {
        href: page.route.withOptions({ [slug(title)]: slug(name) }),
        "aria-current": name === tab && "true",
        "data-key": `${title}/${name}`,
      },
      name,
    ),
  );
  return panel(title, region, { wide, aside: tab ? h("div", { class: "tabs" }, tabLinks) : aside });
}

/**
 * A card's frame, around anything.
 * @param {string} title @param {Child} body @param {{wide?: boolean, aside?: Child}} [options]
 */
export const panel = (title, body, { wide = false, aside } = {}) =>
  h(
    "section",
    { class: wide ? "card wide" : "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), aside),
    body,
  );

/** A figure with nothing to draw. @param {string} why @returns {Figure} */
export const noData = (why) => ({
  body: h("p", { class: "no-data" }, h("strong", {}, "No data"), why),
});

/** @param {string} text */
const slug = (text) => text.toLowerCase().replace(/\W+/g, "-");

/** @param {string} name @param {Figure} figure @param {string[]} urls */
function footer(name, { note, table }, urls) {
  /** @param {string} text @param {() => unknown} onclick */
  const action = (text, onclick) =>
    h("button", { class: "quiet", "aria-label": `${text} of ${name}`, onclick }, text);
  const showTable = () => table && openDialog(name, dataTable(name, table), h("p", {}, note));
  return h(
    "footer",
    {},
    h("p", { class: "note" }, note),
    h(
      "div",
      { class: "actions" },
      table && [action("Table", showTable), action("CSV", () => downloadCsv(name, table))],
      action("API", () => openDialog(name, urls.map(curl).map(snippet))),
    ),
  );
}

/** The token itself is never shown. @param {string} url */
function curl(url) {
  const header = token.get() ? '-H "Authorization: Bearer $HUSHBEAT_READ_TOKEN" ' : "";
  return `curl ${header}'${url.replaceAll("%2C", ",").replaceAll("'", "%27")}'`;
}
