// Says above a page's figures that some of its sessions hold usage back.

import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { holdingBack } from "../lib/levels.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Scope } from "../lib/types.js" */

/** One line, if any session in view is below the full level. @param {Page} page @param {Scope} [scope] */
export const heldBackNotice = (page, scope) =>
  page.live(async (source) => {
    const query = source.overlap(scope ?? {});
    // The cards report a failure themselves.
    const totals = query && (await source.summary(query).catch(() => null));
    if (!totals || holdingBack(totals) === 0) return null;
    const levels = Object.entries(totals.heldBack).filter(([, sessions]) => sessions > 0);
    const links = levels.flatMap(([level, sessions], at) => [
      at > 0 && " and ",
      h("a", { href: page.route.to("sessions", { level }) }, `${count(sessions)} at ${level}`),
    ]);
    return h(
      "p",
      { class: "held-back muted" },
      `Usage is held back by ${count(holdingBack(totals))} of ${counted(totals.sessions, "session")}: `,
      links,
      ". Totals of usage are lower bounds, and those sessions round their numeric settings down.",
    );
  }, null);
