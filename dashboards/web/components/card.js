// A card: a titled figure that loads by itself, and offers its table, CSV and API call.

import { token } from "../lib/api.js";
import { downloadCsv } from "../lib/csv.js";
import { h } from "../lib/dom.js";
import { selectionOf } from "../lib/selection.js";
import { snippet } from "./controls.js";
import { openDialog } from "./dialog.js";
import { dataTable } from "./table.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Page } from "../lib/page.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { Figure, Loader } from "../lib/types.js" */

/**
 * @param {Page} page
 * @param {string} title
 * @param {Loader | Record<string, Loader>} content A figure, or several under their tabs' names.
 * @param {object} [options]
 * @param {boolean} [options.wide]
 * @param {Child} [options.aside]
 * @param {string} [options.subject] What it is about, where its title does not say.
 */
export function card(page, title, content, { wide, aside, subject } = {}) {
  const tabs = typeof content === "function" ? [] : Object.keys(content);
  const asked = page.route.option(slug(title));
  const tab = tabs.find((name) => slug(name) === asked) ?? tabs[0] ?? "";
  const load = typeof content === "function" ? content : /** @type {Loader} */ (content[tab]);

  const region = page.live(async (source) => {
    const figure = await load(source);
    const name = tab ? `${title}: ${tab}` : title;
    return [h("div", { class: "figure" }, figure.body), footer(name, subject, figure, source)];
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

/** A figure whose answer is known, and is none. @param {string} text @returns {Figure} */
export const none = (text) => ({ body: h("p", { class: "no-data" }, text) });

/** A figure with these sentences after its note. @param {Figure} figure @param {(string | false | null)[]} sentences @returns {Figure} */
export const withNote = (figure, ...sentences) => ({
  ...figure,
  note: [figure.note, ...sentences].filter(Boolean).join(" "),
});

/** @param {string} text */
const slug = (text) => text.toLowerCase().replace(/\W+/g, "-");

/** @param {string} name @param {string | undefined} subject @param {Figure} figure @param {Source} source */
function footer(name, subject, { note, table }, source) {
  const title = subject ? `${subject}: ${name}` : name;
  const selection = selectionOf(source);
  /** @param {string} text @param {() => unknown} onclick */
  const action = (text, onclick) =>
    h("button", { class: "quiet", "aria-label": `${text} of ${name}`, onclick }, text);
  const showTable = () =>
    table &&
    openDialog(title, h("p", {}, selection.words), dataTable(name, table), h("p", {}, note));
  const save = () => table && downloadCsv([selection.page, title, ...selection.terms], table);
  return h(
    "footer",
    {},
    h("p", { class: "note" }, note),
    h(
      "div",
      { class: "actions" },
      table && [action("Table", showTable), action("CSV", save)],
      action("API", () => openDialog(title, commands(source))),
    ),
  );
}

/** @param {Source} source */
const commands = ({ urls, derivations }) => [
  ...derivations.flatMap(({ caption, urls, jq }) => [
    h("p", {}, caption),
    snippet(`${curl(urls)} |\n  jq -s '${jq}'`),
  ]),
  ...urls.map((url) => snippet(curl([url]))),
];

/** The token itself is never shown. @param {string[]} urls */
function curl(urls) {
  const header = token.get() ? '-H "Authorization: Bearer $HUSHBEAT_READ_TOKEN" ' : "";
  const quoted = urls.map((url) => `'${url.replaceAll("%2C", ",").replaceAll("'", "%27")}'`);
  return `curl ${header}${quoted.join(" \\\n  ")}`;
}
