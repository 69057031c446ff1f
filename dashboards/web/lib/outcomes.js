// Filters that select sessions by how they turned out. A rate or a trend must allow for them: among
// the sessions that failed, all failed, and few of last month's sessions are live today.

import { dimensionNamed } from "./dictionary.js";
import { nameOf } from "./names.js";

/** @import { Route } from "./route.js" */

/** Beside every dimension of the exit report. */
const OUTCOMES = [
  "status",
  "stage",
  "outcome",
  "initialReport",
  "sessionDuration",
  "failedComponent",
  "failedModelComponent",
];

/** The names of those in force. @param {Route} route */
export const outcomeFilters = (route) =>
  Object.keys(route.filters).filter(
    (name) => OUTCOMES.includes(name) || dimensionNamed(name)?.group === "exit",
  );

/** Such as "the filter on Status". @param {string[]} names */
export const filtersOn = (names) =>
  `the filter${names.length > 1 ? "s" : ""} on ${names.map(nameOf).join(" and ")}`;

/** The one kind of error that `counted` narrows the page to, if it does. @param {Route} route */
export function chosenError(route) {
  const kinds = route.params.getAll("counted").filter((value) => /^\w+\.errors:/.test(value));
  const [of, label] = kinds[0]?.split(":") ?? [];
  return kinds.length === 1 && of && label ? { of, label } : null;
}
