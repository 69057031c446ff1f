// How starts go: the funnel, and the rate at which they fail.

import { barList } from "../components/bars.js";
import { none } from "../components/card.js";
import { counted, ratio, sum } from "../lib/format.js";
import { filterValue } from "../lib/names.js";
import { filtersOn, outcomeFilters } from "../lib/outcomes.js";
import { without } from "../lib/source.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Loader } from "../lib/types.js" */
/** @import { Rate } from "./rates.js" */

const STEPS = [
  ["cli_parsing", "Arguments parsed"],
  ["config_validation", "Config valid"],
  ["model_initialization", "Serving"],
];

const noStarts = () => none("No session in view is known to have started in this period.");

/**
 * The queries for a rate's failures, and for what they are out of. A filter on how sessions turned
 * out narrows only the first, or every rate would be 0% or 100%. A filter on counts narrows neither,
 * since only a start that succeeded has any.
 * @param {Route} route
 */
export function failureQueries(route) {
  const outcomes = outcomeFilters(route);
  const caveats = [
    outcomes.length > 0 &&
      `Only the failures obey ${filtersOn(outcomes)}, not what they are out of.`,
    route.params.has("counted") && "Starts and endings ignore the filter on what sessions counted.",
  ];
  return {
    part: without(["counted"]),
    whole: without(["counted", ...outcomes]),
    caveat: caveats.filter(Boolean).join(" "),
  };
}

/** @type {Rate} */
export const failedStarts = {
  headings: ["Failed", "Starts"],
  ifEmpty: noStarts,
  async load(source, by) {
    const { part, whole, caveat } = failureQueries(source.page.route);
    const [chosen, all] = await Promise.all([
      source.breakdown(by, part),
      source.breakdown(by, whole),
    ]);
    const failures = new Map(chosen.rows.map((row) => [filterValue(row.key), row.startupFailures]));
    return {
      rows: all.rows.map((row) => ({
        ...row,
        part: failures.get(filterValue(row.key)) ?? 0,
        whole: row.starts,
      })),
      meaning: `Each share is of that row's starts. ${caveat}`,
    };
  },
};

/** @type {Loader} */
export async function funnel(source) {
  const { whole, caveat } = failureQueries(source.page.route);
  const { rows } = await source.breakdown("stage", whole);
  const starts = sum(rows.map((row) => row.starts));
  if (starts === 0) return noStarts();

  let left = starts;
  const steps = STEPS.map(([stage = "", name = ""]) => {
    const stoppedHere = rows.filter(({ key }) => key[0] === stage);
    const lost = sum(stoppedHere.map((row) => row.startupFailures));
    const unfinished = sum(stoppedHere.map((row) => row.unfinishedStarts));
    left -= sum(stoppedHere.map((row) => row.starts));
    const href = lost || unfinished ? source.page.filterLink({ stage }) : undefined;
    return { name, left, lost, unfinished, href };
  });
  const all = [
    { name: "Attempted", left: starts, lost: 0, unfinished: 0, href: undefined },
    ...steps,
  ];
  const bars = all.map(({ name, left, lost, unfinished, href }) => ({
    name,
    href,
    cells: [left, lost, unfinished].map((count) => ({ count, share: ratio(count, starts) })),
  }));
  return {
    body: barList("Step", ["Passed", "Failed", "Unfinished"], bars),
    note: `Shares of ${counted(starts, "start")}, including those that sent nothing but an exit. One that is still loading has passed no last step.${caveat && " Filters on what sessions did, or how they turned out, do not apply."}`,
    table: {
      columns: [
        { label: "Step" },
        { label: "Passed", kind: "count" },
        { label: "Failed", kind: "count" },
        { label: "Share of starts that passed", kind: "share" },
        { label: "Unfinished", kind: "count" },
      ],
      rows: all.map(({ name, left, lost, unfinished }) => [
        name,
        left,
        lost,
        ratio(left, starts),
        unfinished,
      ]),
    },
  };
}
