// What stands in for figures: a failure, or the reason that there are none.

import { h } from "../lib/dom.js";

/** @import { Child } from "../lib/dom.js" */

/** Asks for the current page again. */
export const reload = () => dispatchEvent(new Event("hushbeat:reload"));

/** Stands in for a page's cards, which the style sheet then hides. @param {string} heading @param {string} text @param {Child[]} ways Out of it. */
export const deadEnd = (heading, text, ...ways) =>
  h(
    "section",
    { class: "card nothing-left" },
    h("h2", {}, heading),
    h("p", { class: "muted" }, text),
    h("div", { class: "row" }, ...ways),
  );

/** @param {unknown} error */
export const failure = (error) =>
  h(
    "div",
    { class: "failure" },
    h("strong", { class: "bad" }, "This could not be loaded"),
    h("p", {}, error instanceof Error ? error.message : ""),
    h("button", { onclick: reload }, "Try again"),
  );

/** A message that takes the place of a whole page. @param {string} title @param {Child[]} children */
export const notice = (title, ...children) =>
  h("section", { class: "card notice" }, h("h1", {}, title), ...children);
