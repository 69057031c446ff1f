// Compare: two versions of one product, side by side on the same model and GPU.

import { card, noData, panel } from "../components/card.js";
import { field, select } from "../components/controls.js";
import { notJudged, whatChanged } from "../figures/comparison.js";
import { sideBySide } from "../figures/measures.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { go } from "../lib/route.js";
import { MEASURES, PHASES, comparison } from "../lib/verdicts.js";

/** @import { Route } from "../lib/route.js" */
/** @import { Comparison } from "../lib/verdicts.js" */

/** @type {import("../views.js").View} */
export const compare = {
  title: "Compare",
  subtitle: "Whether a release is worse than another, on the same model and GPU.",
  async cards(page, source) {
    const answer = await comparison(source);
    if (answer.baseline === null || answer.candidate === null) {
      const { body } = noData("It takes a version and an older one. Try a longer period.");
      return [
        answer.products.length > 0 && pickers(page.route, answer),
        panel("What changed", body, { wide: true }),
      ];
    }
    const options = {
      wide: true,
      subject: `${answer.product} ${answer.baseline} to ${answer.candidate}`,
    };
    // A whole request first, since that is what a user waits for.
    const phases = [...new Set(["total", "generation", ...Object.keys(PHASES)])]
      .filter((phase) => answer.pairs.some((row) => row.phase === phase))
      .map((phase) => [PHASES[phase], sideBySide("latency", phase)]);
    const endings = /** @type {const} */ (["failedExits", "silent"]).map((measure) => [
      MEASURES[measure].name,
      sideBySide(measure),
    ]);
    return [
      pickers(page.route, answer),
      card(page, "What changed", whatChanged, options),
      answer.unjudged.length > 0 && card(page, "Not judged", notJudged, options),
      card(
        page,
        "Latency",
        phases.length ? Object.fromEntries(phases) : sideBySide("latency"),
        options,
      ),
      card(page, "Errors", sideBySide("errors"), options),
      card(page, "Failed starts", sideBySide("failedStarts"), options),
      card(page, "How sessions end", Object.fromEntries(endings), options),
    ];
  },
};

/** @param {Route} route @param {Comparison} answer */
function pickers(route, { product, products, versions, baseline, candidate }) {
  /** @type {Map<string, string>} */
  const names = new Map(
    versions.map((v) => [v.version, `${v.version} (${counted(v.deployments, "deployment")})`]),
  );
  /**
   * What is chosen is always on offer, since a link may name what the period does not have.
   * @param {string} label @param {string[]} offers @param {string | null} chosen
   * @param {(value: string) => Record<string, string | null>} options
   */
  const picker = (label, offers, chosen, options) => {
    const all = offers.includes(chosen ?? "") ? offers : [chosen ?? "", ...offers];
    /** @type {[string, string][]} */
    const choices = all.map((value) => [value, names.get(value) ?? (value || "None")]);
    const choose = (/** @type {string} */ value) => go(route.withOptions(options(value)));
    return field(label, select(label, choices, chosen ?? "", choose));
  };
  const others = [...names.keys()].filter((version) => version !== candidate);
  return h(
    "div",
    { class: "row fields wide" },
    picker("Product", products, product, (name) => ({ product: name, before: null, after: null })),
    picker("Baseline", others, baseline, (before) => ({ product, before, after: candidate })),
    picker("Candidate", [...names.keys()], candidate, (after) => ({
      product,
      before: null,
      after,
    })),
  );
}
