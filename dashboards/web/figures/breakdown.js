// Sessions and their requests by the values of one dimension, with the unknown kept apart.

import { barList, topAndRest } from "../components/bars.js";
import { noData } from "../components/card.js";
import { count, counted, ratio, sum } from "../lib/format.js";
import { groupedBy, withValues } from "../lib/groups.js";
import {
  LLM_SESSIONS,
  VISUAL_SESSIONS,
  bucketOrder,
  filterValue,
  nameOf,
  valueName,
} from "../lib/names.js";

/** @import { Bar } from "../components/bars.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { BreakdownRow, Key, Loader, Scope, Totals } from "../lib/types.js" */

/** @typedef {Pick<BreakdownRow, "sessions" | "requests">} Weights */

const SHOWN = 6;

/** Requests are unknown, not zero, when no row reports any. @param {Weights[]} rows @returns {Weights} */
export const together = (rows) => ({
  sessions: sum(rows.map((row) => row.sessions)),
  requests: rows.some((row) => row.requests !== null) ? sum(rows.map((row) => row.requests)) : null,
});

/**
 * The requests that are not among the `visual` ones. Unknown if no sender reports LLM usage.
 * @param {Totals} totals @param {number} visual
 */
export const llmRequests = ({ requests, promptTokens, unobserved }, visual) => {
  const isReported = promptTokens !== null || unobserved.tokens > 0;
  const isUnseen = requests === visual && unobserved.requests > 0;
  return requests === null || !isReported || isUnseen ? null : requests - visual;
};

/**
 * On one runtime's page, a process that has both must not bring the other's requests along.
 * @param {Source} source @param {string} dimension @param {Scope} [scope]
 * @returns {Promise<(row: BreakdownRow) => number | null>}
 */
async function runtimeRequests(source, dimension, scope) {
  const isRuntime = scope === LLM_SESSIONS || scope === VISUAL_SESSIONS;
  if (!isRuntime || (await source.summary({ runtimeKind: "mixed" })).sessions === 0) {
    return (row) => row.requests;
  }
  const query = { by: groupedBy(dimension), ...source.within(scope) };
  const { rows } = await source.usage("visualGen.requestsByModality", query);
  const byValue = Map.groupBy(rows, ({ key }) => filterValue(key));
  return (row) => {
    const visual = sum((byValue.get(filterValue(row.key)) ?? []).map((use) => use.count));
    return scope === VISUAL_SESSIONS ? row.requests && visual : llmRequests(row, visual);
  };
}

/**
 * A dimension's known values, and its unknown. When the API cuts the list short, `cut` weighs what
 * it left out, so that the parts still add up.
 * @param {Source} source @param {string} dimension @param {Scope} [scope]
 */
export async function valuesOf(source, dimension, scope) {
  const query = source.within(scope);
  const [{ rows, truncated }, ownRequests] = await Promise.all([
    source.breakdown(groupedBy(dimension), query),
    runtimeRequests(source, dimension, scope),
  ]);
  const listed = together(rows);
  const all = truncated ? await source.summary(query) : listed;
  const cut = {
    sessions: all.sessions - listed.sessions,
    requests: all.requests && all.requests - (listed.requests ?? 0),
  };
  const own = withValues(dimension, rows).map((row) => ({ ...row, requests: ownRequests(row) }));
  return {
    known: own.filter((row) => row.value !== null),
    unknown: own.find((row) => row.value === null),
    cut: truncated ? [cut] : [],
  };
}

/**
 * @param {string} dimension
 * @param {object} [options]
 * @param {Scope} [options.scope]
 * @param {boolean} [options.buckets] The values are buckets: list them all, smallest first.
 * @param {boolean} [options.sessionsOnly]
 * @param {string} [options.absent] What having no value means, when it is not "unknown".
 * @param {string} [options.noun] What the sessions in scope are called.
 * @returns {Loader}
 */
export const breakdown = (dimension, options = {}) =>
  async function load(source) {
    const { scope, buckets, sessionsOnly, absent, noun = "session" } = options;
    const { known, unknown, cut } = await valuesOf(source, dimension, scope);
    if (absent && unknown) known.push(unknown);
    const apart = absent ? undefined : unknown;
    if (known.length === 0) {
      return noData(apart ? `Unknown for all ${counted(apart.sessions, noun)}.` : `No ${noun}s.`);
    }
    const order = (/** @type {BreakdownRow} */ row) =>
      buckets ? bucketOrder(filterValue(row.key[0])) : -row.sessions;
    known.sort((a, b) => order(a) - order(b));

    const whole = together([...known, ...cut]);
    const measures = sessionsOnly ? ["Sessions"] : ["Sessions", "Requests"];
    const cells = (/** @type {Weights} */ row) =>
      [
        { count: row.sessions, share: row === apart ? null : ratio(row.sessions, whole.sessions) },
        { count: row.requests, share: row === apart ? null : ratio(row.requests, whole.requests) },
      ].slice(0, measures.length);
    const name = (/** @type {Key | undefined} */ key) =>
      (key === null && absent) || valueName(key, dimension);
    /** @type {(row: (typeof known)[number]) => Bar} */
    const bar = (row) => ({
      name: name(row.value),
      href: source.page.filterLink(row.filters),
      id: filterValue(row.key),
      cells: cells(row),
      apart: row === apart,
    });
    /** @type {(name: string, rows: Weights[]) => Bar[]} */
    const folded = (name, rows) =>
      rows.length ? [{ name, cells: cells(together(rows)), apart: true }] : [];

    const [top, rest] = topAndRest(known, buckets ? Infinity : SHOWN);
    const last = apart ? [bar(apart)] : [];
    const more = `${count(rest.length)}${cut.length ? "+" : ""} more`;
    const every = [...known.map(bar), ...folded("All the rest", cut), ...last];
    return {
      body: barList(nameOf(dimension), measures, [
        ...top.map(bar),
        ...folded(more, [...rest, ...cut]),
        ...last,
      ]),
      note: denominators(whole, apart, noun, sessionsOnly),
      table: {
        columns: [
          { label: nameOf(dimension) },
          ...measures.flatMap((label) => [
            { label, kind: /** @type {const} */ ("count") },
            {
              label: `Share of known ${label.toLowerCase()}`,
              kind: /** @type {const} */ ("share"),
            },
          ]),
        ],
        rows: every.map(({ name, cells }) => [name, ...cells.flatMap((c) => [c.count, c.share])]),
        links: every.map(({ href }) => href),
      },
    };
  };

/** @param {Weights} known @param {Weights | undefined} unknown @param {string} noun @param {boolean} [sessionsOnly] */
function denominators(known, unknown, noun, sessionsOnly) {
  const requests =
    sessionsOnly || !known.requests ? "" : ` and ${counted(known.requests, "request")}`;
  const shares = `Shares of ${counted(known.sessions, noun)}${requests}`;
  if (!unknown) return `${shares}.`;
  return `${shares}.\nUnknown for ${count(unknown.sessions)} of ${counted(known.sessions + unknown.sessions, noun)}.`;
}

/**
 * One tab for each dimension.
 * @param {Record<string, string>} dimensions By the names of their tabs.
 * @param {Parameters<typeof breakdown>[1]} [options]
 */
export const breakdowns = (dimensions, options) =>
  Object.fromEntries(Object.entries(dimensions).map(([tab, d]) => [tab, breakdown(d, options)]));
