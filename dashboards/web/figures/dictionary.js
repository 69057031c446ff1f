// The dictionary: what can be collected and filtered on, and what the pages' words mean.

import { searchList } from "../components/search-list.js";
import { table, twoLines } from "../components/table.js";
import { h, prose } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { REASONS, TERMS } from "../lib/glossary.js";
import { nameOf } from "../lib/names.js";
import { GROUPS } from "./counts.js";

/** @import { Fields, Json, Loader } from "../lib/types.js" */

/** @typedef {{name: string, label: string, kind: string, description: string, values: string[]}} Entry */

const SHOWN_VALUES = 12;

/** What the pages call it, unless that is its name. @param {string} name */
function labelOf(name) {
  const heading = /etrics(Json)?\./.test(name) && GROUPS[name.split(".").at(-1) ?? ""]?.[0];
  const labels = new Set([nameOf(name), heading || nameOf(name)]);
  return [...labels].filter((label) => !name.endsWith(label)).join("; ");
}

/** @param {Json[]} entries @param {string} noun @returns {Entry[]} */
const ofApi = (entries, noun) =>
  entries.map(({ name, type, group, kind, description, values }) => ({
    name,
    label: labelOf(name),
    kind: `${noun}: ${type ?? group ?? kind}`,
    description,
    values: values.map((/** @type {unknown} */ value) => String(value) || '""'),
  }));

/** @param {Record<string, string>} meanings @param {string} kind @returns {Entry[]} */
const ofPages = (meanings, kind) =>
  Object.entries(meanings).map(([name, description]) => ({
    name,
    label: "",
    kind,
    description,
    values: [],
  }));

/** @type {Record<string, {entries: (fields: Fields) => Entry[], note: string}>} */
const PARTS = {
  Terms: { entries: () => ofPages(TERMS, "term"), note: "terms of the pages" },
  Fields: {
    entries: ({ fields }) => ofApi(fields, "field"),
    note: "fields, and the settings that the Filters tab lists. Whatever else is sent is dropped",
  },
  Filters: {
    entries: ({ dimensions }) => ofApi(dimensions, "filter"),
    note: "dimensions that every page and API call can be filtered on",
  },
  Metrics: {
    entries: ({ metrics }) => ofApi(metrics, "metric"),
    note: "declared by the products' manifests",
  },
  Reasons: {
    entries: () => ofPages(REASONS, "reason"),
    note: "reasons for refusing a report, or dropping a part of it",
  },
};

/** @type {(typeof PARTS)[string]} */
const ALL = {
  entries: (fields) => Object.values(PARTS).flatMap((part) => part.entries(fields)),
  note: "entries. Whatever is sent and is not listed here is dropped",
};

/** @param {Entry} entry */
function line({ name, label, kind, description, values }) {
  const more = values.length - SHOWN_VALUES;
  const listed = values.slice(0, SHOWN_VALUES).join(", ");
  return [
    twoLines(
      kind === "term" ? name : h("code", {}, name),
      [label, kind].filter(Boolean).join(" · "),
    ),
    twoLines(prose(description), more > 0 ? `${listed}, and ${count(more)} more` : listed),
  ];
}

/** @param {(typeof PARTS)[string]} part @returns {Loader} */
const searchable = (part) => async (source) => {
  const entries = part.entries(await source.fields());
  const headings = [{ label: "Name" }, { label: "Meaning and values" }];
  return {
    body: searchList(
      source.page.route,
      "Search names, meanings and values",
      entries,
      (e) => `${e.name} ${e.label} ${e.description} ${e.values.join(" ")}`,
      (matches) => table("Entries", headings, matches.map(line), "tall prose"),
    ),
    note: `${count(entries.length)} ${part.note}.`,
    table: {
      columns: ["Name", "Kind", "Meaning", "Values", "On the pages"].map((label) => ({ label })),
      rows: entries.map((e) => [e.name, e.kind, e.description, e.values.join(" "), e.label]),
    },
  };
};

export const dictionaryTabs = Object.fromEntries(
  Object.entries({ All: ALL, ...PARTS }).map(([tab, part]) => [tab, searchable(part)]),
);
