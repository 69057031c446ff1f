// Sessions and their requests by the values of one dimension, with the unknown kept apart.

import { barList, topAndRest } from "../components/bars.js";
import { noData, none, withNote } from "../components/card.js";
import { bucketOrder } from "../lib/buckets.js";
import { count, counted, ratio, sum } from "../lib/format.js";
import { groupedBy, withValues } from "../lib/groups.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";
import { RELAYED, markRelays, ownRequests } from "./requests.js";

/** @import { Bar } from "../components/bars.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { BreakdownRow, Key, Loader, Scope } from "../lib/types.js" */

/** @typedef {Pick<BreakdownRow, "sessions" | "requests">} Weights */

const SHOWN = 6;

/** Requests are unknown, not zero, when no row reports any. @param {Weights[]} rows @returns {Weights} */
export const together = (rows) => ({
  sessions: sum(rows.map((row) => row.sessions)),
  requests: rows.some((row) => row.requests !== null) ? sum(rows.map((row) => row.requests)) : null,
});

/** Ranks by whichever share is the larger, so that a few busy sessions are not folded away. @param {Weights} whole */
export const largerShare = (whole) => (/** @type {Weights} */ row) =>
  Math.max(ratio(row.sessions, whole.sessions) ?? 0, ratio(row.requests, whole.requests) ?? 0);

/**
 * A dimension's known values, and its unknown. When the API cuts the list short, `cut` weighs what
 * it left out, so that the parts still add up.
 * @param {Source} source @param {string} dimension @param {Scope} [scope]
 */
export async function valuesOf(source, dimension, scope) {
  const by = groupedBy(dimension);
  /** @type {{rows: BreakdownRow[], truncated: boolean}} */
  const { rows, truncated } = await ownRequests(source, "breakdown", { by }, scope);
  const listed = together(rows);
  /** @type {Weights} */
  const all = truncated ? await ownRequests(source, "summary", {}, scope) : listed;
  const cut = {
    sessions: all.sessions - listed.sessions,
    requests: all.requests && all.requests - (listed.requests ?? 0),
  };
  const own = withValues(dimension, await markRelays(source, rows, by, source.within(scope))).map(
    (row) => ({ ...row, selects: [row.filters] }),
  );
  const unknowns = own.filter((row) => row.value === null);
  return {
    known: own.filter((row) => row.value !== null),
    unknown: unknowns[0] && {
      ...unknowns[0],
      ...together(unknowns),
      deployments: sum(unknowns.map((row) => row.deployments)),
      selects: unknowns.map((row) => row.filters),
    },
    cut: truncated ? [cut] : [],
    hasRelays: own.some((row) => row.isRelayed && row.value !== null),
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
 * @param {string} [options.ifNone] What to say if there are none of them.
 * @returns {Loader}
 */
export const breakdown = (dimension, options = {}) =>
  async function load(source) {
    const {
      scope,
      buckets,
      sessionsOnly,
      absent,
      noun = "session",
      ifNone = "No sessions.",
    } = options;
    const { known, unknown, cut, hasRelays } = await valuesOf(source, dimension, scope);
    if (absent && unknown) known.push(unknown);
    const apart = absent ? undefined : unknown;
    if (known.length === 0) {
      return apart ? noData(`Unknown for all ${counted(apart.sessions, noun)}.`) : none(ifNone);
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
      href: source.page.filterLink(...row.selects),
      id: filterValue(row.key),
      cells: cells(row),
      apart: row === apart,
    });
    /** @type {(name: string, rows: Weights[]) => Bar[]} */
    const folded = (name, rows) =>
      rows.length ? [{ name, cells: cells(together(rows)), apart: true }] : [];

    const [top, rest] = topAndRest(
      known,
      buckets ? Infinity : SHOWN,
      sessionsOnly ? undefined : largerShare(whole),
    );
    const last = apart ? [bar(apart)] : [];
    const more = `${count(rest.length)}${cut.length ? "+" : ""} more`;
    const every = [...known.map(bar), ...folded("All the rest", cut), ...last];
    const figure = {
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
    return withNote(figure, hasRelays && !sessionsOnly && RELAYED);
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
