// Which days and filters a figure was drawn for, to name its table and its file.

import { longDay } from "./format.js";
import { filterWords } from "./names.js";

/** @import { Source } from "./source.js" */

/** Only what the figure's calls really had: a search by id, for one, has no filters. @param {Source} source */
export function selectionOf({ page: { route, period }, urls, derivations }) {
  const calls = [...urls, ...derivations.flatMap((d) => d.urls)].map((url) => new URL(url));
  const wasSent = (/** @type {string} */ name) => calls.some((url) => url.searchParams.has(name));
  const filters = Object.entries(route.filters).filter(([name]) => wasSent(name));
  const { from, to } = wasSent("from") || wasSent("to") ? period : { from: null, to: null };
  const days = `${from ? longDay(from) : "The start"} to ${to ? longDay(to) : "today"}`;
  const sentences = filters.map(([name, values]) => {
    const { subject, chosen } = filterWords(name, values);
    return `${subject} ${chosen}`;
  });
  return {
    page: route.path || "overview",
    /** As in a URL. */
    terms: [
      from || to ? `${from ?? "start"} to ${to ?? "today"}` : "all time",
      ...filters.map(([name, values]) => `${name}=${values.map((v) => v || "unknown").join("+")}`),
    ],
    words: [from || to ? days : "All time", ...sentences].join(" · "),
  };
}
