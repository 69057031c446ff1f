// Who uses each value of one setting, among the sessions that could have it.

import { topAndRest } from "../components/bars.js";
import { noData, none, withNote } from "../components/card.js";
import { legend } from "../components/chart.js";
import { hasDeployments } from "../components/stats.js";
import { table, twoLines } from "../components/table.js";
import { h, prose } from "../lib/dom.js";
import { compact, count, counted, percent, ratio, sum } from "../lib/format.js";
import { newestFirst, withValues } from "../lib/groups.js";
import { scopeOf } from "../lib/in-view.js";
import { filterValue, isUnknown, nameOf, valueName } from "../lib/names.js";
import { largerShare, together, valuesOf } from "./breakdown.js";
import { colourGroups } from "./colours.js";
import { RELAYED, markRelays, ownRequests, viaContextServers } from "./requests.js";

/** @import { Source } from "../lib/source.js" */
/** @import { BreakdownRow, Column, Dimension, Loader } from "../lib/types.js" */

/** @typedef {Awaited<ReturnType<typeof valuesOf>>["known"][number]} Row */
/** @typedef {Pick<BreakdownRow, (typeof MEASURES)[number]>} Amounts */

const MEASURES = /** @type {const} */ (["sessions", "deployments", "requests"]);
const SHOWN = 8;
// More values than this would not fit in a URL.
const MOST_FILTER_VALUES = 100;
const NOT_APPLICABLE = "No session in view is of a product and runtime that has this setting.";
const VIA_CONTEXT = "Via context servers";

/** The members of one deployment may differ, so its rows can add up to more than there are. @param {Source} source @param {Dimension} setting @param {Row[]} known */
async function deploymentsOf(source, setting, known) {
  if (known.length > MOST_FILTER_VALUES) return sum(known.map((row) => row.deployments));
  const values = known.map(({ key }) => filterValue(key[0]));
  const query = { ...source.within(scopeOf(setting)), [setting.name]: values };
  return (await source.unlisted.summary(query)).deployments;
}

/** @param {Dimension} setting @returns {Loader} */
export const valueShares = (setting) =>
  async function load(source) {
    const { name, description } = setting;
    const scope = scopeOf(setting);
    const [{ known, unknown, cut, hasRelays }, context] = await Promise.all([
      valuesOf(source, name, scope),
      viaContextServers(source, name, scope),
    ]);
    if (known.length === 0) {
      return unknown
        ? noData(`Unknown for all ${counted(unknown.sessions, "session")}.`)
        : none(NOT_APPLICABLE);
    }
    const whole = {
      ...together([...known, ...cut]),
      deployments: await deploymentsOf(source, setting, known),
    };
    const measures = MEASURES.filter((m) => m !== "deployments" || hasDeployments(whole));
    const hasContext = context.requests.size > 0;

    const weigh = (/** @type {Amounts} */ row) =>
      measures.map((m) => ({ n: row[m], share: row === unknown ? null : ratio(row[m], whole[m]) }));
    const cells = (/** @type {Amounts} */ row) =>
      weigh(row).map(({ n, share }) =>
        share === null ? compact(n) : twoLines(percent(share), compact(n)),
      );
    /** A last cell, if there is such a column. Zero where no context server has the value. @param {Row[]} rows */
    const viaContext = (rows) => {
      const own = rows.map(({ key }) => context.requests.get(filterValue(key[0])));
      return hasContext ? [own.every((n) => n === null) ? null : sum(own)] : [];
    };
    const link = (/** @type {Row} */ row) => source.page.sessionsLink(...row.selects);
    const line = (/** @type {Row} */ row) => [
      h("a", { href: link(row), title: "List these sessions" }, valueName(row.value, name)),
      ...cells(row),
      ...viaContext([row]).map(compact),
    ];

    const [top, rest] = topAndRest(known, SHOWN, largerShare(whole));
    const folded = {
      ...together([...rest, ...cut]),
      deployments: sum(rest.map((row) => row.deployments)),
    };
    const last = unknown ? [unknown] : [];
    const headings = [...measures.map(nameOf), ...(hasContext ? [VIA_CONTEXT] : [])];
    const outOf = measures.flatMap((m) =>
      whole[m] === null ? [] : counted(whole[m], m.slice(0, -1)),
    );
    /** @type {Column[]} */
    const columns = measures.flatMap((m) => [
      { label: nameOf(m), kind: "count" },
      { label: `Share of known ${m}`, kind: "share" },
    ]);
    if (hasContext) columns.push({ label: VIA_CONTEXT, kind: "count" });
    const figure = {
      body: [
        h("p", { class: "muted lead" }, prose(description)),
        table(
          "Values",
          [{ label: "Value" }, ...headings.map((label) => ({ label, numeric: true }))],
          [
            ...top.map(line),
            ...(rest.length
              ? [[`${rest.length} more`, ...cells(folded), ...viaContext(rest).map(compact)]]
              : []),
            ...last.map(line),
          ],
        ),
      ],
      table: {
        columns: [{ label: nameOf(name) }, ...columns],
        rows: [...known, ...last].map((row) => [
          valueName(row.value, name),
          ...weigh(row).flatMap((c) => [c.n, c.share]),
          ...viaContext([row]),
        ]),
        links: [...known, ...last].map(link),
      },
    };
    const unknowns = unknown?.sessions ?? 0;
    return withNote(
      figure,
      `Shares of those that report it: ${outOf.join(", ")}.`,
      `Unknown for ${count(unknowns)} of the ${counted(whole.sessions + unknowns, "session")} that could have it.`,
      hasDeployments(whole) && "A deployment counts under each value that its members have.",
      hasRelays && RELAYED,
      hasContext &&
        `“${VIA_CONTEXT}” is ${context.isFloor ? "a lower bound of " : ""}the requests of the deployments whose context servers have the value.`,
    );
  };

