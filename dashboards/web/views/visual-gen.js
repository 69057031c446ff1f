// VisualGen: the pipelines that make images and video, what they are asked for, and how long it takes.

import { card } from "../components/card.js";
import { floorMark, sessionsStat, stats, statsTable } from "../components/stats.js";
import { breakdown, breakdowns } from "../figures/breakdown.js";
import { usage } from "../figures/counts.js";
import { dailyShares } from "../figures/daily.js";
import { features } from "../figures/features.js";
import { latencies } from "../figures/latency.js";
import { matrix, pairsCard } from "../figures/matrix.js";
import { peaks } from "../figures/overload.js";
import { ownRequests } from "../figures/requests.js";
import { sum } from "../lib/format.js";
import { VISUAL_PHASES, VISUAL_SESSIONS as scope } from "../lib/names.js";

/** @import { Loader, Summary } from "../lib/types.js" */

const BACKENDS = {
  Attention: "attentionBackend",
  Cache: "cacheBackend",
  Sparse: "sparseAttentionAlgorithm",
  Quantization: "visualGen.quantizationAlgo",
};
const SWITCHES = [
  "torchCompileEnable",
  "cudaGraphEnable",
  "enableFullgraph",
  "enableAutotune",
  "features.parallelVae",
  "features.quantAttention",
];

/** @type {import("../views.js").View} */
export const visualGen = {
  title: "VisualGen",
  subtitle: "The pipelines that make images and video, and what they are asked for.",
  scope,
  cards: (page) => [
    card(page, "Totals", totals, { wide: true }),
    card(page, "Models", {
      ...breakdowns({ Models: "modelId", Pipelines: "pipelineClassName" }, { scope }),
      "By day": dailyShares("modelId", "sessions", scope),
    }),
    card(page, "Latency", latencies(VISUAL_PHASES)),
    card(page, "Endpoints", usage("visualGen.endpointRequests")),
    card(page, "Modality", usage("visualGen.requestsByModality")),
    card(page, "Resolution", usage("visualGen.resolution")),
    card(page, "Frames", usage("visualGen.numFrames")),
    card(page, "Steps", usage("visualGen.numInferenceSteps")),
    card(page, "Batch size", usage("visualGen.batchSize")),
    card(page, "Inputs", {
      References: usage("visualGen.inputReferenceKind"),
      "Extra keys": usage("visualGen.extraParamsKeysUsed"),
    }),
    card(page, "Backends", breakdowns(BACKENDS, { scope })),
    card(page, "Start-up time", latencies({ pipelineLoad: "Load", warmup: "Warm-up" })),
    card(page, "Queue peaks", breakdown("peakQueued", { scope, buckets: true })),
    card(page, "Features", features(SWITCHES, scope)),
    card(
      page,
      "Launch",
      breakdowns(
        { Mode: "launchMode", Workers: "nWorkers", Checkpoint: "checkpointFormat" },
        { scope },
      ),
    ),
    card(page, "Parallel layout by GPU", matrix("gpuName", "visualGen.parallelLayout", scope), {
      wide: true,
    }),
    pairsCard(page, [...Object.values(BACKENDS), "modelId", "gpuName", ...SWITCHES], scope),
  ],
};

/** @type {Loader} */
async function totals(source) {
  const [all, { rows }] = await Promise.all([
    /** @type {Promise<Summary>} */ (ownRequests(source, "summary", {}, scope)),
    source.usage("visualGen.errors"),
  ]);
  const errors = all.sessionsWithUsage > 0 ? sum(rows.map((row) => row.count)) : null;
  const figures = [
    sessionsStat(all),
    { label: "Requests", value: all.requests, bound: floorMark(all) },
    { label: "Errors", value: errors, bound: floorMark(all) },
    ...peaks(all),
  ];
  return {
    body: stats(figures),
    note: "A request counts when it is queued, and its shape when it is answered, so the figures below have totals of their own.",
    table: statsTable(figures),
  };
}
