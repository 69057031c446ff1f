// Arithmetic on UTC days, written as the API writes them: 2026-11-04.

const DAY_MS = 86_400_000;

/** @param {number} ms */
export const dayOf = (ms) => new Date(ms).toISOString().slice(0, 10);

/** @param {string} day */
export const startOf = (day) => Date.parse(`${day}T00:00:00Z`);

/** @param {string} text */
export const isDay = (text) => !Number.isNaN(startOf(text)) && dayOf(startOf(text)) === text;

/** @param {string} day @param {number} days */
export const addDays = (day, days) => dayOf(startOf(day) + days * DAY_MS);

/** How many days there are from one to another, both included. @param {string} from @param {string} to */
export const dayCount = (from, to) => (startOf(to) - startOf(from)) / DAY_MS + 1;

/** @param {string} from @param {string} to */
export const daysBetween = (from, to) =>
  Array.from({ length: Math.max(0, dayCount(from, to)) }, (_, index) => addDays(from, index));
