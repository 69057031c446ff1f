// Reliability: whether engines start, how they end, and what goes wrong between.

import { card, withNote } from "../components/card.js";
import { stats, statsTable, unobservedNote } from "../components/stats.js";
import { breakdown, breakdowns } from "../figures/breakdown.js";
import { dailyLine } from "../figures/daily.js";
import {
  errorKinds,
  errorRateByDay,
  errorRates,
  errorTotals,
  errorsByDay,
  narrowedNote,
} from "../figures/errors.js";
import { peaks } from "../figures/overload.js";
import { ratesByCause } from "../figures/rates.js";
import { failedStarts, failureQueries, funnel } from "../figures/starts.js";
import { count, counted, errorsPer100, ratio, sum } from "../lib/format.js";

/** @import { Stat } from "../components/stats.js" */
/** @import { Loader, Summary } from "../lib/types.js" */

const FAILED_STARTS = {
  scope: { outcome: ["startup_failure"] },
  sessionsOnly: true,
  noun: "failed start",
  ifNone: "No start in view is known to have failed.",
};
const FAILURES_IN_SERVICE = {
  scope: { outcome: ["failed"] },
  sessionsOnly: true,
  noun: "failure",
  ifNone: "No session in view is known to have failed in service.",
};
const EXITED = { scope: { status: ["exited"] }, ifNone: "No session in view has exited." };

/** @type {import("../views.js").View} */
export const reliability = {
  title: "Reliability",
  subtitle: "Whether engines start, how they end, and what goes wrong between.",
  cards: (page) => [
    card(page, "Totals", totals, { wide: true }),
    card(page, "From start to serving", {
      Funnel: funnel,
      "Failures by day": dailyLine({
        name: "Failed starts",
        meaning: "Starts that failed on each day.",
        of: (row) => row.startupFailures,
      }),
    }),
    card(page, "Failed starts", ratesByCause(failedStarts)),
    card(
      page,
      "Where starts failed",
      breakdowns(
        {
          Phase: "lifecyclePhase",
          Cause: "errorCategory",
          Component: "component",
          "Model part": "failedModelComponent",
        },
        FAILED_STARTS,
      ),
    ),
    card(
      page,
      "Failures in service",
      breakdowns(
        { Kind: "terminationKind", Component: "component", Version: "version", GPU: "gpuName" },
        FAILURES_IN_SERVICE,
      ),
    ),
    card(page, "Errors by day", { "By kind": errorsByDay, Rate: errorRateByDay }),
    card(page, "Kinds of error", errorKinds),
    card(page, "Error rates", ratesByCause(errorRates)),
    card(page, "Queue peaks", breakdown("peakQueued", { buckets: true })),
    card(
      page,
      "How sessions end",
      breakdowns(
        { Outcome: "outcome", Kind: "terminationKind", "Exit code": "exitCode" },
        { ...EXITED, sessionsOnly: true, noun: "exit" },
      ),
    ),
    card(page, "How long they last", {
      Exited: breakdown("sessionDuration", { ...EXITED, buckets: true }),
      "All, so far": breakdown("sessionDuration", { buckets: true }),
    }),
  ],
};

/** @type {(label: string, part: number, whole: number, noun: string) => Stat} */
const share = (label, part, whole, noun) => ({
  label,
  value: ratio(part, whole),
  kind: "share",
  fraction: [part, whole],
  detail: `${count(part)} of ${counted(whole, noun)}`,
});

/** @type {Loader} */
async function totals(source) {
  const { part, whole, caveat } = failureQueries(source.page.route);
  const [chosen, all, { rows }, serving] = await Promise.all([
    source.summary(part),
    source.summary(whole),
    source.breakdown("outcome", whole),
    /** @type {Promise<Summary>} */ (errorTotals(source, "summary")),
  ]);
  // Silence is not an ending, and neither is an exit that does not say how it went.
  const unexplained = sum(rows.filter(({ key }) => key[0] === "unknown").map((r) => r.sessions));
  const { errors, requests, sessionsWithErrors, sessionsWithUsage } = serving;
  /** @type {Stat[]} */
  const figures = [
    share("Failed starts", chosen.startupFailures, all.starts, "start"),
    share("Unfinished starts", chosen.unfinishedStarts, all.starts, "start"),
    share("Ended in failure", chosen.failedExits, all.exited - unexplained, "known ending"),
    {
      label: "Errors per 100 requests",
      value: errorsPer100(serving),
      kind: "rate",
      bound: serving.unobserved.errors > 0 ? "≥ " : "",
      fraction: [errors, requests],
      detail: errorsPer100(serving) !== null && `${count(errors)} in ${count(requests)}`,
    },
    errors === null
      ? { label: "Sessions with errors", value: null }
      : {
          ...share("Sessions with errors", sessionsWithErrors, sessionsWithUsage, "session"),
          bound: serving.heldBack.coarse > 0 ? "≥ " : "",
        },
    ...peaks(serving).slice(0, 1),
  ];
  return withNote(
    { body: stats(figures), table: statsTable(figures) },
    caveat,
    narrowedNote(source),
    `The ending of ${counted(all.silent + unexplained, "session")} is unknown: ${count(all.silent)} went silent, and ${count(unexplained)} exited without saying how.`,
    "Errors are known only for the sessions that report usage.",
    unobservedNote(serving, ["errors"]),
    "An unfinished start was stopped by a signal, or went silent while loading.",
  );
}
