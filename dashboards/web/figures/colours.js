// Gives the values of a stacked figure their colours, the same ones from view to view.

import { topAndRest } from "../components/bars.js";
import { vocabularyOf } from "../lib/dictionary.js";
import { sum } from "../lib/format.js";
import { newestFirst } from "../lib/groups.js";
import { valueName } from "../lib/names.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Filters } from "../lib/types.js" */

/**
 * @typedef {object} Part
 * @property {string} value The empty one is unknown.
 * @property {number} count
 * @property {number | null} [requests] The value with most is never folded.
 * @property {Filters} [filters] What a click on it selects.
 */

const COLOURS = ["1", "2", "3", "4", "5", "6"].map((number) => `--series-${number}`);

/** The colour that each value had last, by its dimension. @type {Map<string, Map<string, string>>} */
const remembered = new Map();

/**
 * A short vocabulary has fixed colours. Other values keep theirs until the page is loaded again,
 * unless two that have the same one meet.
 * @param {string} of @param {string[]} values No more than there are colours.
 */
function coloursOf(of, values) {
  const vocabulary = vocabularyOf(of);
  const fixed = vocabulary.length <= COLOURS.length ? vocabulary : [];
  const had =
    remembered.get(of) ??
    new Map(COLOURS.flatMap((colour, at) => (fixed[at] ? [[fixed[at], colour]] : [])));
  remembered.set(of, had);

  const free = new Set(COLOURS);
  const newcomers = values.filter((value) => !free.delete(had.get(value) ?? ""));
  for (const value of newcomers) {
    const used = new Set(had.values());
    const [colour = ""] = [...free].sort((a, b) => Number(used.has(a)) - Number(used.has(b)));
    free.delete(colour);
    had.set(value, colour);
  }
  return had;
}

/**
 * Gives the largest groups a colour each, and greys to the rest and to the unknown.
 * @param {Page} page @param {string} of A dimension, or a group of counts. @param {Part[]} parts
 * @returns {{name: string, values: string[], colour: string, href?: string}[]}
 */
export function colourGroups(page, of, parts) {
  const all = [...Map.groupBy(parts, ({ value }) => value)]
    .map(([value, own]) => ({
      value,
      count: sum(own.map((part) => part.count)),
      requests: sum(own.map((part) => part.requests)),
      selects: own.flatMap(({ filters }) => (filters ? [filters] : [])),
    }))
    .filter(({ count }) => count > 0);
  const known = all.filter(({ value }) => value).sort((a, b) => b.count - a.count);
  const [busiest] = known.toSorted((a, b) => b.requests - a.requests);
  const [top, rest] = topAndRest(known, COLOURS.length - 1, (group) => Number(group === busiest));
  // Values that are not versions stay as they were ranked.
  const ordered = newestFirst(top, ({ selects }) =>
    selects[0]?.version === undefined ? undefined : selects[0],
  );
  const colours = coloursOf(
    of,
    ordered.map(({ value }) => value),
  );

  const group = (/** @type {(typeof all)[number]} */ { value, selects }) => ({
    name: valueName(value, of),
    values: [value],
    colour: colours.get(value) ?? "--series-unknown",
    href: selects.length > 0 ? page.filterLink(...selects) : undefined,
  });
  const folded = {
    name: `${rest.length} more`,
    values: rest.map(({ value }) => value),
    colour: "--series-rest",
  };
  return [
    ...ordered.map(group),
    ...(rest.length > 0 ? [folded] : []),
    ...all.filter(({ value }) => !value).map(group),
  ];
}