/** The API groups by two dimensions at most, so each product is asked for apart. @param {Source} source @param {Dimension} setting */
async function versionRows(source, setting) {
  const [scope, by] = [scopeOf(setting), `version,${setting.name}`];
  const products = await source.unlisted.breakdown("product", source.within(scope));
  const ofProduct = async (/** @type {string} */ product) => {
    const own = { ...scope, product: [product] };
    /** @type {{rows: BreakdownRow[]}} */
    const { rows } = await ownRequests(source, "breakdown", { by }, own);
    const marked = await markRelays(source, rows, by, source.within(own));
    return marked.map((row) => ({ ...row, key: [product, ...row.key] }));
  };
  const rows = await Promise.all(products.rows.map(({ key }) => ofProduct(filterValue(key[0]))));
  return withValues("version", rows.flat());
}

/** @param {Dimension} setting @returns {Loader} */
export const valuesByVersion = (setting) => async (source) => {
  const { name } = setting;
  const rows = await versionRows(source, setting);
  if (rows.length === 0) return none(NOT_APPLICABLE);
  const parts = rows.map(({ key, value, filters, sessions, requests }) => ({
    version: filterValue(value),
    release: filters,
    value: isUnknown(key[2]) ? "" : filterValue(key[2]),
    filters: { [name]: key[2] },
    count: sessions,
    requests,
  }));
  if (parts.every(({ value }) => value === "")) return noData("No version reports it.");

  const groups = colourGroups(source.page, name, parts);
  const ordered = newestFirst(parts, ({ release }) => release);
  const versions = [...Map.groupBy(ordered, ({ version }) => version)];
  const line = (/** @type {(typeof versions)[number]} */ [version, own]) => {
    const total = sum(own.map((part) => part.count));
    const slices = groups.flatMap(({ name, values, colour }) => {
      const share = sum(own.map((p) => (values.includes(p.value) ? p.count : 0))) / total;
      return share
        ? {
            title: `${name}: ${percent(share)}`,
            "--share": share * 100,
            "--colour": `var(${colour})`,
          }
        : [];
    });
    const label = slices.map(({ title }) => title).join(", ");
    return [
      h("a", { href: source.page.filterLink({ ...own[0]?.release }) }, valueName(version)),
      h(
        "div",
        { class: "stack", role: "img", "aria-label": label },
        slices.map((slice) => h("span", slice)),
      ),
      count(total),
    ];
  };
  const body = table(
    "Values by version",
    [{ label: "Version" }, { label: "Values" }, { label: "Sessions", numeric: true }],
    versions.map(line),
    "tall stacks",
  );
  return {
    body: [body, legend(groups)],
    note: "Shares of each version's sessions that could have it.",
    table: {
      columns: [
        { label: "Version" },
        { label: nameOf(name) },
        ...MEASURES.map((m) => ({ label: nameOf(m), kind: /** @type {const} */ ("count") })),
      ],
      rows: rows.map((row) => [
        valueName(row.value),
        valueName(row.key[2], name),
        ...MEASURES.map((m) => row[m]),
      ]),
    },
  };
};
