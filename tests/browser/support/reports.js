// Reports with chosen figures, made by editing one of the generator's VisualGen envelopes.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { fleet } from "./collector.js";

const lines = (await fleet(40)).trim().split("\n");
const sample = lines.find((line) => /visual_gen_initial_report.*hushbeat_usage/.test(line));
const ended = lines.find((line) => line.includes("trtllm_exit_report"));
const text = lines.find((line) => /trtllm_initial_report.*hushbeat_usage/.test(line));
assert(sample && ended && text, "the generator wrote no sample to edit");
const template = JSON.parse(sample);
const [initialReport, usage] = template.events.map((/** @type {any} */ e) => e.parameters);
const exitReport = JSON.parse(ended).events.find(
  (/** @type {any} */ e) => "exitCode" in e.parameters,
).parameters;

/**
 * @typedef {object} Figures
 * @property {Date} [at]
 * @property {number} [requests]
 * @property {number} [errors]
 * @property {number} [uptime] Seconds that it has run, which a great many requests need.
 * @property {number} [queue]
 * @property {number} [seconds] What each request took.
 * @property {number} [textRequests] Makes it a process with both runtimes.
 * @property {boolean} [mixed] Its exit says that it had both runtimes.
 * @property {boolean} [stock] Sends schema 0.8 alone.
 * @property {string} [exit] How it ended.
 * @property {string} [phase] Where it ended.
 * @property {string} [cause] Its `errorCategory`.
 * @property {object} [counts] Further groups of counts.
 */

/** @param {number} requests */
function alsoText(requests) {
  const { llm } = JSON.parse(String(text)).events.at(-1).parameters;
  return { runtimeKind: "mixed", llm: { ...llm, metrics: { requests } } };
}

/**
 * A new session. Each call of the result gives its next cumulative report.
 * @param {string} version @param {Record<string, unknown> | null} [facts] Null sends no initial report.
 */
export function sender(version, facts = {}) {
  const sessionId = randomUUID().replaceAll("-", "");
  let ordinal = 0;
  return (/** @type {Figures} */ figures = {}) => {
    const { at = new Date(), requests = 0, errors = 0, queue = 0, seconds, exit, phase } = figures;
    const metrics = {
      requestsByModality: { image: requests },
      errors: { client: errors },
      latencySec: {},
      ...figures.counts,
    };
    const summary = {
      ...usage.visualGen.summary,
      visualGenMetricsJson: JSON.stringify(metrics),
      peakNumQueuedRequests: queue,
      sessionDurationSec: (figures.uptime ?? 0) + ++ordinal,
    };
    const bin = seconds && Math.ceil(Math.log(seconds / 0.001) / Math.log(1.1));
    const bins = bin ? { generation: [[bin, requests]] } : {};
    const place = {
      runtimeKind: figures.mixed ? "mixed" : "visual_gen",
      ingressPoint: "cli_serve",
    };
    const ending = {
      terminationKind: exit,
      lifecyclePhase: phase ?? "serving",
      ...(figures.cause && {
        errorCategory: figures.cause,
        priorStartupFailures: 0,
        startupStateStatus: "new",
      }),
    };
    const events = {
      trtllm_visual_gen_initial_report: facts && {
        ...initialReport,
        trtllmVersion: version,
        ...facts,
      },
      trtllm_visual_gen_heartbeat: !exit && {
        ...place,
        ...summary,
        seq: ordinal,
        nWorkers: 1,
        gpuCount: 1,
      },
      trtllm_exit_report: exit && { ...exitReport, ...place, ...summary, ...ending },
      hushbeat_usage: !figures.stock && {
        ...usage,
        ordinal,
        ...(figures.uptime && { sessionDurationSec: figures.uptime + ordinal }),
        visualGen: { summary, bins },
        ...(figures.textRequests ? alsoText(figures.textRequests) : {}),
      },
    };
    const ts = at.toISOString();
    return {
      ...template,
      sessionId,
      clientVer: version,
      sentTs: ts,
      events: Object.entries(events).flatMap(([name, parameters]) =>
        parameters ? { ts, name, parameters } : [],
      ),
    };
  };
}

/**
 * The one report of a new LLM session, two days ago.
 * @param {string} version @param {object} metrics
 * @param {{disaggRole?: string, deploymentId?: string, settings?: object}} [facts]
 */
export function llmReport(version, metrics, { settings = {}, ...place } = {}) {
  const envelope = JSON.parse(String(text));
  const [initial, usage] = envelope.events.map((/** @type {any} */ e) => e.parameters);
  const origin = { disaggRole: "", deploymentId: "", ...place };
  Object.assign(initial, origin, {
    trtllmVersion: version,
    llmApiConfigJson: JSON.stringify(settings),
  });
  Object.assign(usage, origin, { sessionDurationSec: 86_400 });
  Object.assign(usage.llm.metrics, metrics);
  const sessionId = randomUUID().replaceAll("-", "");
  return { ...envelope, sessionId, clientVer: version, sentTs: noonAgo(2).toISOString() };
}

/** @template T @param {number} count @param {() => T} make */
export const times = (count, make) => Array.from({ length: count }, make);

export const DAY_MS = 86_400_000;

/** Noon UTC, some days ago. @param {number} days */
export const noonAgo = (days) => new Date((Math.floor(Date.now() / DAY_MS) - days + 0.5) * DAY_MS);
