// What the reader's token may see.

import { apiUrl, fetchText } from "./api.js";

/**
 * Current once `loadAccess` has returned.
 * @type {{limits: Record<string, string[]>, aggregatesOnly: boolean, lastReportDay: string | null}}
 */
export const access = { limits: {}, aggregatesOnly: false, lastReportDay: null };

/** @param {AbortSignal} signal */
export async function loadAccess(signal) {
  const answer = JSON.parse(await fetchText(apiUrl("access"), signal));
  // Some other program's answer would otherwise pass for a collector without sessions.
  if (answer.lastReportDay === undefined) throw new TypeError("The answer is not a collector's.");
  Object.assign(access, answer);
}
