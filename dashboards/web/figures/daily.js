// Figures by UTC day: one measure as a line, or groups as stacked bars.

import { noData, withNote } from "../components/card.js";
import { chart } from "../components/chart.js";
import { addDays, daysBetween } from "../lib/days.js";
import { count, longDay, ratio, shortDay, sum } from "../lib/format.js";
import { groupedBy, withValues } from "../lib/groups.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";
import { filtersOn, outcomeFilters } from "../lib/outcomes.js";
import { colourGroups } from "./colours.js";
import { noRequests } from "./empty.js";
import { ownRequests } from "./requests.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { Figure, Loader, Scope, SeriesRow } from "../lib/types.js" */
/** @import { Part } from "./colours.js" */

const FEWEST_DAYS = 7;
// In a large fleet some session misses a day every day. Less than this share is not a spike.
const NOTABLE_GAP = 0.05;
// A mistyped year must not draw a million empty days.
const MOST_DAYS = 3660;

/** The period's days. An open end stops at the data. @param {Page} page @param {{day: string}[]} rows */
function daysOf({ period, today }, rows) {
  const seen = rows.map(({ day }) => day).sort();
  const [first = today, last = today] = [seen[0], seen.at(-1)];
  const to = period.to !== null && period.to <= today ? period.to : last;
  const from = period.from ?? [first, addDays(to, 1 - FEWEST_DAYS)].sort()[0] ?? first;
  return daysBetween(from < addDays(to, -MOST_DAYS) ? first : from, to);
}

/** @param {string[]} days @param {string} today */
export const timeAxis = (days, today) => ({
  points: days.map((day) => ({
    tick: shortDay(day),
    title: `${longDay(day)} UTC${day === today ? ", partial" : ""}`,
  })),
  lastIsPartial: days.at(-1) === today,
  caveat: days.includes(today) ? "Days are UTC; today is partial." : "Days are UTC.",
});

/**
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} meaning
 * @property {(row: SeriesRow) => number | null} of
 * @property {(source: Source, rows: SeriesRow[]) => Promise<Figure | false>} [ifEmpty] Stands in for a line that would mislead.
 * @property {boolean} [isRate] A day with no report has no rate, where it has a count of zero.
 * @property {boolean} [shares]
 * @property {boolean} [gaps] Marks the days whose requests built up over earlier ones.
 */

/** @param {Measure} measure @returns {Loader} */
export const dailyLine = (measure) => async (source) => {
  const { rows } = await source.series();
  const empty = await measure.ifEmpty?.(source, rows);
  if (empty) return empty;
  const outcomes = outcomeFilters(source.page.route);
  return withNote(
    lineOfDays(source.page, rows, measure),
    outcomes.length > 0 &&
      `This is no trend: ${filtersOn(outcomes)} selects by how sessions turned out later.`,
  );
};

/** @param {Page} page @param {SeriesRow[]} rows @param {Measure} measure @returns {Figure} */
export function lineOfDays(page, rows, { name, meaning, of, isRate, shares, gaps }) {
  const byDay = new Map(rows.map((row) => [row.day, row]));
  const days = daysOf(page, rows);
  const values = days.map((day) => {
    const row = byDay.get(day);
    return row ? of(row) : isRate ? null : 0;
  });
  const late = days.map((day) => (gaps && byDay.get(day)?.gapRequests) || 0);
  const { points, lastIsPartial, caveat } = timeAxis(days, page.today);
  const marked = late.map((n, at) => n > NOTABLE_GAP * (values[at] ?? 0));
  const rings = marked.some(Boolean)
    ? "\nA ringed day includes requests from a gap in reports."
    : "";
  return {
    body: chart({
      description: `${name} by day`,
      shape: "line",
      points: points.map((point, at) =>
        late[at]
          ? { ...point, marked: marked[at], remark: `${count(late[at])} span a gap in reports` }
          : point,
      ),
      series: [{ name, values, colour: "--series-1" }],
      shares,
      fractions: isRate,
      lastIsPartial,
    }),
    note: `${meaning} ${caveat}${rings}`,
    table: {
      columns: [
        { label: "Day (UTC)" },
        { label: name, kind: shares ? "share" : "count" },
        ...(gaps ? [{ label: "Spanning a gap", kind: /** @type {const} */ ("count") }] : []),
        { label: "Partial" },
      ],
      rows: days.map((day, at) => [
        day,
        values[at] ?? null,
        ...(gaps ? [late[at] ?? 0] : []),
        day === page.today,
      ]),
    },
  };
}

/**
 * @param {Page} page
 * @param {(Part & {day: string})[]} parts
 * @param {{of: string, heading: string, noun: string, shares?: boolean}} options `of` is the dimension, or the group of counts.
 * @returns {Figure}
 */
export function stackedDays(page, parts, { of, heading, noun, shares }) {
  const groups = colourGroups(page, of, parts);
  if (groups.length === 0) return noData(`No ${noun} were reported.`);

  const days = daysOf(page, parts);
  const byDay = Map.groupBy(parts, ({ day }) => day);
  /** @param {string} day @param {string[]} [values] */
  const total = (day, values) =>
    sum((byDay.get(day) ?? []).map((p) => (!values || values.includes(p.value) ? p.count : 0)));
  const series = groups.map((group) => ({
    ...group,
    values: days.map((day) =>
      shares ? ratio(total(day, group.values), total(day)) : total(day, group.values),
    ),
  }));
  const { points, lastIsPartial, caveat } = timeAxis(days, page.today);
  const description = `${heading}: ${noun} by day`;
  return {
    body: chart({ description, shape: "bars", points, series, shares, lastIsPartial, keyed: true }),
    note: `${shares ? `Shares of each day's ${noun}. ` : ""}${caveat}`,
    table: {
      columns: [
        { label: "Day (UTC)" },
        { label: heading },
        { label: `Number of ${noun}`, kind: "count" },
        { label: `Share of the day's ${noun}`, kind: "share" },
      ],
      rows: parts.map((p) => [
        p.day,
        valueName(p.value, of),
        p.count,
        ratio(p.count, total(p.day)),
      ]),
    },
  };
}

/**
 * How each day's sessions or requests divide between a dimension's values.
 * @param {string} dimension @param {"sessions" | "requests"} noun @param {Scope} [scope]
 * @returns {Loader}
 */
export const dailyShares = (dimension, noun, scope) => async (source) => {
  const query = { by: groupedBy(dimension) };
  /** @type {{rows: SeriesRow[]}} */
  const { rows } = await ownRequests(source, "series", query, scope);
  const parts = withValues(dimension, rows).flatMap(
    ({ day, value, filters, requests, [noun]: count }) =>
      count === null ? [] : { day, value: filterValue(value), filters, count, requests },
  );
  if (noun === "requests" && parts.every(({ count }) => count === 0)) {
    return noRequests(source, scope);
  }
  return stackedDays(source.page, parts, {
    of: dimension,
    heading: nameOf(dimension),
    noun,
    shares: true,
  });
};
