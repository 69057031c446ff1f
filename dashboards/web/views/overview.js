// Overview: how large the fleet is, whether it grows, and what it runs on.

import { card, none } from "../components/card.js";
import { hasDeployments, stats, statsTable } from "../components/stats.js";
import { breakdown, breakdowns } from "../figures/breakdown.js";
import { countsFigure } from "../figures/counts.js";
import { dailyLine, dailyShares } from "../figures/daily.js";
import { noRequests } from "../figures/empty.js";
import { findings } from "../figures/findings.js";
import { headline } from "../figures/headline.js";
import { count, counted, sum } from "../lib/format.js";

/** @import { Loader } from "../lib/types.js" */

/** @type {import("../views.js").View} */
export const overview = {
  title: "Overview",
  subtitle: "What is running, and whether that is growing.",
  cards: (page) => [
    card(page, "Findings", findings, { wide: true }),
    card(page, "The fleet", headline, { wide: true }),
    card(page, "Sessions by day", {
      Sessions: dailyLine({
        name: "Sessions",
        meaning: "Sessions that reported on each day.",
        of: (row) => row.sessions,
      }),
      Deployments: dailyLine({
        name: "Deployments",
        meaning: "Deployments that reported on each day.",
        of: (row) => row.deployments,
        ifEmpty: async (_, rows) =>
          !rows.some(hasDeployments) &&
          none("No two sessions share a deployment id, so each is a deployment of its own."),
      }),
      "At once": atOnce,
    }),
    card(
      page,
      "Requests by day",
      dailyLine({
        name: "Requests",
        meaning: "By day of receipt.",
        of: (r) => r.requests,
        ifEmpty: async (source, rows) => rows.every((row) => !row.requests) && noRequests(source),
        gaps: true,
      }),
    ),
    card(page, "Adoption of versions", {
      Sessions: dailyShares("version", "sessions"),
      Requests: dailyShares("version", "requests"),
    }),
    card(page, "Versions", breakdown("version")),
    card(page, "Models", { Top: breakdown("model"), "By day": dailyShares("model", "sessions") }),
    card(
      page,
      "Hardware",
      breakdowns({
        GPU: "gpuName",
        "GPU count": "gpuCount",
        CUDA: "cudaVersion",
        CPU: "cpuArchitecture",
      }),
    ),
    card(page, "Test matrix", {
      ...breakdowns({
        Vendor: "acceleratorVendor",
        Runtime: "acceleratorRuntime",
        Version: "acceleratorRuntimeVersion",
        Driver: "driverMajorVersion",
        Capability: "computeCapability",
      }),
      Size: breakdown("modelSize", { buckets: true }),
    }),
    card(page, "Products", {
      ...breakdowns({ Product: "product", "Entry point": "ingressPoint" }),
      Source: breakdown("source", { absent: "Unnamed" }),
    }),
    card(page, "Text, image and video", {
      Requests: requestsByKind,
      Runtime: breakdown("runtimeKind"),
    }),
  ],
};

/** @type {Loader} */
async function atOnce(source) {
  const [{ sessions }, { peakSessions }] = await Promise.all([
    source.summary(),
    source.filtered("concurrency"),
  ]);
  const figures = [
    { label: "Sessions", value: sessions },
    { label: "Most at once", value: peakSessions },
  ];
  return {
    body: stats(figures),
    note: "Every restart is a new session, so neither figure says how many people there are.",
    table: statsTable(figures),
  };
}

/** Every request that has no VisualGen modality was the LLM runtime's. @type {Loader} */
async function requestsByKind(source) {
  const [{ requests, sessions, sessionsWithUsage }, { rows }] = await Promise.all([
    source.summary(),
    source.usage("visualGen.requestsByModality"),
  ]);
  const text = (requests ?? 0) - sum(rows.map(({ count }) => count));
  const llm = text > 0 ? [{ label: "text and speech", count: text }] : [];
  if (!requests) return noRequests(source);
  if (text > 0 && rows.length > 0) {
    const caption = "Text and speech are the requests that have no VisualGen modality.";
    const jq = ".[0].requests - ([.[1].rows[].count] | add)";
    source.derivations.push({ caption, urls: [...source.urls], jq });
  }
  const figure = countsFigure("visualGen.requestsByModality", [...llm, ...rows]);
  // Those that report none are nearly all LLM sessions, so text is understated, not just sampled.
  const unseen = sessions - sessionsWithUsage;
  const caveat = `Text is a floor: ${count(unseen)} of ${counted(sessions, "session")} report no usage.`;
  return unseen && figure.note ? { ...figure, note: `${figure.note}\n${caveat}` } : figure;
}
