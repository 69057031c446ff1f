// A list of names and values from one session's snapshot.

import { scrollBox } from "../components/controls.js";
import { dimensionNamed } from "../lib/dictionary.js";
import { h } from "../lib/dom.js";
import { UNKNOWN, count, duration, moment } from "../lib/format.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";

/** @import { Source } from "../lib/source.js" */
/** @import { Json, Key } from "../lib/types.js" */

const MOST_UNSCROLLED = 24;

/** Nested values under dotted names. @param {Json} values @param {string} [path] @returns {[string, Key][]} */
const flatten = (values, path = "") =>
  Object.entries(values).flatMap(([name, value]) =>
    value?.constructor === Object ? flatten(value, `${path}${name}.`) : [[path + name, value]],
  );

/** Names and values. A value that is a dimension leads to the sessions that share it. @param {Source} source @param {string} title @param {Json} values @param {string} prefix */
export function factList(source, title, values, prefix) {
  const entries = flatten(values);
  const fact = (/** @type {[string, Key]} */ [name, value]) => {
    const isSetting = prefix === "setting.";
    const isListed = ["setting.", "metric.", "label."].includes(prefix);
    const dimension = [prefix + name, ...(isListed ? [] : [name])].find(dimensionNamed);
    const key = isSetting && value === null ? "unset" : value;
    const href =
      dimension &&
      key !== null &&
      source.page.route.to("sessions", { [dimension]: filterValue(key) });
    const text = shown(name, key, dimension);
    return h(
      "div",
      {},
      h("dt", {}, isListed ? name : name.split(".").map(nameOf).join(" › ")),
      h("dd", { class: key === null && "muted" }, href ? h("a", { href }, text) : text),
    );
  };
  const list = h("dl", { class: "facts" }, entries.map(fact));
  return {
    body: entries.length > MOST_UNSCROLLED ? scrollBox(`${title}, values`, list) : list,
    table: {
      columns: [{ label: "Name" }, { label: "Value" }],
      rows: entries.map(([name, value]) => [
        name,
        Array.isArray(value) ? JSON.stringify(value) : value,
      ]),
    },
  };
}

/** @param {string} name @param {Key} value @param {string} [dimension] */
function shown(name, value, dimension) {
  if (value === null) return UNKNOWN;
  if (typeof value === "number" && name.endsWith("Sec")) return duration(value);
  if (typeof value === "string" && name.endsWith("Seen")) return `${moment(value)} UTC`;
  return Number.isInteger(value) ? count(Number(value)) : valueName(value, dimension);
}
