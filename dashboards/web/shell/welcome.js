// What an empty collector shows: how to connect the first engine.

import { snippet } from "../components/controls.js";
import { notice } from "../components/notices.js";
import { h } from "../lib/dom.js";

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
    way("Reports saved to a file", "hushbeat-collector import reports.jsonl"),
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
