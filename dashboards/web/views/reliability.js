// Reliability: whether engines start, how they end, and what goes wrong between.

import { barList } from "../components/bars.js";
import { card, noData } from "../components/card.js";
import { stats, statsTable, unobservedNote } from "../components/stats.js";
import { breakdown, breakdowns } from "../figures/breakdown.js";
import { countsFigure } from "../figures/counts.js";
import { dailyLine, stackedDays } from "../figures/daily.js";
import { peaks } from "../figures/overload.js";
import { ratesByCause } from "../figures/rates.js";
import { count, counted, errorsPer100, ratio, sum } from "../lib/format.js";

/** @import { Stat } from "../components/stats.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { Figure, Loader } from "../lib/types.js" */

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
    card(
      page,
      "Failed starts",
      ratesByCause({
        headings: ["Failed", "Starts"],
        of: (row) => [row.startupFailures, row.starts],
        meaning: "Each share is of that row's starts.",
      }),
    ),
    card(
      page,
      "Where it failed",
      breakdowns(
        {
          Phase: "lifecyclePhase",
          Component: "component",
          "Model part": "failedModelComponent",
          Version: "version",
          GPU: "gpuName",
        },
        { scope: { outcome: ["failed", "startup_failure"] }, sessionsOnly: true, noun: "failure" },
      ),
    ),
    card(
      page,
      "How sessions end",
      breakdowns(
        { Outcome: "outcome", Kind: "terminationKind", "Exit code": "exitCode" },
        { scope: { status: ["exited"] }, sessionsOnly: true, noun: "exit" },
      ),
    ),
    card(page, "How long they last", {
      Exited: breakdown("sessionDuration", { buckets: true, scope: { status: ["exited"] } }),
      "All, so far": breakdown("sessionDuration", { buckets: true }),
    }),
    card(page, "Queue peaks", breakdown("peakQueued", { buckets: true })),
    card(page, "Errors by day", {
      "By kind": errorsByDay,
      Rate: dailyLine({
        name: "Errors per 100 requests",
        meaning: "Errors per 100 requests.",
        of: errorsPer100,
        isRate: true,
      }),
      "In all": errorsInAll,
    }),
    card(
      page,
      "Error rates",
      ratesByCause({
        headings: ["Errors", "Requests"],
        of: (row) => [row.errors, row.requests],
        meaning: "Each rate is errors per 100 of that row's requests.",
      }),
    ),
  ],
};

/** @type {Loader} */
async function totals(source) {
  const [all, { rows }] = await Promise.all([source.summary(), source.breakdown("outcome")]);
  // Silence is not an ending, and neither is an exit that does not say how it went.
  const unexplained = sum(rows.filter(({ key }) => key[0] === "unknown").map((r) => r.sessions));
  const endings = all.exited - unexplained;
  /** @type {(label: string, part: number, whole: number, noun: string) => Stat} */
  const share = (label, part, whole, noun) => ({
    label,
    value: ratio(part, whole),
    kind: "share",
    detail: `${count(part)} of ${counted(whole, noun)}`,
  });
  /** @type {Stat[]} */
  const figures = [
    share("Failed starts", all.startupFailures, all.starts, "start"),
    share("Unfinished starts", all.unfinishedStarts, all.starts, "start"),
    share("Ended in failure", all.failedExits, endings, "known ending"),
    {
      label: "Errors per 100 requests",
      value: errorsPer100(all),
      kind: "rate",
      bound: all.unobserved.errors > 0 ? "≥ " : "",
      detail: errorsPer100(all) !== null && `${count(all.errors)} in ${count(all.requests)}`,
    },
    all.errors === null
      ? { label: "Sessions with errors", value: null }
      : share("Sessions with errors", all.sessionsWithErrors, all.sessionsWithUsage, "session"),
    ...peaks(all).slice(0, 1),
  ];
  return {
    body: stats(figures),
    note: `The ending of ${counted(all.silent + unexplained, "session")} is unknown: ${count(all.silent)} went silent, and ${count(unexplained)} exited without saying how. Errors are known only for the sessions that report usage. ${unobservedNote(all, ["errors"])} An unfinished start was stopped by a signal, or went silent while loading.`,
    table: statsTable(figures),
  };
}

const STEPS = [
  ["cli_parsing", "Arguments parsed"],
  ["config_validation", "Config valid"],
  ["model_initialization", "Serving"],
];

/** @type {Loader} */
async function funnel(source) {
  const { rows } = await source.breakdown("stage");
  const starts = sum(rows.map((row) => row.starts));
  if (starts === 0) return noData("No start was reported.");

  let left = starts;
  const steps = STEPS.map(([stage = "", name = ""]) => {
    const stoppedHere = rows.filter(({ key }) => key[0] === stage);
    const lost = sum(stoppedHere.map((row) => row.startupFailures));
    const unfinished = sum(stoppedHere.map((row) => row.unfinishedStarts));
    left -= sum(stoppedHere.map((row) => row.starts));
    return {
      name,
      left,
      lost,
      unfinished,
      href: lost ? source.page.filterLink({ stage }) : undefined,
    };
  });
  const all = [
    { name: "Attempted", left: starts, lost: 0, unfinished: 0, href: undefined },
    ...steps,
  ];
  const bars = all.map(({ name, left, lost, unfinished, href }) => ({
    name,
    href,
    cells: [
      { count: left, share: ratio(left, starts) },
      { count: lost, share: ratio(lost, starts) },
      { count: unfinished, share: ratio(unfinished, starts) },
    ],
  }));
  return {
    body: barList("Step", ["Passed", "Failed", "Unfinished"], bars),
    note: `Shares of ${counted(starts, "start")}, including those that sent nothing but an exit. One that is still loading has passed no last step.`,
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

/** Both runtimes' errors, added where their day and kind agree. @param {Source} source @param {boolean} daily */
async function errors(source, daily) {
  const query = daily ? { daily: "true" } : {};
  const answers = await Promise.all(
    ["llm.errors", "visualGen.errors"].map((of) => source.usage(of, query)),
  );
  const groups = Map.groupBy(
    answers.flatMap(({ rows }) => rows),
    ({ day, label }) => `${day} ${label}`,
  );
  return [...groups.values()].flatMap(([first, ...rest]) =>
    first ? { ...first, count: first.count + sum(rest.map((row) => row.count)) } : [],
  );
}

/** @type {Loader} */
async function errorsByDay(source) {
  const parts = (await errors(source, true)).map((row) => ({ ...row, value: row.label }));
  return withBlindSpots(
    source,
    stackedDays(source.page, parts, { heading: "Kind of error", noun: "errors" }),
  );
}

/** @type {Loader} */
async function errorsInAll(source) {
  return withBlindSpots(source, countsFigure("errors", await errors(source, false)));
}

/** @param {Source} source @param {Figure} figure @returns {Promise<Figure>} */
async function withBlindSpots(source, figure) {
  const note = `${figure.note ?? ""} ${unobservedNote(await source.summary(), ["errors"])}`;
  return { ...figure, note };
}
