// How often something goes wrong for each value of a dimension: totals over totals, never a mean.

import { barList, topAndRest } from "../components/bars.js";
import { noData } from "../components/card.js";
import { count, counted, ratio, sum } from "../lib/format.js";
import { groupedBy, withValues } from "../lib/groups.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";

/** @import { BreakdownRow, Loader } from "../lib/types.js" */

/**
 * @typedef {object} Rate
 * @property {[string, string]} headings Of the part and of the whole.
 * @property {(row: BreakdownRow) => [number | null, number | null]} of The part and the whole.
 * @property {string} meaning
 */

/** @param {string} dimension @param {Rate} rate @returns {Loader} */
const rates = (dimension, { headings, of, meaning }) =>
  async function load(source) {
    const { rows } = await source.breakdown(groupedBy(dimension));
    // A row that knows only one side of its rate would pass for a rate of zero, or of infinity.
    const isKnown = (/** @type {BreakdownRow} */ row) => !of(row).includes(null);
    const unknown = sum(rows.filter((row) => !isKnown(row)).map((row) => row.sessions));
    const caveat = unknown ? ` Unknown for ${counted(unknown, "session")}.` : "";
    const all = withValues(dimension, rows.filter(isKnown))
      .map((row) => ({
        name: valueName(row.value, dimension),
        href: source.page.filterLink(row.filters),
        id: filterValue(row.key),
        part: of(row)[0] ?? 0,
        whole: of(row)[1] ?? 0,
      }))
      .filter(({ part, whole }) => part || whole)
      .sort((a, b) => b.part - a.part || b.whole - a.whole);
    if (all.length === 0)
      return noData(unknown ? caveat : `No ${headings[1].toLowerCase()} were reported.`);

    /** @param {{part: number, whole: number}[]} some */
    const add = (some) => ({
      part: sum(some.map(({ part }) => part)),
      whole: sum(some.map(({ whole }) => whole)),
    });
    const [top, rest] = topAndRest(all, 6);
    const folded = rest.length ? [{ name: `${rest.length} more`, apart: true, ...add(rest) }] : [];
    const bars = [...top, ...folded].map(({ part, whole, ...bar }) => ({
      ...bar,
      cells: [
        { count: part, share: ratio(part, whole) },
        { count: whole, share: null },
      ],
    }));
    const total = add(all);
    return {
      body: barList(nameOf(dimension), headings, bars, { badNews: true }),
      note: `${meaning}\nIn all, ${count(total.part)} in ${count(total.whole)}.${caveat}`,
      table: {
        columns: [
          { label: nameOf(dimension) },
          { label: headings[0], kind: "count" },
          { label: headings[1], kind: "count" },
          { label: "Rate", kind: "share" },
        ],
        rows: all.map(({ name, part, whole }) => [name, part, whole, ratio(part, whole)]),
        links: all.map(({ href }) => href),
      },
    };
  };

/** One tab each for version, GPU and model. @param {Rate} rate */
export const ratesByCause = (rate) => ({
  Version: rates("version", rate),
  GPU: rates("gpuName", rate),
  Model: rates("model", rate),
});
