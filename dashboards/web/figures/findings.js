// What the collector has found that needs attention.

import { h } from "../lib/dom.js";

/** @import { Loader } from "../lib/types.js" */

/** @typedef {{kind: string, summary: string, link: string}} Finding */

/** Each kind's name and tone. @type {Record<string, [string, string]>} */
const KINDS = {
  worse_release: ["Worse release", "bad"],
  failed_starts: ["Failed starts", "bad"],
  errors: ["Errors", "bad"],
  reports_stopped: ["Reports stopped", "warn"],
  reports_refused: ["Reports refused", "warn"],
  implausible_sessions: ["Implausible usage", "warn"],
  dominant_session: ["One session", "warn"],
  unlisted_growing: ["Unlisted values", "warn"],
};

/** @type {Loader} */
export async function findings(source) {
  /** @type {{findings: Finding[]}} */
  const { findings } = await source.get("findings", source.page.route.filters);
  const items = findings.map(({ kind, summary, link }) => {
    const [name, tone] = KINDS[kind] ?? [kind, ""];
    return h(
      "li",
      {},
      h("span", { class: `badge ${tone}` }, name),
      h("a", { href: link }, summary),
    );
  });
  const none = "Nothing stands out. Compare says how much of the newest release could be judged.";
  return {
    body: items.length ? h("ul", { class: "sentences" }, items) : h("p", { class: "muted" }, none),
    note: "From the 30 days that end with the newest report, whatever the period.",
    table: {
      columns: [{ label: "Kind" }, { label: "Finding" }],
      rows: findings.map(({ kind, summary }) => [KINDS[kind]?.[0] ?? kind, summary]),
    },
  };
}
