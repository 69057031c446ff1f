// Which requests a figure may claim. The API adds up a process's two runtimes, and counts a
// disaggregated request only at its generation server.

import { access } from "../lib/access.js";
import { sum } from "../lib/format.js";
import { FOLDED, LLM_SESSIONS, VISUAL_SESSIONS, filterValue } from "../lib/names.js";
import { without } from "../lib/source.js";

/** @import { Query } from "../lib/api.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { Key, Scope, Totals } from "../lib/types.js" */

/** @typedef {Totals & {key?: Key[], day?: string}} Row */

/** The roles that pass requests on to a generation server, and so count none. */
const RELAYS = { disaggRole: ["context", "coordinator", "server_coordinator"] };

export const RELAYED =
  "Context servers and coordinators show no requests: those count at their generation servers.";

/**
 * The answer of `summary`, `breakdown` or `series` within a scope. If the scope is one runtime's, a
 * process that has both does not bring the other's requests along.
 * @param {Source} source @param {string} path @param {Query} query @param {Scope} [scope]
 */
export async function ownRequests(source, path, query, scope = {}) {
  const scoped = { ...query, ...source.within(scope) };
  const isVisual = scope.runtimeKind === VISUAL_SESSIONS.runtimeKind;
  if (!isVisual && scope.runtimeKind !== LLM_SESSIONS.runtimeKind)
    return source.filtered(path, scoped);

  const calls = source.unlisted;
  const [answer, mixed] = await Promise.all([
    calls.filtered(path, scoped),
    source.unlisted.summary({ ...scoped, by: null, runtimeKind: "mixed" }),
  ]);
  if (mixed.sessions === 0) return source.filtered(path, scoped);

  const daily = path === "series" ? "true" : null;
  const { rows: visual } = await calls.usage("visualGen.requestsByModality", { ...scoped, daily });
  const byPlace = Map.groupBy(visual, placeOf);
  const own = (/** @type {Row} */ row) => {
    const images = sum((byPlace.get(placeOf(row)) ?? []).map((use) => use.count));
    return { ...row, requests: isVisual ? row.requests && images : llmRequests(row, images) };
  };
  source.derivations.push(derivation(calls.urls, isVisual));
  return mapRows(answer, own);
}

/** What joins the rows of two answers that are grouped alike. @param {{key?: Key[], day?: string}} row */
export const placeOf = ({ key = [], day }) => `${day} ${filterValue(key)}`;

/** A summary is its own one row. @param {any} answer @param {(row: Row) => Row} change */
export const mapRows = (answer, change) =>
  answer.rows ? { ...answer, rows: answer.rows.map(change) } : change(answer);

/** Those that are not among the `visual` ones. Unknown if no sender reports LLM usage. @param {Totals} totals @param {number} visual */
function llmRequests({ requests, promptTokens, unobserved }, visual) {
  const isReported = promptTokens !== null || unobserved.tokens > 0;
  const isUnseen = requests === visual && unobserved.requests > 0;
  return requests === null || !isReported || isUnseen ? null : requests - visual;
}

const LLM_REQUESTS_JQ = `if (.promptTokens == null and .unobserved.tokens == 0)
        or (.requests == $n and .unobserved.requests > 0) then null else .requests - $n end`;

/** What `ownRequests` does, for the reader's shell. @param {string[]} urls @param {boolean} isVisual */
const derivation = (urls, isVisual) => ({
  caption: `The API adds up the requests of a process's two runtimes. This keeps the ${isVisual ? "VisualGen" : "LLM"} runtime's, as the card does.`,
  urls,
  jq: `.[1].rows as $visual | def own: . as $row
    | ([$visual[] | select(.key == ($row.key // []) and .day == $row.day).count] | add // 0) as $n
    | .requests = if .requests == null then null else ${isVisual ? "$n" : LLM_REQUESTS_JQ} end;
    .[0] | if .rows then .rows |= map(own) else own end`,
});

/**
 * Whether totals show no requests only because all their sessions pass them on.
 * @param {Source} source @param {Totals} totals @param {Query} [query] That gave them.
 */
export async function onlyRelays(source, totals, query) {
  const relays = totals.requests === 0 && totals.sessions > 0 && source.overlap(RELAYS);
  if (!relays) return false;
  return (await source.unlisted.summary({ ...query, ...relays })).sessions === totals.sessions;
}

/**
 * Makes the requests of a breakdown's rows unknown where `onlyRelays` holds: they are not idle.
 * @template {Totals & {key: Key[]}} R
 * @param {Source} source @param {R[]} rows @param {string} by @param {Query} query That gave them.
 * @returns {Promise<(R & {isRelayed?: boolean})[]>}
 */
export async function markRelays(source, rows, by, query) {
  const relays = rows.some((row) => row.requests === 0) && source.overlap(RELAYS);
  if (!relays) return rows;
  const theirs = (await source.unlisted.breakdown(by, { ...query, ...relays })).rows;
  const sessions = new Map(theirs.map((row) => [filterValue(row.key), row.sessions]));
  return rows.map((row) =>
    sessions.get(filterValue(row.key)) === row.sessions
      ? { ...row, requests: null, isRelayed: true }
      : row,
  );
}

/**
 * For each value of a dimension that context servers have, the requests of their deployments. It is
 * null where none of those has a generation server that reports usage, or the token sees no deployment.
 * @param {Source} source @param {string} dimension @param {Scope} scope
 */
export async function viaContextServers(source, dimension, scope) {
  /** @type {Map<string, number | null>} */
  const requests = new Map();
  const query = source.overlap({ ...scope, disaggRole: ["context"] });
  const calls = source.unlisted;
  const by = access.aggregatesOnly ? dimension : `${dimension},deployment`;
  const contexts = query && (await calls.breakdown(by, query));
  if (!contexts?.rows.length || access.aggregatesOnly) {
    for (const { key } of contexts?.rows ?? []) requests.set(filterValue(key[0]), null);
    return { requests, isFloor: false };
  }

  // The generation servers need not match the reader's filters: they may have another value.
  const unfiltered = without(Object.keys(source.page.route.filters));
  const served = await calls.breakdown("deployment", { ...unfiltered, disaggRole: "generation" });
  source.urls.push(...calls.urls);
  const byDeployment = new Map(served.rows.map((row) => [row.key[0], row.requests]));
  byDeployment.delete(null);
  const isFolded = byDeployment.delete(FOLDED);
  for (const [value, own] of Map.groupBy(contexts.rows, ({ key }) => filterValue(key[0]))) {
    const known = own.flatMap(({ key }) => byDeployment.get(key[1] ?? null) ?? []);
    requests.set(value, known.length > 0 ? sum(known) : null);
  }
  return { requests, isFloor: isFolded || contexts.truncated || served.truncated };
}
