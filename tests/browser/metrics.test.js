// What a manifest declares and what a sender cannot see, as the pages show them.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { Reader, launch } from "./support/browser.js";
import { run, startCollector } from "./support/collector.js";
import { noonAgo } from "./support/reports.js";

const MANIFEST = new URL("../../client/examples/declared.manifest.json", import.meta.url);

const browser = await launch();
after(() => browser.close());

/** @param {number} session @param {object} parameters */
const plain = (session, parameters) => ({
  clientId: "tiny-engine",
  clientVer: "0.9.0",
  sessionId: `${session}`.padEnd(32, "0"),
  sentTs: noonAgo(2).toISOString(),
  events: [
    { name: "hushbeat_usage", parameters: { ordinal: 0, sessionDurationSec: 9, ...parameters } },
  ],
});

test("a real host's metrics and labels show, and lead to its session", async (context) => {
  const collector = await startCollector({
    HUSHBEAT_MANIFEST: fileURLToPath(MANIFEST),
    HUSHBEAT_LABEL: "team=search",
  });
  context.after(collector.stop);
  await collector.post(plain(1, { metrics: { deprecated_option: { best_of: 6 } } }));
  await run("examples/declared", [], {
    HUSHBEAT_ENDPOINT: collector.url,
    HUSHBEAT_LABELS: "team=search,owner=canary",
    HUSHBEAT_FORCE: "1",
  });

  const reader = await Reader.open(browser, collector.url);
  await reader.visit("metrics");
  /** The first number of each row. @param {string} card */
  const counts = async (card) =>
    Object.entries(await reader.bars(card)).map(([name, [count]]) => `${name} ${count}`);
  assert.deepEqual(await counts("tiny-engine: tool_calls"), ["total 1"]);
  assert.deepEqual(await counts("tiny-engine: deprecated_option"), ["swap_space 2", "best_of 6"]);
  assert.deepEqual(await counts("tiny-engine: draft_acceptance"), ["Over 0.5 to 0.75 1"]);
  assert.equal((await reader.stat("p95", "tiny-engine: draft_acceptance")).text, "≤ 0.75");
  assert.deepEqual(await counts("tiny-engine: lora_adapters"), ["Over 1 to 4 1", "Unknown 1"]);
  assert.deepEqual(await counts("tiny-engine: attention_kernel"), ["flash 1", "Unknown 1"]);
  assert.deepEqual(await counts("Label: team"), ["search 1", "Unknown 1"]);
  await reader.audit();

  await reader.after(() => reader.page.getByRole("link", { name: "swap_space" }).click());
  const [session, ...others] = await reader.rows(reader.card("Latest snapshots"));
  assert.match(String(session), /1\.0\.0 .*team=search/);
  assert.deepEqual(others, []);
  assert.doesNotMatch(await reader.page.content(), /canary/);
  await reader.close();
});

test("unfinished starts stand beside failed ones, and unseen errors are not zero", async (context) => {
  const collector = await startCollector();
  context.after(collector.stop);
  const starting = { lifecyclePhase: "model_initialization", llm: {} };
  await collector.import([
    plain(1, { llm: { metrics: { requests: 5 } } }),
    plain(2, starting),
    plain(3, { ...starting, ending: { terminationKind: "signal" } }),
    plain(4, { ...starting, ending: { terminationKind: "exception" } }),
  ]);

  const reader = await Reader.open(browser, collector.url);
  await reader.visit("reliability");
  assert.equal((await reader.stat("Failed starts")).value, 1 / 4);
  assert.equal((await reader.stat("Unfinished starts")).value, 2 / 4);
  assert.deepEqual((await reader.bars("From start to serving")).Serving, [1, 1, 2]);
  assert.equal((await reader.stat("Errors per 100 requests")).text, "No data");
  assert.equal((await reader.stat("Sessions with errors")).text, "No data");
  assert.match(await reader.card("Error rates").innerText(), /Unknown for 4 sessions/);
  await reader.visit("");
  assert.equal((await reader.stat("Requests")).text, "≥ 5");
  assert.equal((await reader.stat("Errors")).text, "No data");

  await reader.visit("sessions/2");
  assert.match(await reader.card("How it ended").innerText(), /while loading.*unfinished start/);
  await reader.visit("sessions/1");
  assert.doesNotMatch(await reader.card("How it ended").innerText(), /loading/);
  assert.match(await reader.card("LLM counters").innerText(), /Longest queue\s+–/);
  await reader.close();
});
