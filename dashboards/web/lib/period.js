// Which days a page covers.

import { addDays, dayCount, isDay } from "./days.js";

/** @import { Route } from "./route.js" */

/**
 * @typedef {object} Period
 * @property {string} name A key of `PRESETS`, or `custom`.
 * @property {string | null} from Null is unbounded.
 * @property {string | null} to
 */

/** @type {Record<string, {label: string, days: number | null}>} */
export const PRESETS = {
  today: { label: "Today", days: 1 },
  "7d": { label: "Last 7 days", days: 7 },
  "30d": { label: "Last 30 days", days: 30 },
  "90d": { label: "Last 90 days", days: 90 },
  all: { label: "All time", days: null },
};

/**
 * The URL's period. With none it is the last 30 days, or all time when those days hold nothing,
 * as after an import of old files.
 * @param {Route} route @param {string} today @param {string} lastReportDay
 * @returns {Period}
 */
export function periodOf(route, today, lastReportDay) {
  const [from = null, to = null] = ["from", "to"].map((name) => {
    const day = route.params.get(name);
    return day && isDay(day) ? day : null;
  });
  if (from || to) return { name: "custom", from, to };

  const asked = route.params.get("period") ?? "";
  const recent = lastReportDay > addDays(today, -30) && lastReportDay <= today;
  const name = Object.hasOwn(PRESETS, asked) ? asked : recent ? "30d" : "all";
  const days = PRESETS[name]?.days;
  return days ? { name, from: addDays(today, 1 - days), to: today } : { name, from, to };
}

/** What is wrong with the URL's dates, if anything. @param {Route} route */
export function periodFault({ params }) {
  const [from, to, name] = ["from", "to", "period"].map((key) => params.get(key));
  for (const [key, day] of Object.entries({ from, to })) {
    if (day && !isDay(day)) return `“${key}” must be a day such as 2026-11-30, and is “${day}”.`;
  }
  if (from && to && from > to) return `The period begins on ${from}, after its end on ${to}.`;
  if (!name || Object.hasOwn(PRESETS, name)) return null;
  return `“period” must be one of ${Object.keys(PRESETS).join(", ")}, and is “${name}”.`;
}

/** As many days again, ending the day before `from`. @param {string} from @param {string} to */
export const periodBefore = (from, to) => ({
  from: addDays(from, -dayCount(from, to)),
  to: addDays(from, -1),
});
