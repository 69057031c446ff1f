// How often something goes wrong for each value of a dimension: totals over totals, never a mean.

import { barList, topAndRest } from "../components/bars.js";
import { count, counted, ratio, sum } from "../lib/format.js";
import { groupedBy, withValues } from "../lib/groups.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";

/** @import { Source } from "../lib/source.js" */
/** @import { Figure, Key, Loader } from "../lib/types.js" */

/**
 * @typedef {{key: Key[], sessions: number, part: number | null, whole: number | null}} Fraction
 *
 * @typedef {object} Rate
 * @property {[string, string]} headings Of the part and of the whole.
 * @property {(source: Source, by: string) => Promise<{rows: Fraction[], meaning: string}>} load
 * @property {(source: Source) => Figure | Promise<Figure>} ifEmpty
 */

const SHOWN = 6;
// Added to each whole when picking the rows to show, so that 1 in 1 does not push out 40 in 100.
const DAMPING = 10;

/** @param {{part: number, whole: number}[]} some */
const add = (some) => ({
  part: sum(some.map(({ part }) => part)),
  whole: sum(some.map(({ whole }) => whole)),
});

/** Errors without a request have no rate, and come last. @param {{part: number, whole: number}} row */
const rateOf = ({ part, whole }) => ratio(part, whole) ?? 0;

/** @param {string} dimension @param {Rate} rate @returns {Loader} */
const rates = (dimension, { headings, load, ifEmpty }) =>
  async function draw(source) {
    const { rows, meaning } = await load(source, groupedBy(dimension));
    // A row that knows only one side of its rate would pass for a rate of zero, or of infinity.
    const isKnown = (/** @type {Fraction} */ row) => row.part !== null && row.whole !== null;
    const unknown = sum(rows.filter((row) => !isKnown(row)).map((row) => row.sessions));
    const caveat = unknown ? ` Unknown for ${counted(unknown, "session")}.` : "";
    const all = withValues(dimension, rows.filter(isKnown))
      .map((row) => ({
        name: valueName(row.value, dimension),
        href: source.page.filterLink(row.filters),
        id: filterValue(row.key),
        part: row.part ?? 0,
        whole: row.whole ?? 0,
      }))
      .filter(({ part, whole }) => part || whole)
      .sort((a, b) => rateOf(b) - rateOf(a) || b.part - a.part || b.whole - a.whole);
    if (all.length === 0) return { ...(await ifEmpty(source)), note: caveat };

    const [largest] = all.toSorted((a, b) => b.whole - a.whole);
    const [top, rest] = topAndRest(all, SHOWN, (row) =>
      row === largest ? Infinity : row.part / (row.whole + DAMPING),
    );
    const folded = rest.length ? [{ name: `${rest.length} more`, apart: true, ...add(rest) }] : [];
    const bars = [...top, ...folded].map(({ part, whole, ...bar }) => ({
      ...bar,
      length: rateOf({ part, whole }),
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
