// Metrics: whatever the manifests of the products in view declare, and the operators' labels.

import { barList } from "../components/bars.js";
import { card, noData, panel } from "../components/card.js";
import { stats } from "../components/stats.js";
import { dataTable } from "../components/table.js";
import { breakdown } from "../figures/breakdown.js";
import { PERCENTILES_COLUMN, percentiles, percentilesIn } from "../figures/counts.js";
import { stackedDays } from "../figures/daily.js";
import { dictionary } from "../lib/dictionary.js";
import { h } from "../lib/dom.js";
import { count, counted, ratio, sum } from "../lib/format.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { Figure, Loader, Metric, Table } from "../lib/types.js" */

/** @type {import("../views.js").View} */
export const metrics = {
  title: "Metrics",
  subtitle: "What each product's manifest declares, and how operators label their engines.",
  async cards(page, source) {
    const { rows } = await source.breakdown("product");
    const declared = rows.flatMap(({ key }) =>
      dictionary.metrics.filter((m) => m.product === key[0]),
    );
    const labels = dictionary.dimensions.filter(({ group }) => group === "label");
    const none = "No product in view declares a metric. One entry in its manifest adds one.";
    return [
      declared.length === 0 && panel("Declared metrics", h("p", { class: "no-data" }, none)),
      ...declared.map((metric) => metricCard(page, metric)),
      ...labels.map(({ name }) => card(page, `Label: ${nameOf(name)}`, breakdown(name))),
    ];
  },
};

/** @param {Page} page @param {Metric} metric */
function metricCard(page, metric) {
  const title = `${metric.product}: ${nameOf(metric.name)}`;
  if (metric.kind === "peak" || metric.kind === "choice") {
    const options = { scope: { product: [metric.product] }, buckets: metric.kind === "peak" };
    return card(page, title, described(metric, breakdown(metric.name, options)));
  }
  return card(page, title, {
    "In all": described(metric, (source) => inAll(source, metric)),
    "By version": described(metric, (source) => byVersion(source, metric)),
    "By day": described(metric, (source) => byDay(source, metric)),
  });
}

/** @param {Metric} metric @param {Loader} load @returns {Loader} */
const described = (metric, load) => async (source) => {
  const figure = await load(source);
  const expiry = metric.expires && `Not recorded from version ${metric.expires}.`;
  return { ...figure, note: [metric.description, expiry, figure.note].filter(Boolean).join(" ") };
};

const NOTHING = "No session counted any on these days, or none reports it.";

/** @param {Source} source @param {Metric} metric @param {Record<string, string>} [query] */
const usage = async (source, { name, product }, query) =>
  (await source.usage(name, { product, ...query })).rows;

/** @param {Source} source @param {Metric} metric @param {string} label @param {Record<string, string>} [also] */
const sessionsLink = (source, { name, product }, label, also) =>
  source.page.route.to("sessions", { product, counted: `${name}:${label}`, ...also });

/** @param {Metric} metric */
const heading = ({ kind }) => (kind === "histogram" ? "Bucket" : "Label");

/** @param {Source} source @param {Metric} metric @returns {Promise<Figure>} */
async function inAll(source, metric) {
  const [rows, { sessions }] = await Promise.all([
    usage(source, metric),
    source.summary({ product: metric.product }),
  ]);
  if (rows.length === 0) return noData(NOTHING);
  const total = sum(rows.map((row) => row.count));
  const marks = percentiles(rows);
  const bars = rows.map((row) => ({
    name: valueName(row.label, metric.name),
    href: sessionsLink(source, metric, row.label),
    cells: [
      { count: row.count, share: ratio(row.count, total) },
      { count: row.sessions, share: ratio(row.sessions, sessions) },
    ],
  }));
  return {
    body: [
      marks.length > 0 && stats(marks, { small: true }),
      barList(heading(metric), ["Count", "Sessions"], bars),
    ],
    note: `Shares of ${count(total)} in all, and of the product's ${counted(sessions, "session")}.`,
    table: {
      columns: [
        { label: heading(metric) },
        ...COUNTS,
        ...(marks.length > 0 ? [PERCENTILES_COLUMN] : []),
      ],
      rows: rows.map((row) => [
        valueName(row.label, metric.name),
        row.count,
        row.sessions,
        ...(marks.length > 0 ? [percentilesIn(row, marks)] : []),
      ]),
      links: bars.map(({ href }) => href),
    },
  };
}

/** @type {Table["columns"]} */
const COUNTS = ["Count", "Sessions"].map((label) => ({ label, kind: "count" }));

/** @param {Source} source @param {Metric} metric @returns {Promise<Figure>} */
async function byVersion(source, metric) {
  const rows = await usage(source, metric, { by: "version" });
  if (rows.length === 0) return noData(NOTHING);
  const table = {
    columns: [{ label: "Version" }, { label: heading(metric) }, ...COUNTS],
    rows: rows.map((row) => [
      valueName(row.key[0]),
      valueName(row.label, metric.name),
      row.count,
      row.sessions,
    ]),
    links: rows.map(({ key, label }) =>
      sessionsLink(source, metric, label, { version: filterValue(key[0]) }),
    ),
  };
  return { body: dataTable(`${metric.name} by version`, table), table };
}

/** @param {Source} source @param {Metric} metric @returns {Promise<Figure>} */
async function byDay(source, metric) {
  const rows = await usage(source, metric, { daily: "true" });
  if (rows.length === 0) return noData(NOTHING);
  const parts = rows.map((row) => ({ ...row, value: row.label }));
  return stackedDays(source.page, parts, {
    of: metric.name,
    heading: heading(metric),
    noun: "counts",
  });
}
