// LLM: the models that serve text and speech, how they are laid out, and how they answer.

import { card, withNote } from "../components/card.js";
import {
  floorMark,
  sessionsStat,
  shareFloorMark,
  stats,
  statsTable,
  unobservedNote,
} from "../components/stats.js";
import { breakdown, breakdowns } from "../figures/breakdown.js";
import { countsFigure, noCounts, usage } from "../figures/counts.js";
import { dailyShares } from "../figures/daily.js";
import { features } from "../figures/features.js";
import { latencies } from "../figures/latency.js";
import { matrix, pairsCard } from "../figures/matrix.js";
import { RELAYED, onlyRelays, ownRequests } from "../figures/requests.js";
import { count, counted, ratio, sum } from "../lib/format.js";
import { LLM_PHASES, LLM_SESSIONS as scope } from "../lib/names.js";

/** @import { Stat } from "../components/stats.js" */
/** @import { Loader, Summary } from "../lib/types.js" */

const SWITCHES = [
  "cuda_graphs",
  "prefix_caching",
  "chunked_context",
  "speculative_decoding",
  "lora",
].map((name) => `features.${name}`);
const { firstToken, interToken, total, queue, kvTransfer } = LLM_PHASES;

/** @type {import("../views.js").View} */
export const llm = {
  title: "LLM",
  subtitle: "The models that serve text and speech, and how they are run.",
  scope,
  cards: (page) => [
    card(page, "Totals", totals, { wide: true }),
    card(page, "Architectures", {
      Top: breakdown("architectureClassName", { scope }),
      "By day": dailyShares("architectureClassName", "sessions", scope),
      Size: breakdown("modelSize", { scope, buckets: true }),
    }),
    card(
      page,
      "Precision",
      breakdowns(
        { Quantization: "llm.quantizationAlgo", Dtype: "dtype", "KV cache": "kvCacheDtype" },
        { scope },
      ),
    ),
    card(page, "Parallel layout by GPU", matrix("gpuName", "llm.parallelLayout", scope), {
      wide: true,
    }),
    card(page, "Features", features(SWITCHES, scope)),
    card(page, "Serving", {
      Disaggregation: breakdown("disaggRole", { scope, absent: "Not disaggregated" }),
      Backend: breakdown("backend", { scope }),
      Endpoints: usage("llm.endpointRequests"),
      Finish: finishReasons,
    }),
    card(page, "Input length", {
      Prompt: usage("llm.promptLength"),
      Audio: usage("llm.audioSeconds"),
    }),
    card(page, "Output length", usage("llm.outputLength")),
    card(page, "Time to answer", latencies({ firstToken, queue, total })),
    card(page, "Time to decode", latencies({ interToken, kvTransfer })),
    pairsCard(
      page,
      [
        "llm.quantizationAlgo",
        "kvCacheDtype",
        "dtype",
        "backend",
        "architectureClassName",
        "gpuName",
        "disaggRole",
        ...SWITCHES,
      ],
      scope,
    ),
  ],
};

/** @type {Loader} */
async function totals(source) {
  /** @type {Summary} */
  const own = await ownRequests(source, "summary", {}, scope);
  const isRelayed = await onlyRelays(source, own, source.within(scope));
  const all = isRelayed
    ? { ...own, requests: null, promptTokens: null, generatedTokens: null }
    : own;
  /** @type {Stat[]} */
  const figures = [
    sessionsStat(all),
    { label: "Requests", value: all.requests, bound: floorMark(all, "requests") },
    { label: "Prompt tokens", value: all.promptTokens, bound: floorMark(all, "tokens") },
    { label: "Generated tokens", value: all.generatedTokens, bound: floorMark(all, "tokens") },
    {
      label: "Reuse rate",
      value: ratio(all.reusedTokens, all.promptTokens),
      kind: "share",
      bound: shareFloorMark(all, "reusedTokens"),
      detail: "of prompt tokens",
    },
  ];
  return {
    body: stats(figures),
    note: `${count(all.sessionsWithUsage)} of ${counted(all.sessions, "session")} count their requests. ${isRelayed ? RELAYED : "A disaggregated request counts once, at its generation server."} ${unobservedNote(all, ["requests", "tokens", "reusedTokens"])}`,
    table: statsTable(figures),
  };
}

/** @type {Loader} */
async function finishReasons(source) {
  const of = "llm.finishReason";
  const [{ rows }, all] = await Promise.all([
    source.usage(of),
    source.unlisted.summary(source.within(scope)),
  ]);
  const caveat = unobservedNote(all, ["cancellations"]);
  // Some engines tell only of cancellations, which would otherwise be all of the reasons.
  const rest = (all.requests ?? 0) - sum(rows.map((row) => row.count));
  if (rows.length === 0) return withNote(await noCounts(source, of), caveat);
  if (rest <= 0) return withNote(countsFigure(of, rows), caveat);
  return withNote(
    countsFigure(of, [...rows, { label: "none", name: "None given", count: rest }]),
    "A request gives none if it failed, or if its engine does not say.",
    caveat,
  );
}
