// What an empty collector shows: how to connect the first engine.

import { snippet } from "../components/controls.js";
import { notice } from "../components/notices.js";
import { h } from "../lib/dom.js";

// Without the option, `import` would fill the default database, which may not be the one served. The
// page is not told that one's URL, since it may hold a password, so the shell insists on it.
const IMPORT = `hushbeat-collector import reports.jsonl \\
  --database "\${HUSHBEAT_DATABASE:?give it the URL that serve was given}"`;

export function welcome() {
  const base = new URL(".", location.href).href.replace(/\/$/, "");
  /** @param {string} title @param {string} command */
  const way = (title, command) =>
    h("div", { class: "column" }, h("h2", {}, title), snippet(command));
  return notice(
    "Connect your first engine",
    h("p", {}, "No engine has reported yet. This page fills in by itself when one does."),
    way(
      "An engine with the hushbeat client",
      `HUSHBEAT_ENDPOINT=${base} \\\n  hushbeat-engine serve HuggingFaceTB/SmolLM2-135M-Instruct`,
    ),
    way("vLLM", `VLLM_USAGE_STATS_SERVER=${base}/ingest/vllm \\\n  vllm serve MODEL`),
    way("Reports saved to a file", IMPORT),
    h(
      "p",
      {},
      "Run that on the collector's machine, with ",
      h("code", {}, "HUSHBEAT_DATABASE"),
      " set to the database that it serves. If it was started without one, leave the option out, and run it as the same user.",
    ),
    h(
      "p",
      {},
      "If the collector has an ingest token, set ",
      h("code", {}, "HUSHBEAT_TOKEN"),
      " too, or add it to vLLM's path. Still nothing? ",
      h("code", {}, "hushbeat-engine telemetry status"),
      " says why an engine is not sending, and ",
      h("a", { href: "#/data" }, "Data"),
      " lists the reports that were refused.",
    ),
  );
}
