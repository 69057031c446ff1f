// Filtering on any dimension: pick one, then any of the values that sessions have.

import { field } from "../components/controls.js";
import { openDialog } from "../components/dialog.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { filterValue, nameOf, valueName } from "../lib/names.js";
import { go } from "../lib/route.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Dimension } from "../lib/types.js" */

/** @type {Record<string, string>} */
const GROUP_NAMES = { visualGen: "VisualGen", setting: "Settings" };

/** @param {Page} page */
export function openFilterDialog(page) {
  const form = page.live(async (source) => {
    const { dimensions } = await source.fields();
    const values = h("div");
    const picker = h(
      "select",
      { onchange: () => fill(values, valueList(page, picker.value)) },
      [...Map.groupBy(dimensions, ({ group }) => group)].map(optionGroup),
    );
    picker.value = "version";
    fill(values, valueList(page, picker.value));

    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      const ticked = [...values.querySelectorAll("input")].filter((box) => box.checked);
      go(page.route.with({ [picker.value]: ticked.map((box) => box.value) }));
      dialog.close();
    };
    const apply = h("button", { class: "primary" }, "Apply");
    return h("form", { class: "column", onsubmit }, field("Dimension", picker), values, apply);
  });
  const dialog = openDialog("Filter every page", form);
  dialog.classList.add("small");
}

/** @param {[string, Dimension[]]} entry */
const optionGroup = ([group, dimensions]) =>
  h(
    "optgroup",
    { label: GROUP_NAMES[group] ?? nameOf(group) },
    dimensions.map(({ name }) => h("option", { value: name }, nameOf(name))),
  );

/** The values that the other filters leave. @param {Page} page @param {string} dimension */
const valueList = (page, dimension) =>
  page.live(async (source) => {
    const { rows } = await source.breakdown(dimension, { [dimension]: null });
    if (rows.length === 0) return h("p", { class: "no-data" }, "No session is left to filter.");
    const chosen = page.route.params.getAll(dimension);
    const items = rows.map(({ key, sessions }) => {
      const value = filterValue(key[0]);
      const box = h("input", { type: "checkbox", value, checked: chosen.includes(value) });
      const size = h("small", {}, counted(sessions, "session"));
      return h("li", {}, h("label", {}, box, valueName(value, dimension), size));
    });
    return h("ul", { class: "choices scrolls", "aria-label": "Values" }, items);
  });
