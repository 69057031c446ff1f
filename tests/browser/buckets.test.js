// Latency that the sidecar read from an engine's buckets, and so knows only between two edges.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";
import { Reader, launch } from "./support/browser.js";
import { fleet, startCollector } from "./support/collector.js";

const [browser, collector] = await Promise.all([launch(), startCollector()]);
const reader = await Reader.open(browser, collector.url);
after(() => reader.close().finally(() => Promise.all([browser.close(), collector.stop()])));

const lines = (await fleet(40)).trim().split("\n");
const sample = String(lines.find((line) => /trtllm_initial_report.*hushbeat_usage/.test(line)));

/** The index of a time's bin, from one second up. @param {number} seconds */
function bin(seconds) {
  const doublings = Math.floor(Math.log2(seconds * 1e6)) - 4;
  return doublings * 16 + Math.floor((seconds * 1e6) / 2 ** doublings);
}

/** Five sessions whose requests all took between `floor` and `seconds`, or with no floor just that. @param {string} version @param {string} gpu @param {number} seconds @param {number} [floor] */
const sessions = (version, gpu, seconds, floor) =>
  Array.from({ length: 5 }, () => {
    const envelope = JSON.parse(sample);
    const ts = new Date().toISOString();
    for (const event of envelope.events) event.ts = ts;
    const [initial, usage] = envelope.events.map((/** @type {any} */ e) => e.parameters);
    for (const origin of [initial, usage]) origin.disaggRole = "";
    Object.assign(initial, { gpuName: `NVIDIA ${gpu}`, architectureClassName: "LlamaForCausalLM" });
    usage.llm.metrics = {
      requests: 100,
      latencySec: { firstToken: [[bin(seconds), 100]], total: [[bin(seconds), 100]] },
      ...(floor && {
        latencyFloorSec: { firstToken: [[bin(floor), 100]], total: [[bin(floor), 100]] },
      }),
    };
    const sessionId = randomUUID().replaceAll("-", "");
    return { ...envelope, sessionId, clientVer: version, sentTs: ts };
  });

const wider = sessions("2.0.0", "H100", 10, 1);
await collector.import([
  ...sessions("1.0.0", "H100", 2, 1),
  ...wider,
  ...sessions("1.0.0", "H200", 1.5),
  ...sessions("2.0.0", "H200", 5, 1),
  ...sessions("1.0.0", "L4", 2, 1),
  ...sessions("2.0.0", "L4", 10, 5),
]);

test("Compare calls a change in edges no regression, and finds one that the edges prove", async () => {
  await reader.visit("compare");
  const rows = await reader.rows(reader.card("Latency"));
  assert.deepEqual(
    rows
      .map((row) => /NVIDIA (\w+) ([\w ]+?) (?:unclear|at least)/.exec(row)?.slice(1).join(": "))
      .sort(),
    ["H100: Buckets too wide to say", "H200: Buckets too wide to say", "L4: Slower"],
  );
  assert.match(String(rows[0]), /at least \+158%/);
  await reader.visit("compare?gpuName=NVIDIA+H100");
  assert.match(await reader.card("What changed").innerText(), /Not known/);
});

test("a percentile from buckets is shown as a bound, and a measured one is not", async () => {
  await reader.visit("llm?version=2.0.0&gpuName=NVIDIA+H100");
  assert.equal((await reader.stat("p95", "Time to answer")).text, "≤ 10.5 s");
  assert.match(await reader.card("Time to answer").innerText(), /over 1.02 s[^]*upper bounds/);
  assert.match(String((await reader.csv("Time to answer"))[1]), /^p95,≤,10\.\d+,,1\.0\d+$/);
  await reader.visit("llm?version=1.0.0&gpuName=NVIDIA+H200");
  assert.equal((await reader.stat("p95", "Time to answer")).text, "1.51 s");
  await reader.visit("llm?version=1.0.0");
  assert.equal((await reader.stat("Samples", "Time to answer")).value, 1500);
  assert.match(await reader.card("Time to answer").innerText(), /p50\s+≤ 2.03 s\s+over 1.02 s/);
  await reader.visit(`sessions/${wider[0]?.sessionId}`);
  assert.equal((await reader.stat("p95", "Latency: First token")).text, "≤ 10.5 s");
});
