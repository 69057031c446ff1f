// Sessions by two dimensions at once, shaded so that the common pairs stand out.

import { topAndRest } from "../components/bars.js";
import { card, noData } from "../components/card.js";
import { select } from "../components/controls.js";
import { table } from "../components/table.js";
import { h } from "../lib/dom.js";
import { count, counted, sum } from "../lib/format.js";
import { FOLDED, filterValue, isUnknown, nameOf, valueName } from "../lib/names.js";
import { go } from "../lib/route.js";

/** @import { Page } from "../lib/page.js" */
/** @import { BreakdownRow, Loader, Scope } from "../lib/types.js" */

/** One side's headings: its largest values, the rest, the unknown. @param {BreakdownRow[]} rows @param {number} side @param {string} dimension */
function headings(rows, side, dimension) {
  const byValue = Map.groupBy(rows, (row) => filterValue(row.key[side]));
  const size = (/** @type {string} */ value) =>
    sum((byValue.get(value) ?? []).map((row) => row.sessions));
  const known = [...byValue.keys()]
    .filter((value) => !isUnknown(value))
    .sort((a, b) => size(b) - size(a));
  const unknown = [...byValue.keys()].filter(isUnknown);
  const [top, rest] = topAndRest(known, 6);
  const single = (/** @type {string} */ value) => ({
    name: valueName(value, dimension),
    values: [value],
  });
  return [
    ...top.map(single),
    ...(rest.length ? [{ name: `${rest.length} more`, values: rest }] : []),
    ...(unknown.length ? [{ ...single(""), values: unknown }] : []),
  ];
}

/** @param {string} down @param {string} across @param {Scope} scope @returns {Loader} */
export const matrix = (down, across, scope) => async (source) => {
  const { rows, truncated } = await source.breakdown(`${down},${across}`, source.within(scope));
  if (rows.length === 0) return noData("No sessions.");

  const [lines, columns] = [headings(rows, 0, down), headings(rows, 1, across)];
  /** @param {string[]} first @param {string[]} [second] */
  const sessions = (first, second) =>
    sum(
      rows
        .filter(({ key }) => first.includes(filterValue(key[0])))
        .filter(({ key }) => !second || second.includes(filterValue(key[1])))
        .map((row) => row.sessions),
    );
  const most = Math.max(...lines.flatMap((l) => columns.map((c) => sessions(l.values, c.values))));
  /** @param {Record<string, string[]>} filters @param {string} text @param {number} [heat] */
  const link = (filters, text, heat) => {
    const href = !Object.values(filters).flat().includes(FOLDED) && source.page.route.with(filters);
    return h("a", { href, class: heat && "heat", "--heat": heat }, text);
  };

  const body = table(
    `Sessions by ${nameOf(down)} and ${nameOf(across)}`,
    [
      { label: nameOf(down) },
      ...columns.map((c) => ({ label: link({ [across]: c.values }, c.name), numeric: true })),
      { label: "All", numeric: true },
    ],
    lines.map((line) => [
      link({ [down]: line.values }, line.name),
      ...columns.map(({ values }) => {
        const n = sessions(line.values, values);
        return n > 0 && link({ [down]: line.values, [across]: values }, count(n), n / most);
      }),
      count(sessions(line.values)),
    ]),
    "matrix",
  );
  const total = counted(sum(rows.map((row) => row.sessions)), "session");
  return {
    body,
    note: `${total} ${truncated ? `in the ${count(rows.length)} most common pairs` : "in all"}. Columns: ${nameOf(across)}.`,
    table: {
      columns: [
        { label: nameOf(down) },
        { label: nameOf(across) },
        { label: "Sessions", kind: "count" },
      ],
      rows: rows.map(({ key, sessions }) => [
        valueName(key[0], down),
        valueName(key[1], across),
        sessions,
      ]),
    },
  };
};

/** A card in which the reader picks both sides. @param {Page} page @param {string[]} dimensions @param {Scope} scope */
export function pairsCard(page, dimensions, scope) {
  /** @param {string} option @param {string} label @param {string[]} from */
  const picker = (option, label, from) => {
    const chosen = from.find((name) => name === page.route.option(option)) ?? from[0] ?? "";
    const choose = (/** @type {string} */ name) => go(page.route.withOptions({ [option]: name }));
    const input = select(
      label,
      from.map((name) => [name, nameOf(name)]),
      chosen,
      choose,
    );
    return { chosen, input };
  };
  const down = picker("rows", "Rows", dimensions);
  const others = dimensions.filter((name) => name !== down.chosen);
  const across = picker("columns", "Columns", others);
  return card(page, "Options that go together", matrix(down.chosen, across.chosen, scope), {
    wide: true,
    subject: `${nameOf(down.chosen)} with ${nameOf(across.chosen)}`,
    aside: h("div", { class: "row muted" }, down.input, "with", across.input),
  });
}
