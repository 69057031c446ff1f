// The fleet's totals, each against the period before.

import { floorMark, hasDeployments, stats, unobservedNote } from "../components/stats.js";
import { addDays } from "../lib/days.js";
import { h } from "../lib/dom.js";
import { compact, count, counted, percent, ratio, shortDay, signed } from "../lib/format.js";
import { levelsDiffer } from "../lib/levels.js";
import { filtersOn, outcomeFilters } from "../lib/outcomes.js";
import { periodBefore } from "../lib/period.js";
import { RELAYED, onlyRelays } from "./requests.js";

/** @import { Source } from "../lib/source.js" */
/** @import { Loader, Summary } from "../lib/types.js" */

/** @param {number | null | undefined} now @param {number | null | undefined} before */
const change = (now, before) => (now == null || !before ? null : now / before - 1);

/**
 * A part of a day must not be held against a whole one. Requests and errors accrue, so their rates
 * are compared. Sessions and deployments do not, so today is left out of both sides.
 * @param {Source} source @param {Promise<Summary>} current
 */
async function changes(source, current) {
  const { period, today } = source.page;
  // Nothing was reported before 1970, and the period before such a day may have no date.
  if (period.from === null || period.from > today || period.from < "1970") return null;
  const to = period.to !== null && period.to < today ? period.to : today;
  const earlier = periodBefore(period.from, to);
  const previous = source.summary(earlier);
  const wholeDays =
    to < today
      ? [current, previous]
      : period.from < today
        ? [
            source.summary({ to: addDays(to, -1) }),
            source.summary({ ...earlier, to: addDays(earlier.to, -1) }),
          ]
        : [];
  const [now, before, wholeNow, wholeBefore] = await Promise.all([current, previous, ...wholeDays]);
  const rate = (/** @type {"requests" | "errors"} */ name) =>
    now.saturatedSessions > 0 || before.saturatedSessions > 0 || levelsDiffer(now, before)
      ? null
      : change(ratio(now[name], now.elapsedDays), ratio(before[name], before.elapsedDays));
  return {
    earlier,
    before,
    sessions: change(wholeNow?.sessions, wholeBefore?.sessions),
    deployments: change(wholeNow?.deployments, wholeBefore?.deployments),
    requests: rate("requests"),
    errors: rate("errors"),
  };
}

/** @param {number | null | undefined} by @param {boolean} [moreIsBad] */
function trend(by, moreIsBad = false) {
  if (by == null) return null;
  const tone = Math.abs(by) < 0.005 ? "" : by > 0 !== moreIsBad ? "good" : "bad";
  return [h("b", { class: tone }, signed(by)), " vs. before"];
}

/** @type {Loader} */
export async function headline(source) {
  const { route, today, period } = source.page;
  const current = source.summary();
  const outcomes = outcomeFilters(route);
  const [totals, live, compared] = await Promise.all([
    current,
    source.summary({ status: "live" }),
    outcomes.length > 0 ? null : changes(source, current),
  ]);
  const isRelayed = await onlyRelays(source, totals);
  const now = isRelayed ? { ...totals, requests: null } : totals;
  /** @param {"live" | "silent" | "exited"} status @param {string} label @param {string} [detail] */
  const state = (status, label, detail) => ({
    label,
    value: now[status],
    href: route.with({ status }),
    detail: detail ?? `${percent(ratio(now[status], now.sessions))} of sessions`,
  });
  /** @param {"requests" | "errors"} name @param {string} label */
  const amount = (name, label) => ({
    label,
    value: now[name],
    bound: floorMark(now, name),
    detail: trend(compared?.[name], name === "errors"),
  });
  const overdue = now.live - now.reportingNow;
  const figures = [
    { label: "Sessions", value: now.sessions, detail: trend(compared?.sessions) },
    ...(hasDeployments(now)
      ? [{ label: "Deployments", value: now.deployments, detail: trend(compared?.deployments) }]
      : []),
    amount("requests", "Requests"),
    amount("errors", "Errors"),
    state(
      "live",
      "Live",
      now.live > 0 && hasDeployments(live)
        ? `in ${counted(live.deployments, "deployment")}`
        : undefined,
    ),
    {
      label: "Reporting now",
      value: now.reportingNow,
      detail: overdue > 0 && `${count(overdue)} overdue`,
    },
    state("silent", "Silent"),
    state("exited", "Exited"),
  ];

  const names = /** @type {const} */ (["sessions", "deployments", "requests", "errors"]);
  const states = /** @type {const} */ (["live", "silent", "exited"]);
  const isCompared = compared !== null && compared.before.sessions > 0;
  const notes = [
    `${compact(now.sessionsWithUsage)} of ${counted(now.sessions, "session")} report usage.`,
    now.saturatedSessions > 0 && `The counters of ${count(now.saturatedSessions)} are full.`,
    unobservedNote(now, ["requests", "errors"]),
    isRelayed && RELAYED,
    overdue > 0 && "An overdue session may have ended without saying so, as in a rollout.",
    "Silent is not crashed.",
    outcomes.length > 0 &&
      `No change is given: ${filtersOn(outcomes)} selects by how sessions turned out, and earlier ones have had longer.`,
    isCompared &&
      levelsDiffer(now, compared.before) &&
      "No change in usage is given: the two periods differ in how much their sessions share.",
    isCompared &&
      `Before is ${shortDay(compared.earlier.from)} to ${shortDay(compared.earlier.to)}.`,
    isCompared && (period.to ?? today) >= today && "Changes allow for today being partial.",
  ];
  return {
    body: stats(figures),
    note: notes.filter(Boolean).join(" "),
    table: {
      columns: [
        { label: "Figure" },
        { label: "This period", kind: "count" },
        { label: "The period before", kind: "count" },
        { label: "Change, like for like", kind: "share" },
        { label: "Is a lower bound" },
      ],
      rows: [
        ...names.map((n) => [
          n,
          now[n],
          compared?.before[n] ?? null,
          compared?.[n] ?? null,
          (n === "requests" || n === "errors") && floorMark(now, n) !== "",
        ]),
        ...states.map((n) => [`${n} now`, now[n], compared?.before[n] ?? null, null, false]),
        ["reporting now", now.reportingNow, compared?.before.reportingNow ?? null, null, false],
      ],
    },
  };
}
