// Why a figure of usage is empty. "None happened" and "nobody could tell us" are different answers.

import { noData, none } from "../components/card.js";
import { counted } from "../lib/format.js";
import { holdingBack } from "../lib/levels.js";
import { RELAYED, onlyRelays, ownRequests } from "./requests.js";

/** @import { Source } from "../lib/source.js" */
/** @import { Figure, Scope, Totals } from "../lib/types.js" */

/** @param {Totals} totals */
function noUsage(totals) {
  if (totals.sessions === 0) return noData("No sessions.");
  const why = holdingBack(totals) === totals.sessions ? "held back" : "not reported";
  return noData(`Usage is ${why} by the ${counted(totals.sessions, "session")} in view.`);
}

/** @param {string} what @param {Totals} totals */
const noneShared = (what, totals) =>
  noData(
    `No ${what} was reported, but usage is held back by ${counted(holdingBack(totals), "session")}.`,
  );

/** @param {Source} source @param {Scope} [scope] @param {string} [what] That is missing even if there were requests. @returns {Promise<Figure>} */
export async function noRequests(source, scope, what = "such figure") {
  /** @type {Totals} */
  const totals = await ownRequests(source.unlisted, "summary", {}, scope);
  if (totals.requests === null) return noUsage(totals);
  if (await onlyRelays(source, totals, source.within(scope))) return noData(RELAYED);
  if (holdingBack(totals) > 0) return noneShared(totals.requests ? what : "request", totals);
  if (totals.requests === 0) return none("No request was served in this period.");
  return noData(`The ${counted(totals.requests, "request")} in view came with no ${what}.`);
}

/** @param {Source} source @returns {Promise<Figure>} */
export async function noErrors(source) {
  const totals = await source.unlisted.summary();
  if (totals.sessionsWithUsage === 0) return noUsage(totals);
  const seeing = totals.sessionsWithUsage - totals.unobserved.errors;
  if (totals.errors === null || seeing <= 0)
    return noData("These senders cannot see their errors.");
  if (holdingBack(totals) > 0) return noneShared("error", totals);
  const unseen = totals.sessions - seeing;
  const caveat = unseen ? ` Unknown for ${counted(unseen, "other")}.` : "";
  return none(`No errors in ${counted(seeing, "session")}.${caveat}`);
}
