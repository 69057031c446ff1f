// Decides what the reader sees at a route: a page of figures, or what stands in its way.

import { deadEnd, failure, notice } from "../components/notices.js";
import { heldBackNotice } from "../figures/held-back.js";
import { leftOutNotice } from "../figures/implausible.js";
import { access, loadAccess } from "../lib/access.js";
import { ApiError, token } from "../lib/api.js";
import { loadDictionary } from "../lib/dictionary.js";
import { h } from "../lib/dom.js";
import { Page } from "../lib/page.js";
import { periodFault } from "../lib/period.js";
import { Source } from "../lib/source.js";
import { VIEWS } from "../views.js";
import { session } from "../views/session.js";
import { limitsNotice } from "./limits.js";
import { signIn } from "./sign-in.js";
import { toolbar } from "./toolbar.js";
import { welcome } from "./welcome.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Route } from "../lib/route.js" */
/** @import { View } from "../views.js" */

/**
 * @typedef {object} Screen
 * @property {string} title
 * @property {Child} content
 * @property {Page} [page] Its parts may still be loading.
 * @property {ApiError} [error] Why there is no page.
 * @property {string} [redirect] The link to show in its place.
 */

/** @param {Route} route @param {AbortSignal} signal @returns {Promise<Screen>} */
export async function compose(route, signal) {
  try {
    await Promise.all([loadAccess(signal), loadDictionary(signal)]);
    const page = new Page(route, access.lastReportDay ?? "", signal);

    const [, id] = /^sessions\/(.+)$/.exec(route.path) ?? [];
    if (id) return await sessionScreen(page, id);

    const view = Object.hasOwn(VIEWS, route.path) ? VIEWS[route.path] : undefined;
    if (!view) return missing(route, "No such page", "The link may be mistyped.");
    if (!access.lastReportDay && !view.needsNoSessions) {
      return { title: "Welcome", content: [limitsNotice(), welcome()] };
    }

    const head = [...toolbar(page, view.title, view.subtitle), limitsNotice()];
    const fault = periodFault(route);
    if (fault) return { title: view.title, content: [...head, badDates(route, fault)] };

    const cards = h("div", { class: "cards" }, await view.cards(page, new Source(page)));
    const isSelection = !view.needsNoSessions && !view.ignoresFilters?.(route);
    const notices = isSelection ? [heldBackNotice(page, view.scope), nothingLeft(page, view)] : [];
    const content = [...head, leftOutNotice(page), ...notices, cards];
    return { title: view.title, content, page };
  } catch (error) {
    if (error instanceof ApiError) return obstacle(route, error);
    reportError(error);
    return { title: "Error", content: notice("Something went wrong", failure(error)) };
  }
}

/** Lists show only the start of an id, so a link may have no more. @param {Page} page @param {string} id @returns {Promise<Screen>} */
async function sessionScreen(page, id) {
  const { route } = page;
  const digits = id.replaceAll("-", "");
  if (!/^[\da-f]{1,32}$/i.test(digits)) {
    return missing(route, "No such session", "An id has 32 digits, from 0 to 9 and a to f.");
  }
  if (digits.length === 32) {
    return { title: `Session ${id.slice(0, 8)}`, content: await session(page, id), page };
  }
  const { sessions, total } = await new Source(page).get("sessions", { search: digits, limit: 1 });
  if (total === 0) return missing(route, "No such session", `No session's id begins with ${id}.`);
  const redirect =
    total === 1
      ? route.to(`sessions/${sessions[0].sessionId}`)
      : route.to("sessions", {}, { search: digits });
  return { title: "Sessions", content: null, redirect };
}

/** @param {Route} route @param {string} fault */
function badDates(route, fault) {
  const href = route.with({ period: null, from: null, to: null });
  return deadEnd(
    "This link cannot be used",
    fault,
    h("a", { class: "button", href }, "Clear the dates"),
  );
}

/** @param {Route} route @param {ApiError} error @returns {Screen} */
function obstacle(route, error) {
  if (error.needsToken) {
    const refused = token.get() !== null;
    token.forget();
    return { title: "Sign in", content: signIn(refused), error };
  }
  if (error.isLimited) return missing(route, "Not shown", `It is hidden: ${error.message}.`);
  if (route.path.startsWith("sessions/") && [400, 404].includes(error.status)) {
    return missing(route, "No such session", "It may have been deleted, or have aged out.");
  }
  const restart = error.status === 400 && h("a", { href: `#/${route.path}` }, "Clear the filters");
  const content = notice("Something went wrong", failure(error), restart && h("p", {}, restart));
  return { title: "Error", content, error };
}

/** @param {Route} route @param {string} title @param {string} why */
const missing = (route, title, why) => ({
  title,
  content: notice(
    title,
    h("p", {}, `${why} `, h("a", { href: route.to("") }, "Go to the overview")),
  ),
});

/** One message in place of a page of empty cards. @param {Page} page @param {View} view */
const nothingLeft = (page, { title, scope }) =>
  page.live(async (source) => {
    const { route, period } = page;
    const filtered = Object.keys(route.filters).length > 0;
    const clear =
      filtered && h("a", { class: "button", href: route.withoutFilters() }, "Clear the filters");
    try {
      if ((await source.summary(source.within(scope))).sessions > 0) return null;
    } catch (error) {
      if (error instanceof ApiError && (error.status === 400 || error.isLimited)) {
        return deadEnd("This link cannot be used", error.message, clear);
      }
      // The cards say so themselves.
      if (error instanceof ApiError) return null;
    }
    const allTime = route.with({ period: "all", from: null, to: null });
    return deadEnd(
      scope ? `No ${title} sessions` : "No sessions",
      filtered ? "None matches the filters in this period." : "None reported in this period.",
      clear,
      period.name !== "all" && h("a", { class: "button", href: allTime }, "Show all time"),
    );
  }, null);
