// Sessions: every engine process, to search, sort and page through.

import { card } from "../components/card.js";
import { searchBox } from "../components/controls.js";
import { SORTS, sessionTable, sessionValues } from "../components/session-table.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { go } from "../lib/route.js";

/** @import { Loader, Session } from "../lib/types.js" */

const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 250;

let typing = 0;
addEventListener("hashchange", () => clearTimeout(typing));

/** @type {import("../views.js").View} */
export const sessions = {
  title: "Sessions",
  subtitle: "Each engine process that has reported.",
  ignoresFilters: (route) => Boolean(route.option("search")),
  cards(page) {
    const search = (/** @type {string} */ text) => {
      clearTimeout(typing);
      const href = page.route.withOptions({ search: text || null });
      // One step back undoes a whole search, not one letter of it.
      const refine = page.route.option("search") && text;
      typing = setTimeout(() => (refine ? location.replace(href) : go(href)), TYPING_PAUSE_MS);
    };
    const aside = searchBox("Search by id", search, page.route.option("search") ?? "");
    return card(page, "Latest snapshots", list, {
      wide: true,
      aside,
      subject: page.route.option("search") ?? undefined,
    });
  },
};

/** @type {Loader} */
async function list(source) {
  const { route } = source.page;
  const sort = Object.keys(SORTS).find((name) => name === route.option("sort")) ?? "lastSeen";
  const order = route.option("order") === "asc" ? "asc" : "desc";
  const search = route.option("search");
  if (search && !/^[\da-f-]{1,36}$/i.test(search)) {
    return { body: h("p", { class: "no-data" }, "An id has only the digits 0 to 9 and a to f.") };
  }
  // The API's cursors lead forward only, so the URL keeps those of the pages before.
  const cursors = route.params.getAll("view.cursor");
  const query = { limit: PAGE_SIZE, sort, order, search, cursor: cursors.at(-1) };
  // Whoever has an id wants that session, and may have forgotten the filters of another page.
  const asked = search ? source.get("sessions", query) : source.filtered("sessions", query);
  /** @type {{sessions: Session[], total: number, next: string | null} | null} */
  const answer = await asked.catch((error) => {
    if (error.status === 400 && cursors.length > 0) return null;
    throw error;
  });
  if (answer === null) {
    const restart = h("a", { href: route.withOptions({}) }, "Back to the first sessions");
    return {
      body: h("p", { class: "no-data" }, "This link's place in the list is lost.", restart),
    };
  }
  const { sessions, total, next } = answer;

  /** @param {string} text @param {string[]} cursor */
  const turn = (text, cursor) =>
    h("a", { class: "button", href: route.withOptions({ cursor }), "data-key": text }, text);
  const pager = h(
    "nav",
    { class: "row pager", "aria-label": "More sessions" },
    cursors.length > 0 && turn("Previous", cursors.slice(0, -1)),
    next !== null && turn("Next", [...cursors, next]),
  );
  if (sessions.length === 0) {
    const why = search ? `No session's id begins with ${search}, on any day.` : "No more sessions.";
    return { body: [h("p", { class: "no-data" }, why), pager] };
  }
  const context = sessions.some(({ disaggRole }) => disaggRole === "context")
    ? " The fleet's totals leave out a context server's requests."
    : "";
  const first = cursors.length * PAGE_SIZE + 1;
  return {
    body: [
      search &&
        h("p", { class: "muted lead" }, "A search by id ignores the filters and the period."),
      sessionTable(source.page, sessions, { sort, order }),
      pager,
    ],
    note: `${count(first)} to ${count(first + sessions.length - 1)} of ${counted(total, "session")}. Each row counts the session's whole life.${context}`,
    table: sessionValues(sessions),
  };
}
