// Figures by UTC day: one measure as a line, or groups as stacked bars.

import { topAndRest } from "../components/bars.js";
import { noData } from "../components/card.js";
import { chart } from "../components/chart.js";
import { addDays, daysBetween } from "../lib/days.js";
import { count, longDay, ratio, shortDay, sum } from "../lib/format.js";
import { groupedBy, newestFirst, withValues } from "../lib/groups.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Figure, Filters, Loader, Scope, SeriesRow } from "../lib/types.js" */

const COLOURS = 6;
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
 * @property {boolean} [isRate] A day with no report has no rate, where it has a count of zero.
 * @property {boolean} [shares]
 * @property {boolean} [gaps] Marks the days whose requests built up over earlier ones.
 */

/** @param {Measure} measure @param {Scope} [scope] @returns {Loader} */
export const dailyLine = (measure, scope) => async (source) => {
  const { name, meaning, of, isRate, shares, gaps } = measure;
  const { rows } = await source.series(source.within(scope));
  if (rows.every((row) => of(row) === null)) return noData("No session reports this.");

  const byDay = new Map(rows.map((row) => [row.day, row]));
  const days = daysOf(source.page, rows);
  const values = days.map((day) => {
    const row = byDay.get(day);
    return row ? of(row) : isRate ? null : 0;
  });
  const late = days.map((day) => (gaps && byDay.get(day)?.gapRequests) || 0);
  const { points, lastIsPartial, caveat } = timeAxis(days, source.page.today);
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
        day === source.page.today,
      ]),
    },
  };
};

/**
 * @typedef {object} Part
 * @property {string} value The empty one is unknown.
 * @property {number} count
 * @property {Filters} [filters] What a click on it selects.
 */

/**
 * Gives the largest groups a colour each, and greys to the rest and to the unknown.
 * @param {Page} page @param {Part[]} parts
 */
export function colourGroups(page, parts) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const { value, count } of parts) totals.set(value, (totals.get(value) ?? 0) + count);
  const ranked = [...totals].filter(([value, total]) => value && total).sort((a, b) => b[1] - a[1]);
  const [top, rest] = topAndRest(
    ranked.map(([value]) => value),
    COLOURS - 1,
  );
  const filtersOf = new Map(parts.map(({ value, filters }) => [value, filters]));
  // Values that are not versions stay as they were ranked.
  const ordered = newestFirst(top, (value) => filtersOf.get(value));

  /** @type {(value: string, colour: string) => {name: string, values: string[], colour: string, href?: string}} */
  const group = (value, colour) => {
    const filters = filtersOf.get(value);
    return {
      name: valueName(value),
      values: [value],
      colour,
      href: filters && page.filterLink(filters),
    };
  };
  return [
    ...ordered.map((value, index) => group(value, `--series-${index + 1}`)),
    ...(rest.length
      ? [{ name: `${rest.length} more`, values: rest, colour: "--series-rest" }]
      : []),
    ...(totals.get("") ? [group("", "--series-unknown")] : []),
  ];
}

/**
 * @param {Page} page
 * @param {(Part & {day: string})[]} parts
 * @param {{heading: string, noun: string, shares?: boolean}} options
 * @returns {Figure}
 */
export function stackedDays(page, parts, { heading, noun, shares }) {
  const groups = colourGroups(page, parts);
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
      rows: parts.map((p) => [p.day, valueName(p.value), p.count, ratio(p.count, total(p.day))]),
    },
  };
}

/**
 * How each day's sessions or requests divide between a dimension's values.
 * @param {string} dimension @param {"sessions" | "requests"} noun @param {Scope} [scope]
 * @returns {Loader}
 */
export const dailyShares = (dimension, noun, scope) => async (source) => {
  const { rows } = await source.series({ by: groupedBy(dimension), ...source.within(scope) });
  const parts = withValues(dimension, rows).flatMap(({ day, value, filters, [noun]: count }) =>
    count === null ? [] : { day, value: filterValue(value), filters, count },
  );
  const heading = nameOf(dimension);
  return stackedDays(source.page, parts, { heading, noun, shares: true });
};
