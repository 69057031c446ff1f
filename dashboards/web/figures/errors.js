// Errors in serving, by kind, day and cause. The filter `counted` narrows them all to one kind.

import { withNote } from "../components/card.js";
import { unobservedNote } from "../components/stats.js";
import { errorsPer100, sum } from "../lib/format.js";
import { LLM_SESSIONS, RUNTIME_NAMES, VISUAL_SESSIONS, groupName } from "../lib/names.js";
import { chosenError } from "../lib/outcomes.js";
import { countsFigure } from "./counts.js";
import { lineOfDays, stackedDays } from "./daily.js";
import { noErrors, noRequests } from "./empty.js";
import { mapRows, ownRequests, placeOf } from "./requests.js";

/** @import { Query } from "../lib/api.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { BreakdownRow, Figure, Loader, SeriesRow } from "../lib/types.js" */
/** @import { Rate } from "./rates.js" */

const ERROR_GROUPS = ["llm.errors", "visualGen.errors"];

/**
 * The answer of `summary`, `breakdown` or `series`, for a rate of errors. Narrowed to one kind, its
 * errors are of that kind, and its requests are all of that runtime's: those of the sessions that
 * had the error would overstate the rate.
 * @param {Source} source @param {string} path @param {Query} [query]
 */
export async function errorTotals(source, path, query = {}) {
  const { route } = source.page;
  const kind = chosenError(route);
  const others = route.params.getAll("counted").filter((value) => !/^\w+\.errors(:|$)/.test(value));
  const unselected = { ...query, counted: others };
  if (!kind) return source.filtered(path, unselected);

  const scope = kind.of.startsWith("llm.") ? LLM_SESSIONS : VISUAL_SESSIONS;
  const [answer, { rows }] = await Promise.all([
    ownRequests(source, path, unselected, scope),
    source.usage(kind.of, { ...query, daily: path === "series" ? "true" : null }),
  ]);
  const found = new Map(rows.filter((r) => r.label === kind.label).map((r) => [placeOf(r), r]));
  return mapRows(answer, (row) => {
    const { count = 0, sessions = 0 } = found.get(placeOf(row)) ?? {};
    return { ...row, errors: row.errors === null ? null : count, sessionsWithErrors: sessions };
  });
}

/** Says what `errorTotals` counts, where the page is narrowed. @param {Source} source */
export function narrowedNote(source) {
  const kind = chosenError(source.page.route);
  return kind
    ? `Only ${groupName(kind.of)} of the kind “${kind.label}” count, out of all that runtime's sessions and requests.`
    : "";
}

/** @type {Rate} */
export const errorRates = {
  headings: ["Errors", "Requests"],
  ifEmpty: noErrors,
  async load(source, by) {
    /** @type {{rows: BreakdownRow[]}} */
    const { rows } = await errorTotals(source, "breakdown", { by });
    return {
      rows: rows.map((row) => ({ ...row, part: row.errors, whole: row.requests })),
      meaning: `Each rate is errors per 100 of that row's requests. ${narrowedNote(source)}`,
    };
  },
};

/** @type {Loader} */
export async function errorRateByDay(source) {
  /** @type {{rows: SeriesRow[]}} */
  const { rows } = await errorTotals(source, "series");
  if (rows.every((row) => row.errors === null)) return noErrors(source);
  if (rows.every((row) => !row.requests)) return noRequests(source);
  const name = "Errors per 100 requests";
  const figure = lineOfDays(source.page, rows, {
    name,
    meaning: `${name}.`,
    of: errorsPer100,
    isRate: true,
  });
  return withNote(figure, narrowedNote(source));
}

/** Both runtimes' counts, each with the filter that narrows to it. @param {Source} source @param {Query} [query] */
async function counts(source, query) {
  const kind = chosenError(source.page.route);
  const ofGroup = async (/** @type {string} */ of) =>
    (await source.usage(of, query)).rows
      .filter(({ label }) => !kind || label === kind.label)
      .map((row) => ({ ...row, of, filters: { counted: `${of}:${row.label}` } }));
  return (await Promise.all((kind ? [kind.of] : ERROR_GROUPS).map(ofGroup))).flat();
}

/** @type {Loader} */
export async function errorsByDay(source) {
  const rows = await counts(source, { daily: "true" });
  if (rows.length === 0) return noErrors(source);
  // A filter names one runtime, so the legend has no links where it adds up two.
  const isOneRuntime = rows.every(({ of }) => of === rows[0]?.of);
  const merged = Map.groupBy(rows, ({ day, label }) => `${day} ${label}`).values();
  const parts = [...merged].flatMap((own) =>
    own.slice(0, 1).map(({ day, label, filters }) => ({
      day,
      value: label,
      count: sum(own.map((row) => row.count)),
      filters: isOneRuntime ? filters : undefined,
    })),
  );
  const options = { of: "llm.errors", heading: "Kind of error", noun: "errors" };
  return withBlindSpots(source, stackedDays(source.page, parts, options));
}

/** @type {Loader} */
export async function errorKinds(source) {
  const rows = await counts(source);
  if (rows.length === 0) return noErrors(source);
  const kinds = rows.map(({ of, label, count, filters }) => ({
    label,
    count,
    name: `${label} (${RUNTIME_NAMES[of.replace(".errors", "")]})`,
    href: source.page.filterLink(filters),
  }));
  return withBlindSpots(source, countsFigure("llm.errors", kinds));
}

/** @param {Source} source @param {Figure} figure */
const withBlindSpots = async (source, figure) =>
  withNote(figure, unobservedNote(await source.unlisted.summary(), ["errors"]));
