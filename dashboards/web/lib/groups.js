// Rows grouped by one dimension, each with the filters that select it.
//
// Two products may have the same version, so versions are always grouped by product too.

import { filterValue, isUnknown } from "./names.js";
import { byRelease } from "./versions.js";

/** @import { Filters, Key } from "./types.js" */

/** The API's `by` for a dimension. @param {string} dimension */
export const groupedBy = (dimension) => (dimension === "version" ? "product,version" : dimension);

/**
 * Gives each row one value, null if unknown, and its filters. Among several products, a version names its own.
 * @template {{key: Key[]}} Row
 * @param {string} dimension @param {Row[]} rows Asked for with `groupedBy`.
 * @returns {(Row & {value: Key, filters: Filters})[]}
 */
export function withValues(dimension, rows) {
  const isMixed = rows.some(({ key }) => key[0] !== rows[0]?.key[0]);
  return rows.map((row) => {
    const [first = null, version = null] = row.key;
    if (dimension !== "version") {
      return { ...row, value: isUnknown(first) ? null : first, filters: { [dimension]: first } };
    }
    const value = isMixed ? `${filterValue(first)} ${filterValue(version) || "unknown"}` : version;
    return { ...row, value, filters: { product: first, version } };
  });
}

/**
 * Each product's versions together, the latest first. The products keep their order.
 * @template Item @param {Item[]} items @param {(item: Item) => Filters | undefined} filtersOf
 */
export function newestFirst(items, filtersOf) {
  const version = (/** @type {Item} */ item) => filterValue(filtersOf(item)?.version);
  const products = Map.groupBy(items, (item) => filtersOf(item)?.product);
  return [...products.values()].flatMap((own) =>
    own.sort((a, b) => byRelease(version(b), version(a))),
  );
}
