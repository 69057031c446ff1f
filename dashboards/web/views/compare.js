// Compare: two versions of one product, side by side on the same model and GPU.

import { card, noData, panel } from "../components/card.js";
import { field, select } from "../components/controls.js";
import { findings, sideBySide } from "../figures/comparison.js";
import { LATENCY_MEASURES, errorMeasure, startMeasure } from "../figures/measures.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { go } from "../lib/route.js";
import { byRelease } from "../lib/versions.js";

/** @import { Choice } from "../figures/comparison.js" */

/** @type {import("../views.js").View} */
export const compare = {
  title: "Compare",
  subtitle: "Whether a release is worse than another, on the same model and GPU.",
  async cards(page, source) {
    const { route } = page;
    // A filter on the version would leave nothing to compare with, so it picks the candidate.
    const { rows } = await source.breakdown("product,version", { version: null });
    const releases = rows
      .filter(({ key }) => key[1] !== null)
      .map(({ key, sessions }) => ({ product: String(key[0]), version: String(key[1]), sessions }));
    const products = new Map(
      [...Map.groupBy(releases, (r) => r.product)].filter(([, r]) => r.length > 1),
    );
    const product = pick([...products.keys()], route.option("product"));
    if (product === undefined) {
      const { body } = noData("It takes two versions of one product. Try a longer period.");
      return panel("What changed", body, { wide: true });
    }

    const own = (products.get(product) ?? []).sort((a, b) => byRelease(b.version, a.version));
    const versions = own.map(({ version }) => version);
    const after = pick(versions, route.option("after") ?? route.params.get("version")) ?? "";
    const at = versions.indexOf(after);
    const olderFirst = [...versions.slice(at + 1), ...versions.slice(0, at)];
    const before = pick(olderFirst, route.option("before")) ?? "";
    /** @type {Choice} */
    const choice = { product, versions: [before, after] };

    /** @param {string} label @param {string} option @param {string} chosen @param {string} [except] */
    const versionPicker = (label, option, chosen, except) =>
      field(
        label,
        select(
          label,
          own
            .filter(({ version }) => version !== except)
            .map(({ version, sessions }) => [
              version,
              `${version} (${counted(sessions, "session")})`,
            ]),
          chosen,
          (version) => go(route.withOptions({ [option]: version })),
        ),
      );
    const productPicker = select(
      "Product",
      [...products.keys()].map((name) => [name, name]),
      product,
      (name) => go(route.withOptions({ product: name, before: null, after: null })),
    );
    const latency = LATENCY_MEASURES.map((measure) => [measure.name, sideBySide(choice, measure)]);
    return [
      h(
        "div",
        { class: "row fields wide" },
        field("Product", productPicker),
        versionPicker("Baseline", "before", before, after),
        versionPicker("Candidate", "after", after),
      ),
      card(page, "What changed", findings(choice), { wide: true }),
      card(page, "Latency", Object.fromEntries(latency), { wide: true }),
      card(page, "Errors", sideBySide(choice, errorMeasure), { wide: true }),
      card(page, "Failed starts", sideBySide(choice, startMeasure), { wide: true }),
    ];
  },
};

/** What was asked for if it is on offer, else the first. @param {string[]} offers @param {string | null} asked */
const pick = (offers, asked) => offers.find((offer) => offer === asked) ?? offers[0];
