// Numbers, durations and dates as the reader sees them. What is unknown is a dash, never zero.

import { startOf } from "./days.js";

/** @typedef {number | null | undefined} Maybe */

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const date = (/** @type {Intl.DateTimeFormatOptions} */ options) =>
  new Intl.DateTimeFormat("en", { timeZone: "UTC", month: "short", day: "numeric", ...options });
const [dayAndMonth, fullDate] = [date({}), date({ year: "numeric" })];

/** @param {Maybe} n */
export const count = (n) => (n == null ? UNKNOWN : whole.format(n));

/** Exact while it is short enough to read at a glance. @param {Maybe} n */
export const compact = (n) => (n == null || n < 100_000 ? count(n) : short.format(n));

/** @param {number} n */
export const tick = (n) => short.format(n);

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {Maybe} part @param {Maybe} total */
export const ratio = (part, total) => (part == null || !total ? null : part / total);

/** Never rounds a few down to none, or most up to all. @param {Maybe} share */
export function percent(share) {
  if (share == null) return UNKNOWN;
  if (share > 0 && share < 0.0001) return "<0.01%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((share * 100).toFixed(share < 0.01 ? 2 : 1))}%`;
}

/** A relative change, with its sign. @param {Maybe} change */
export function signed(change) {
  if (change == null) return UNKNOWN;
  const points = Math.round(change * 100);
  return `${points > 0 ? "+" : points < 0 ? "−" : ""}${count(Math.abs(points))}%`;
}

/** @type {[seconds: number, unit: string, from: number][]} */
const UNITS = [
  [86_400, "d", 172_800],
  [3600, "h", 7200],
  [60, "min", 600],
  [1, "s", 1],
  [1e-3, "ms", 1e-3],
];

/** @param {Maybe} seconds */
export function duration(seconds) {
  if (seconds == null) return UNKNOWN;
  if (seconds === 0) return "0 s";
  const [size, unit] = UNITS.find(([, , from]) => seconds >= from) ?? [1e-6, "µs"];
  return `${rounded.format(seconds / size)} ${unit}`;
}

/** @param {string} day */
export const shortDay = (day) => dayAndMonth.format(startOf(day));

/** @param {string} day */
export const longDay = (day) => fullDate.format(startOf(day));

/** @param {string} timestamp */
export const moment = (timestamp) =>
  `${longDay(timestamp.slice(0, 10))}, ${timestamp.slice(11, 16)}`;

/** @param {Maybe[]} numbers */
export const sum = (numbers) => numbers.reduce((/** @type {number} */ a, b) => a + (b ?? 0), 0);

/** @param {Maybe} n */
export const decimal = (n) => (n == null ? UNKNOWN : rounded.format(n));

/** Errors include requests that were refused and so never counted, so this is no share. @param {{errors: Maybe, requests: Maybe}} totals */
export const errorsPer100 = ({ errors, requests }) => ratio(errors && errors * 100, requests);
