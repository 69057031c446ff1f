// The head of a page: its title, the dates, and the filters in force.

import { field, select } from "../components/controls.js";
import { openDialog } from "../components/dialog.js";
import { addDays } from "../lib/days.js";
import { h } from "../lib/dom.js";
import { longDay } from "../lib/format.js";
import { filterWords } from "../lib/names.js";
import { PRESETS } from "../lib/period.js";
import { go } from "../lib/route.js";
import { openFilterDialog } from "./filter-dialog.js";

/** @import { Page } from "../lib/page.js" */

/** @param {Page} page @param {string} title @param {string} subtitle */
export const toolbar = (page, title, subtitle) => [
  h(
    "div",
    { class: "page-head" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle)),
    h(
      "div",
      { class: "row" },
      h("button", { onclick: () => openFilterDialog(page) }, "Filter"),
      periodPicker(page),
    ),
  ),
  chips(page),
];

/** @param {Page} page */
function periodPicker(page) {
  const { name, from, to } = page.period;
  /** @type {[string, string][]} */
  const choices = Object.entries(PRESETS).map(([value, { label }]) => [value, label]);
  if (name === "custom") {
    choices.push([name, `${from ? longDay(from) : "The start"} to ${to ? longDay(to) : "today"}`]);
  }
  const picker = select("Period", [...choices, ["choose", "Choose days…"]], name, (period) => {
    if (period !== "choose") return go(page.route.with({ period, from: null, to: null }));
    picker.value = name;
    openDaysDialog(page);
  });
  return picker;
}

/** @param {Page} page */
function openDaysDialog({ period, today, route }) {
  const day = (/** @type {string} */ value) =>
    h("input", { type: "date", max: "9999-12-31", value });
  const [from, to] = [day(period.from ?? addDays(today, -29)), day(period.to ?? today)];
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const days = [from.value, to.value];
    const [first, last] = days.every(Boolean) ? days.sort() : days;
    go(route.with({ period: first || last ? null : "all", from: first || null, to: last || null }));
    dialog.close();
  };
  const dialog = openDialog(
    "Choose days",
    h(
      "form",
      { class: "row fields", onsubmit },
      field("From (UTC)", from),
      field("To (UTC)", to),
      h("button", { class: "primary" }, "Apply"),
    ),
  );
  dialog.classList.add("small");
}

/** @param {Page} page */
function chips({ route }) {
  const filters = Object.entries(route.filters);
  const chip = (/** @type {[string, string[]]} */ [name, values]) => {
    const { subject, chosen } = filterWords(name, values);
    const label = `Remove the filter ${subject} ${chosen}`;
    const href = route.with({ [name]: null });
    return h("a", { class: "chip", href, "aria-label": label }, `${subject} `, h("b", {}, chosen));
  };
  return (
    filters.length > 0 &&
    h(
      "div",
      { class: "row chips", role: "group", "aria-label": "Filters" },
      filters.map(chip),
      filters.length > 1 && h("a", { class: "muted", href: route.withoutFilters() }, "Clear all"),
    )
  );
}
