// Shows the page that the URL names, and keeps it fresh without moving the reader.

import { h, refill } from "./lib/dom.js";
import { Route } from "./lib/route.js";
import { compose } from "./shell/compose.js";
import { masthead } from "./shell/masthead.js";

/** @import { Screen } from "./shell/compose.js" */

const REFRESH_MS = 15_000;
// An empty collector is cheap to ask, and its reader is waiting for the first report.
const WELCOME_REFRESH_MS = 2_000;
// A new page that is ready this soon appears whole, with no flash of placeholders.
const PATIENCE_MS = 250;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const header = /** @type {HTMLElement} */ (document.querySelector(".masthead"));
const staleness = h("p", { class: "stale", role: "status" });
main.after(staleness);
main.querySelector(".not-started")?.remove();

/** @type {{path?: string, title?: string, answers?: string}} */
let shown = {};
/** How far down the reader was at each URL, for the back button. @type {Map<string, number>} */
const depths = new Map();
/** The rendering in progress. A finished one is never aborted: its dialogs still load. @type {AbortController | undefined} */
let rendering;
let timer = 0;

/** Abandons the rendering in progress, and starts another. */
function begin() {
  clearTimeout(timer);
  rendering?.abort();
  rendering = new AbortController();
  return { route: new Route(location.hash), signal: rendering.signal };
}

/** @param {Route} route @param {Screen} screen */
function show(route, { title, content }) {
  document.title = `${title} · hushbeat`;
  staleness.textContent = "";
  refill(header, masthead(route));
  refill(main, content);
  main.querySelector("input[data-autofocus]")?.closest("label")?.control?.focus();
  shown = { path: route.path, title };
}

async function navigate() {
  const { route, signal } = begin();
  main.ariaBusy = "true";
  document.querySelector("dialog")?.close();
  refill(header, masthead(route));
  const screen = await compose(route, signal);
  const settled = screen.page?.settled();

  // On the same page the old figures stay until all the new are in, so that nothing jumps.
  const moved = route.path !== shown.path;
  const patience = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  await (moved ? Promise.race([settled, patience]) : settled);
  if (signal.aborted) return;
  const depth = moved ? (history.state?.visited && depths.get(location.hash)) || 0 : undefined;
  if (moved && shown.path !== undefined) main.focus({ preventScroll: true });
  history.replaceState({ visited: true }, "");
  show(route, screen);
  if (moved) scrollTo({ top: depth });

  const answers = await settled;
  if (signal.aborted) return;
  if (depth) scrollTo({ top: depth });
  shown.answers = answers;
  main.ariaBusy = "false";
  finish(screen);
}

/** Draws the page again out of sight, and swaps it in if its figures changed. */
async function refresh() {
  if (document.hidden || readerIsBusy()) return later(WELCOME_REFRESH_MS);
  const { route, signal } = begin();
  const screen = await compose(route, signal);
  const answers = await screen.page?.settled();
  if (signal.aborted) return;

  const failures = [screen.error ?? [], screen.page?.failures ?? []].flat();
  if (failures.some(({ status }) => status === 0 || status === 429 || status >= 500)) {
    staleness.textContent = "The collector is not answering, so these figures may be out of date.";
  } else if (readerIsBusy() || (answers === shown.answers && screen.title === shown.title)) {
    staleness.textContent = "";
  } else {
    show(route, screen);
    shown.answers = answers;
  }
  finish(screen);
}

/** Replacing the page now would close a menu, or lose a selection or a dialog's way back. */
const readerIsBusy = () =>
  document.querySelector("dialog[open]") !== null ||
  (CSS.supports("selector(:open)") && document.querySelector("select:open") !== null) ||
  String(getSelection()) !== "";

/** @param {Screen} screen */
function finish({ title }) {
  rendering = undefined;
  if (title !== "Sign in") later(title === "Welcome" ? WELCOME_REFRESH_MS : REFRESH_MS);
}

/** @param {number} delayMs */
function later(delayMs) {
  timer = setTimeout(refresh, delayMs);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", ({ oldURL }) => {
  depths.set(new URL(oldURL).hash, scrollY);
  navigate();
});
addEventListener("hushbeat:reload", navigate);
navigate();
