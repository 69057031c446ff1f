// Settings: who uses each value of any setting, and so who would notice its removal.

import { topAndRest } from "../components/bars.js";
import { card, noData, panel } from "../components/card.js";
import { legend } from "../components/chart.js";
import { searchList } from "../components/search-list.js";
import { table, twoLines } from "../components/table.js";
import { together, valuesOf } from "../figures/breakdown.js";
import { colourGroups, dailyShares } from "../figures/daily.js";
import { h } from "../lib/dom.js";
import { compact, count, counted, percent, ratio, sum } from "../lib/format.js";
import { newestFirst, withValues } from "../lib/groups.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";
import { Route } from "../lib/route.js";

/** @import { Source } from "../lib/source.js" */
/** @import { BreakdownRow, Dimension, Loader } from "../lib/types.js" */

/** @typedef {Awaited<ReturnType<typeof valuesOf>>["known"][number]} Row */

/** @type {Record<string, string>} */
const GROUPS = { llm: "LLM", visualGen: "VisualGen", setting: "" };
// What a session reports beside its options, and nobody chose.
const NOT_CHOSEN = /^(failed|priorStartup|startupState|architectureClassHash|\w+DurationSec$)/;
const MEASURES = /** @type {const} */ (["sessions", "deployments", "requests"]);
// More values than this would not fit in a URL.
const MOST_FILTER_VALUES = 100;

/** @type {import("../views.js").View} */
export const settings = {
  title: "Settings",
  subtitle: "Who would notice if an option went away.",
  async cards(page, source) {
    const { dimensions } = await source.fields();
    const all = Object.keys(GROUPS).flatMap((group) =>
      dimensions
        .filter((dimension) => dimension.group === group && !NOT_CHOSEN.test(dimension.name))
        .sort((a, b) => nameOf(a.name).localeCompare(nameOf(b.name), "en")),
    );
    const asked = page.route.option("setting") ?? "features.cuda_graphs";
    const chosen = dimensions.find(({ name }) => name === asked);
    const figures = chosen
      ? [
          card(page, nameOf(chosen.name), shares(chosen)),
          card(page, "By version", byVersion(chosen.name)),
          card(page, "Over time", {
            Sessions: dailyShares(chosen.name, "sessions"),
            Requests: dailyShares(chosen.name, "requests"),
          }),
        ]
      : panel("No such setting", noData("No manifest lists it. Pick another.").body);
    return h(
      "div",
      { class: "wide with-sidebar" },
      panel("Pick a setting", picker(all, asked)),
      h("div", { class: "column" }, figures),
    );
  },
};

/** @param {Dimension[]} all @param {string} chosen */
const picker = (all, chosen) =>
  searchList(
    `Search ${counted(all.length, "setting")}`,
    all,
    ({ name, products = [] }) => `${name} ${nameOf(name)} ${products.join(" ")}`,
    (matches) => {
      // The route as it is now, with the search's text.
      const route = new Route(location.hash);
      const item = (/** @type {Dimension} */ { name, group }) => {
        const href = route.withOptions({ setting: name });
        const current = name === chosen && "true";
        const link = h(
          "a",
          { href, "aria-current": current, "data-key": name },
          nameOf(name),
          h("small", {}, GROUPS[group]),
        );
        return h("li", {}, link);
      };
      return h("ul", { class: "choices scrolls" }, matches.map(item));
    },
  );

/** @param {Dimension} setting @returns {Loader} */
const shares = ({ name, description }) =>
  async function load(source) {
    const { known, unknown, cut } = await valuesOf(source, name);
    if (known.length === 0)
      return noData(`Unknown for all ${counted(unknown?.sessions ?? 0, "session")}.`);

    // The members of one deployment may differ, so its rows can add up to more than there are.
    const values = known.map(({ filters }) => filterValue(filters[name]));
    const deployments =
      values.length <= MOST_FILTER_VALUES
        ? (await source.summary({ [name]: values })).deployments
        : sum(known.map((row) => row.deployments));
    const whole = { ...together([...known, ...cut]), deployments };
    /** @param {Pick<BreakdownRow, (typeof MEASURES)[number]>} row */
    const weigh = (row) =>
      MEASURES.map((m) => ({ n: row[m], share: row === unknown ? null : ratio(row[m], whole[m]) }));
    const cells = (/** @type {Parameters<typeof weigh>[0]} */ row) =>
      weigh(row).map(({ n, share }) =>
        share === null ? compact(n) : twoLines(percent(share), compact(n)),
      );
    const link = (/** @type {Row} */ row) => source.page.filterLink(row.filters);
    const line = (/** @type {Row} */ row) => [
      h("a", { href: link(row) }, valueName(row.value)),
      ...cells(row),
    ];

    const [top, rest] = topAndRest(known, 8);
    const folded = {
      ...together([...rest, ...cut]),
      deployments: sum(rest.map((r) => r.deployments)),
    };
    const last = unknown ? [unknown] : [];
    const outOf = MEASURES.flatMap((m) =>
      whole[m] === null ? [] : counted(whole[m], m.slice(0, -1)),
    );
    return {
      body: [
        h("p", { class: "muted lead" }, description),
        table(
          "Values",
          [{ label: "Value" }, ...MEASURES.map((m) => ({ label: nameOf(m), numeric: true }))],
          [
            ...top.map(line),
            ...(rest.length ? [[`${rest.length} more`, ...cells(folded)]] : []),
            ...last.map(line),
          ],
        ),
      ],
      note: `Shares of those that report it: ${outOf.join(", ")}.\nUnknown for ${count(unknown?.sessions ?? 0)} of ${counted(whole.sessions + (unknown?.sessions ?? 0), "session")}. A deployment counts under each value that its members have.`,
      table: {
        columns: [
          { label: "Value" },
          ...MEASURES.flatMap((m) => [
            { label: nameOf(m), kind: /** @type {const} */ ("count") },
            { label: `Share of known ${m}`, kind: /** @type {const} */ ("share") },
          ]),
        ],
        rows: [...known, ...last].map((row) => [
          valueName(row.value),
          ...weigh(row).flatMap((c) => [c.n, c.share]),
        ]),
        links: [...known, ...last].map(link),
      },
    };
  };

/** The API groups by two dimensions at most, so each product is asked for apart. @param {Source} source @param {string} setting */
async function versionRows(source, setting) {
  const products = (await source.breakdown("product")).rows.map(({ key }) => filterValue(key[0]));
  const ofProduct = async (/** @type {string} */ product) => {
    const { rows } = await source.breakdown(`version,${setting}`, { product });
    return rows.map((row) => ({ ...row, key: [product, ...row.key] }));
  };
  return withValues("version", (await Promise.all(products.map(ofProduct))).flat());
}

/** @param {string} setting @returns {Loader} */
const byVersion = (setting) => async (source) => {
  const rows = await versionRows(source, setting);
  const parts = rows.map(({ key, value, filters, sessions }) => ({
    version: filterValue(value),
    release: filters,
    value: filterValue(key[2]),
    filters: { [setting]: key[2] },
    count: sessions,
  }));
  if (parts.every(({ value }) => value === "")) return noData("No version reports it.");

  const groups = colourGroups(source.page, parts);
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
    note: "Shares of each version's sessions.",
    table: {
      columns: [
        { label: "Version" },
        { label: "Value" },
        ...MEASURES.map((m) => ({ label: nameOf(m), kind: /** @type {const} */ ("count") })),
      ],
      rows: rows.map((row) => [
        valueName(row.value),
        valueName(row.key[2]),
        ...MEASURES.map((m) => row[m]),
      ]),
    },
  };
};
