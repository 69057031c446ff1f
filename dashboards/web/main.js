// Shows the page that the URL names, and keeps it fresh without moving the reader.

import { now, token } from "./lib/api.js";
import { h, refill } from "./lib/dom.js";
import { Route } from "./lib/route.js";
import * as banner from "./shell/banner.js";
import { compose } from "./shell/compose.js";
import { masthead } from "./shell/masthead.js";
import { signIn } from "./shell/sign-in.js";

/** @import { Screen } from "./shell/compose.js" */

const REFRESH_MS = 15_000;
// An empty collector is cheap to ask, and its reader is waiting for the first report.
const WELCOME_REFRESH_MS = 2_000;
// A new page that is ready this soon appears whole, with no flash of placeholders.
const PATIENCE_MS = 250;
// A hung collector gives no error, so the reader is warned once an answer takes this long.
const WARN_AFTER_MS = 8_000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const header = /** @type {HTMLElement} */ (document.querySelector(".masthead"));
main.after(banner.element);
main.querySelector(".not-started")?.remove();

/** `currentAt` is when its figures were last known to be the latest. @type {{place?: string, title?: string, answers?: string, text?: string | null, currentAt?: number}} */
let shown = {};
/** How far down the reader was at each URL, for the back button. @type {Map<string, number>} */
const depths = new Map();
/** The rendering in progress. A finished one is never aborted: its dialogs still load. @type {AbortController | undefined} */
let rendering;
/** During a rendering it warns of a slow one, and after one it starts the next. */
let timer = 0;

/** Abandons the rendering in progress, and starts another. */
function begin() {
  clearTimeout(timer);
  timer = setTimeout(() => banner.notAnswering(shown.currentAt), WARN_AFTER_MS);
  rendering?.abort();
  rendering = new AbortController();
  return { route: new Route(location.hash), signal: rendering.signal };
}

/** A page, or one page of its list. A new place is read from the top. @param {Route} route */
const placeOf = (route) => `${route.path} ${route.params.getAll("view.cursor")}`;

/** @param {Route} route @param {Screen} screen @param {string} [answers] */
function show(route, { title, content, page }, answers) {
  document.title = `${title} · hushbeat`;
  banner.clear();
  refill(header, masthead(route));
  refill(main, content);
  main.querySelector("input[data-autofocus]")?.closest("label")?.control?.focus();
  shown = {
    place: placeOf(route),
    title,
    answers,
    text: main.textContent,
    currentAt: page && now(),
  };
}

async function navigate() {
  const { route, signal } = begin();
  main.ariaBusy = "true";
  document.querySelector("dialog")?.close();
  refill(header, masthead(route));
  const screen = await compose(route, signal);
  if (signal.aborted) return;
  if (screen.redirect) return location.replace(screen.redirect);
  const settled = screen.page?.settled();

  // On the same page the old figures stay until all the new are in, so that nothing jumps.
  const moved = placeOf(route) !== shown.place;
  const patience = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  await (moved ? Promise.race([settled, patience]) : settled);
  if (signal.aborted) return;
  const depth = moved ? (history.state?.visited && depths.get(location.hash)) || 0 : undefined;
  if (moved && shown.place !== undefined) main.focus({ preventScroll: true });
  history.replaceState({ visited: true }, "");
  show(route, screen);
  if (moved) scrollTo({ top: depth });

  const answers = await settled;
  if (signal.aborted) return;
  if (depth) scrollTo({ top: depth });
  shown = { ...shown, answers, text: main.textContent };
  banner.clear();
  main.ariaBusy = "false";
  finish(screen);
}

/** Draws the page again out of sight, and swaps it in if its figures changed. */
async function refresh() {
  if (document.hidden) return later(WELCOME_REFRESH_MS);
  const { route, signal } = begin();
  const screen = await compose(route, signal);
  const answers = await screen.page?.settled();
  if (signal.aborted) return;
  if (screen.redirect) return location.replace(screen.redirect);

  const failures = [screen.error ?? [], screen.page?.failures ?? []].flat();
  if (failures.some(({ status }) => status === 0 || status === 429 || status >= 500)) {
    banner.notAnswering(shown.currentAt);
  } else if (screen.title !== shown.title) {
    // What is on show is no longer true, or no longer allowed, whatever the reader is doing.
    document.querySelector("dialog")?.close();
    show(route, screen, answers);
  } else if (answers === shown.answers) {
    banner.clear();
    shown.currentAt &&= now();
  } else if (readerIsBusy()) {
    // Answers hold the time, so they differ even when no figure does.
    if (h("div", {}, screen.content).textContent === shown.text) banner.clear();
    else banner.newerWaiting(navigate);
  } else {
    show(route, screen, answers);
  }
  finish(screen);
}

/** It asks nothing of the collector, which may be hung. */
function signOut() {
  token.forget();
  const screen = { title: "Sign in", content: signIn(false) };
  show(begin().route, screen);
  main.ariaBusy = "false";
  finish(screen);
}

/** Replacing the page now would close a menu, or lose a selection or a dialog's way back. */
const readerIsBusy = () =>
  document.querySelector("dialog[open]") !== null ||
  (CSS.supports("selector(:open)") && document.querySelector("select:open") !== null) ||
  String(getSelection()) !== "";

/** @param {Screen} screen */
function finish({ title }) {
  clearTimeout(timer);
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
addEventListener("hushbeat:sign-out", signOut);
navigate();
