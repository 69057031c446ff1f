// The words that the pages use for the API's dimensions, values and phases.

import { bucketName } from "./buckets.js";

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
  errorCategory: "Cause",
  failedModelComponent: "Model part",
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

/** Some senders spell out that they do not know, which says no more than a null. @param {Key | undefined} key */
export const isUnknown = (key) => key == null || key === "" || key === "unknown";

/** Where an answer would be too long, the API adds the rarer values up under this key. No filter selects them. */
export const FOLDED = "(rest)";

// A machine without a GPU reports no name for it, just as a session that never said.
const OF_GPU = ["gpuName", "cudaVersion"];

/**
 * A key or a bucket in words. Other values stay as the API spells them.
 * @param {Key | undefined} key @param {string} [of] Its dimension, or its group of counts.
 */
export function valueName(key, of = "") {
  if (isUnknown(key)) return OF_GPU.includes(of) ? "None or unknown" : "Unknown";
  const text = filterValue(key);
  return bucketName(text, of) ?? text.replace(FOLDED, "(rarer values)");
}

/** @type {Record<string, string>} */
export const RUNTIME_NAMES = { llm: "LLM", visualGen: "VisualGen" };

/** A group of counts: `llm.errors` is "LLM errors". @param {string} of */
export function groupName(of) {
  const [runtime = ""] = of.split(".");
  if (!Object.hasOwn(RUNTIME_NAMES, runtime)) return nameOf(of);
  return `${RUNTIME_NAMES[runtime]} ${nameOf(of).toLowerCase()}`;
}

/** A filter in words: its subject, and its values. @param {string} name @param {string[]} values */
export function filterWords(name, values) {
  if (name !== "counted") {
    const names = new Set(values.map((value) => valueName(value, name)));
    return { subject: `${nameOf(name)} is`, chosen: [...names].join(" or ") };
  }
  const counts = values.map((value) => {
    const [of = "", ...label] = value.split(":");
    return groupName(of) + (label.length ? `: ${valueName(label.join(":"), of)}` : "");
  });
  return { subject: "Sessions with", chosen: counts.join(" and ") };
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
