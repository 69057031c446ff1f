// The collector's dictionary of fields and dimensions. It is large and rarely changes, so every
// page shares one copy.

import { apiUrl, fetchText, token } from "./api.js";

/** @import { Fields } from "./types.js" */

// It changes only when the collector reads its manifests again, or with the token's limits.
const MAX_AGE_MS = 60_000;

/** Current once `loadDictionary` has returned. @type {Fields} */
export const dictionary = { fields: [], dimensions: [], metrics: [] };

/** @type {{at: number, token: string | null} | undefined} */
let loaded;

/** @param {AbortSignal} signal */
export async function loadDictionary(signal) {
  const asker = token.get();
  if (loaded && loaded.token === asker && performance.now() - loaded.at < MAX_AGE_MS) return;
  Object.assign(dictionary, JSON.parse(await fetchText(apiUrl("fields"), signal)));
  loaded = { at: performance.now(), token: asker };
}

/** @param {string} name */
export const dimensionNamed = (name) => dictionary.dimensions.find((d) => d.name === name);

/**
 * The values of a dimension, or the labels of a group of counts such as `llm.errors`, in their
 * order. Empty if they are not a closed set.
 * @param {string} name @returns {string[]}
 */
export function vocabularyOf(name) {
  const { fields, dimensions, metrics } = dictionary;
  const field = name
    .replace(/^llm\./, "llm.metrics.")
    .replace(/^visualGen\./, "visualGenMetricsJson.");
  const entry =
    dimensions.find((d) => d.name === name) ??
    metrics.find((m) => m.name === name) ??
    fields.find((f) => f.name === field);
  return entry?.values.map(String) ?? [];
}
