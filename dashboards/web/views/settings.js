// Settings: who uses each value of any setting, and so who would notice its removal.

import { card, noData, panel } from "../components/card.js";
import { searchList } from "../components/search-list.js";
import { dailyShares } from "../figures/daily.js";
import { valueShares, valuesByVersion } from "../figures/setting.js";
import { dimensionNamed } from "../lib/dictionary.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { dimensionsInView, scopeOf } from "../lib/in-view.js";
import { RUNTIME_NAMES, nameOf } from "../lib/names.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Route } from "../lib/route.js" */
/** @import { Dimension } from "../lib/types.js" */

const GROUPS = ["llm", "visualGen", "setting"];
// What a session reports beside its options, and nobody chose.
const NOT_CHOSEN = /^(failed|priorStartup|startupState|architectureClassHash|\w+DurationSec$)/;
const DEFAULT = "features.cuda_graphs";

/** @type {import("../views.js").View} */
export const settings = {
  title: "Settings",
  subtitle: "Who would notice if an option went away.",
  async cards(page, source) {
    const dimensions = await dimensionsInView(source);
    const all = GROUPS.flatMap((group) =>
      dimensions
        .filter((dimension) => dimension.group === group && !NOT_CHOSEN.test(dimension.name))
        .sort((a, b) => nameOf(a.name).localeCompare(nameOf(b.name), "en")),
    );
    const first = all.find(({ name }) => name === DEFAULT) ?? all[0];
    const asked = page.route.option("setting") ?? first?.name ?? DEFAULT;
    const chosen = dimensionNamed(asked);
    const figures = chosen
      ? settingCards(page, chosen)
      : panel("No such setting", noData("No manifest lists it. Pick another.").body);
    return h(
      "div",
      { class: "wide with-sidebar" },
      panel("Pick a setting", picker(page.route, all, asked)),
      h("div", { class: "column" }, figures),
    );
  },
};

/** @param {Page} page @param {Dimension} setting */
function settingCards(page, setting) {
  const { name } = setting;
  const [scope, subject] = [scopeOf(setting), nameOf(name)];
  const overTime = {
    Sessions: dailyShares(name, "sessions", scope),
    Requests: dailyShares(name, "requests", scope),
  };
  return [
    card(page, subject, valueShares(setting)),
    card(page, "By version", valuesByVersion(setting), { subject }),
    card(page, "Over time", overTime, { subject }),
  ];
}

/** @param {Route} route @param {Dimension[]} all @param {string} chosen */
function picker(route, all, chosen) {
  const item = (/** @type {Dimension} */ { name, group }) => {
    const href = route.withOptions({ setting: name });
    const link = h(
      "a",
      { href, "aria-current": name === chosen && "true", "data-key": name },
      nameOf(name),
      h("small", {}, RUNTIME_NAMES[group]),
    );
    return h("li", {}, link);
  };
  return searchList(
    route,
    `Search ${counted(all.length, "setting")}`,
    all,
    ({ name, products }) => `${name} ${nameOf(name)} ${products.join(" ")}`,
    (matches) => h("ul", { class: "choices scrolls" }, matches.map(item)),
  );
}
