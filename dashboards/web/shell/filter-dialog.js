// Filtering on any dimensions: pick one, tick any of its values, and go on to the next.

import { field, searchBox } from "../components/controls.js";
import { openDialog } from "../components/dialog.js";
import { matching } from "../components/search-list.js";
import { dictionary } from "../lib/dictionary.js";
import { fill, h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { dimensionsInView } from "../lib/in-view.js";
import {
  FOLDED,
  RUNTIME_NAMES,
  filterValue,
  filterWords,
  nameOf,
  valueName,
} from "../lib/names.js";
import { go } from "../lib/route.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Dimension } from "../lib/types.js" */

/** @typedef {Record<string, string[]>} Ticks Each dimension's ticked values. */

/** @type {Record<string, string>} */
const GROUP_NAMES = { ...RUNTIME_NAMES, setting: "Settings" };
const MOST_VALUES_UNSEARCHED = 12;
const MOST_VALUES_LISTED = 200;

/** @param {Page} page */
export function openFilterDialog(page) {
  // Kept apart from the checkboxes, which come and go with the dimension and may still be loading.
  const ticks = page.route.filters;
  const summary = h("p", { class: "note", "aria-live": "polite" });
  const summarize = () => {
    const filters = Object.entries(ticks).filter(([, values]) => values.length > 0);
    const words = filters.map(([name, values]) => filterWords(name, values));
    fill(summary, words.map(({ subject, chosen }) => `${subject} ${chosen}`).join(" · "));
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go(page.route.with(ticks));
    dialog.close();
  };
  const form = page.live(async (source) => {
    const inView = new Set(await dimensionsInView(source));
    const dimensions = dictionary.dimensions.filter((d) => inView.has(d) || d.name in ticks);
    const values = h("div");
    const picker = dimensionPicker(dimensions, (name) =>
      fill(values, name ? valueList(page, name, ticks) : nothing("No dimension matches.")),
    );
    const apply = h("button", { class: "primary" }, "Apply");
    return h(
      "form",
      { class: "column", onsubmit, onchange: summarize },
      picker,
      values,
      summary,
      apply,
    );
  });
  summarize();
  const dialog = openDialog("Filter every page", form);
  dialog.classList.add("small");
}

/** @param {string} text */
const nothing = (text) => h("p", { class: "no-data" }, text);

/** A search box in which Enter does not apply the filters. @param {string} label @param {(text: string) => void} search */
function quietSearch(label, search) {
  const box = searchBox(label, search);
  box.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  return box;
}

/** @param {Dimension[]} dimensions @param {(name: string) => void} choose Gets "" if there is none to choose. */
function dimensionPicker(dimensions, choose) {
  const picker = h("select", { onchange: () => choose(picker.value) });
  const offer = (/** @type {string} */ text) => {
    const before = picker.value;
    const matches = matching(dimensions, ({ name }) => `${name} ${nameOf(name)}`, text);
    fill(picker, [...Map.groupBy(matches, ({ group }) => group)].map(optionGroup));
    const named = matches.find(({ name }) => nameOf(name).toLowerCase() === text.toLowerCase());
    const kept = matches.find(({ name }) => name === (before || "version"));
    picker.value = (named ?? kept ?? matches[0])?.name ?? "";
    if (picker.value !== before) choose(picker.value);
  };
  offer("");
  const search = quietSearch(`Search ${counted(dimensions.length, "dimension")}`, offer);
  return h("div", { class: "column" }, search, field("Dimension", picker));
}

/** @param {[string, Dimension[]]} entry */
const optionGroup = ([group, dimensions]) =>
  h(
    "optgroup",
    { label: GROUP_NAMES[group] ?? nameOf(group) },
    dimensions.map(({ name }) => h("option", { value: name }, nameOf(name))),
  );

/** The values that the other filters leave, and any that is ticked. @param {Page} page @param {string} dimension @param {Ticks} ticks */
const valueList = (page, dimension, ticks) =>
  page.live(async (source) => {
    const { rows } = await source.breakdown(dimension, { [dimension]: null });
    const sessions = new Map(rows.map((row) => [filterValue(row.key[0]), row.sessions]));
    sessions.delete(FOLDED);
    const absent = (ticks[dimension] ?? []).filter((value) => !sessions.has(value));
    // The two spellings of unknown share a name, and so a checkbox.
    const choices = [
      ...Map.groupBy([...absent, ...sessions.keys()], (value) => valueName(value, dimension)),
    ];
    if (choices.length === 0) return nothing("No session is left to filter.");

    const item = (/** @type {[string, string[]]} */ [name, values]) => {
      const onchange = () => {
        const others = (ticks[dimension] ?? []).filter((value) => !values.includes(value));
        ticks[dimension] = box.checked ? [...others, ...values] : others;
      };
      const checked = values.some((value) => ticks[dimension]?.includes(value));
      const box = h("input", { type: "checkbox", checked, onchange });
      const size = values.reduce((total, value) => total + (sessions.get(value) ?? 0), 0);
      return h("li", {}, h("label", {}, box, name, h("small", {}, counted(size, "session"))));
    };
    const list = h("ul", { class: "choices scrolls", "aria-label": "Values" });
    const show = (/** @type {string} */ text) => {
      const matches = matching(choices, ([name]) => name, text);
      const more = matches.length - MOST_VALUES_LISTED;
      const remark =
        more > 0 ? `${count(more)} more: search for them.` : !matches.length && "No value matches.";
      fill(
        list,
        matches.slice(0, MOST_VALUES_LISTED).map(item),
        remark && h("li", { class: "note" }, remark),
      );
    };
    show("");
    const search =
      choices.length > MOST_VALUES_UNSEARCHED && quietSearch("Search the values", show);
    return h("div", { class: "column" }, search, list);
  });
