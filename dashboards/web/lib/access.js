// What the reader's token may see.

import { apiUrl, fetchText } from "./api.js";

/**
 * Current once `loadAccess` has returned.
 * @type {{limits: Record<string, string[]>, aggregatesOnly: boolean, lastReportDay: string | null}}
 */
export const access = { limits: {}, aggregatesOnly: false, lastReportDay: null };

/** @param {AbortSignal} signal */
export async function loadAccess(signal) {
  Object.assign(access, JSON.parse(await fetchText(apiUrl("access"), signal)));
}
