// Sessions whose usage cannot be true for their duration, which the figures leave out.

import { sessionTable, sessionValues } from "../components/session-table.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Loader, Session } from "../lib/types.js" */

const SHOWN = 10;

/** One line above a page's figures, if they leave any session out. @param {Page} page */
export const leftOutNotice = (page) =>
  page.live(async (source) => {
    if ("plausible" in page.route.filters) return null;
    // The cards report a failure themselves.
    const { sessions } = await source
      .summary({ plausible: "false" })
      .catch(() => ({ sessions: 0 }));
    const text = `The figures leave out ${counted(sessions, "session")} whose usage cannot be true. `;
    const link = h("a", { href: page.route.to("data") }, "See which");
    return sessions > 0 && h("p", { class: "left-out" }, text, link);
  }, null);

/** @type {Loader} */
export async function implausibleSessions(source) {
  const query = { plausible: "false", sort: "requests", limit: SHOWN };
  /** @type {{sessions: Session[], total: number}} */
  const { sessions, total } = await source.filtered("sessions", query);
  const rule =
    "They report more than any engine could serve in their time, or a request that outlasted them.";
  if (total === 0)
    return { body: h("p", { class: "muted" }, "There are none in this period."), note: rule };
  const href = source.page.route.to("sessions", { plausible: "false" });
  return {
    body: [
      sessionTable(source.page, sessions),
      total > SHOWN && h("p", {}, h("a", { href }, `List all ${count(total)}`)),
    ],
    note: `${rule} The figures and verdicts leave them out.`,
    table: sessionValues(sessions),
  };
}
