// How many sessions have each of several switches on, out of those that say.

import { barList } from "../components/bars.js";
import { noData } from "../components/card.js";
import { ratio, sum } from "../lib/format.js";
import { nameOf } from "../lib/names.js";

/** @import { Loader, Scope } from "../lib/types.js" */

/** @param {string[]} switches Boolean dimensions. @param {Scope} scope @returns {Loader} */
export const features = (switches, scope) => async (source) => {
  const tally = async (/** @type {string} */ dimension) => {
    const { rows } = await source.breakdown(dimension, source.within(scope));
    const [on = 0, off = 0, unknown = 0] = [true, false, null].map((value) =>
      sum(rows.filter((row) => row.key[0] === value).map((row) => row.sessions)),
    );
    const href = source.page.filterLink({ [dimension]: true });
    return { name: nameOf(dimension), href, on, off, unknown, share: ratio(on, on + off) };
  };
  const tallies = (await Promise.all(switches.map(tally))).sort(
    (a, b) => (b.share ?? -1) - (a.share ?? -1),
  );
  if (tallies.every(({ share }) => share === null)) return noData("No session reports these.");

  const bars = tallies.map(({ name, href, on, off, share }) => ({
    name,
    href,
    length: share ?? 0,
    cells: [
      { count: share === null ? null : on, share },
      { count: on + off, share: null },
    ],
  }));
  return {
    body: barList("Feature", ["On", "Known"], bars),
    note: "Each share is of the sessions that report that feature, on or off.",
    table: {
      columns: [
        { label: "Feature" },
        { label: "On", kind: "count" },
        { label: "Off", kind: "count" },
        { label: "Unknown", kind: "count" },
        { label: "Share of known sessions", kind: "share" },
      ],
      rows: tallies.map(({ name, on, off, unknown, share }) => [name, on, off, unknown, share]),
      links: tallies.map(({ href }) => href),
    },
  };
};
