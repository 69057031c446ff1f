// The words that the pages use for the API's dimensions, values and phases.

import { count } from "./format.js";

/** @import { Key } from "./types.js" */

/** Only where splitting the API's name into words reads badly. @type {Record<string, string>} */
const NAMES = {
  acceleratorRuntimeVersion: "Runtime version",
  architectureClassName: "Architecture",
  architectureClassHash: "Architecture hash",
  cudaGraphEnable: "CUDA graphs",
  disaggRole: "Role",
  enableAutotune: "Autotune",
  enableFullgraph: "Full graph",
  gpuName: "GPU",
  gpuMemoryMB: "GPU memory (MiB)",
  ingressPoint: "Entry point",
  lifecyclePhase: "Phase",
  nWorkers: "Workers",
  numFrames: "Frames",
  numInferenceSteps: "Steps",
  peakNumActiveRequests: "Most active at once",
  peakNumQueuedRequests: "Longest queue",
  peakQueued: "Queue peak",
  pipelineClassName: "Pipeline",
  quantizationAlgo: "Quantization",
  runtimeKind: "Runtime",
  seq: "Heartbeat number",
  torchCompileEnable: "torch.compile",
  trtllmVersion: "Engine version",
};
const INITIALISMS = /\b(gpu|cpu|cuda|kv|vae|llm|cfg|vsa|qk|id|api)\b/g;

/** `llm.kvCacheDtype` is "KV cache dtype". A setting, a metric and a label keep their names. @param {string} name */
export function nameOf(name) {
  const listed = /^(?:setting|metric|label)\.(.+)/.exec(name)?.[1];
  if (listed) return listed;
  const last = name.split(".").at(-1) ?? name;
  if (Object.hasOwn(NAMES, last)) return String(NAMES[last]);
  const words = last
    .replace(/Sec$/, "")
    .replace(/_|(?<=[a-z])(?=[A-Z])/g, " ")
    .toLowerCase()
    .replace(INITIALISMS, (word) => word.toUpperCase())
    .replace("lora", "LoRA")
    .replace("moe", "MoE");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** A key as a filter takes it. @param {Key | undefined} key */
export const filterValue = (key) =>
  key == null ? "" : typeof key === "string" ? key : JSON.stringify(key);

/** @type {Record<string, string>} */
const UNITS = { m: " min", h: " h", d: " d", b: "B" };
const BUCKET = /^(le|gt)_(-?[\d.]+)([mhdb])?$/;

// A machine without a GPU reports no name for it, just as a session that never said.
const OF_GPU = ["gpuName", "cudaVersion"];

/**
 * A key or a bucket in words. Other values stay as the API spells them.
 * @param {Key | undefined} key @param {string} [dimension]
 */
export function valueName(key, dimension = "") {
  const text = filterValue(key);
  const [, side, edge, unit = ""] = BUCKET.exec(text) ?? [];
  if (!side) return text || (OF_GPU.includes(dimension) ? "None or unknown" : "Unknown");
  if (text === "le_0") return "0";
  const number = Number.isInteger(Number(edge)) ? count(Number(edge)) : edge;
  return `${side === "le" ? "Up to" : "Over"} ${number}${UNITS[unit] ?? ""}`;
}

/** Orders buckets by their edges, and anything else after them. @param {string} label */
export function bucketOrder(label) {
  const [, side, edge, unit] = BUCKET.exec(label) ?? [];
  if (!side) return Number.MAX_VALUE;
  return Number(edge) * (unit === "d" ? 1440 : unit === "h" ? 60 : 1) + (side === "gt" ? 0.001 : 0);
}

export const LLM_PHASES = {
  firstToken: "First token",
  interToken: "Between tokens",
  queue: "Queue",
  kvTransfer: "KV transfer",
  total: "Whole request",
};

export const VISUAL_PHASES = {
  generation: "Whole generation",
  pre_denoise: "Before denoising",
  denoise: "Denoising",
  post_denoise: "After denoising",
};

export const LLM_SESSIONS = { runtimeKind: ["llm", "mixed"] };
export const VISUAL_SESSIONS = { runtimeKind: ["visual_gen", "mixed"] };
