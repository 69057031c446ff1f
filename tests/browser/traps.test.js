// Small fleets on which a naive page gives a wrong answer. Each has a version to itself.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Reader, launch } from "./support/browser.js";
import { startCollector } from "./support/collector.js";
import { DAY_MS, noonAgo, sender, times } from "./support/reports.js";

const [browser, collector] = await Promise.all([launch(), startCollector()]);
const reader = await Reader.open(browser, collector.url);
after(() => reader.close().finally(() => Promise.all([browser.close(), collector.stop()])));

const at = noonAgo(2);
let cases = 0;

/** Imports one case's reports, and opens a page on them alone. @param {string} path @param {(version: string) => object[]} reports */
async function show(path, reports, query = "period=30d") {
  const version = `1.${++cases}.0`;
  await collector.import(reports(version));
  await reader.visit(`${path}?version=${version}&${query}`);
}

test("percentiles come from merged bins, and say who sent none", async () => {
  await show("visual-gen", (v) => [
    sender(v)({ at, requests: 99, seconds: 1 }),
    sender(v)({ at, requests: 1, seconds: 100 }),
    sender(v)({ at, requests: 7, stock: true }),
  ]);
  assert.equal((await reader.stat("p95", "Latency")).text, "1.05 s");
  assert.match(await reader.card("Latency").innerText(), /bins of 2 sessions; 1 sent none/);
});

test("a busy session is one session, and unknown is not off", async () => {
  const quantized = (/** @type {string} */ quantizationAlgo) => ({ quantizationAlgo });
  const reports = (/** @type {string} */ v) => [
    sender(v, quantized("FP8"))({ at, requests: 9100 }),
    ...times(9, () => sender(v, quantized(""))({ at, requests: 100 })),
    ...times(6, () => sender(v, null)({ at })),
  ];
  await show("settings", reports, "view.setting=visualGen.quantizationAlgo");
  assert.deepEqual(await reader.rows(reader.card("Quantization")), [
    "none 90% 9 9% 900",
    "FP8 10% 1 91% 9,100",
    "Unknown 6 0",
  ]);
  await reader.visit(`settings?version=1.${cases}.0&view.setting=features.lora`);
  assert.match(await reader.card("LoRA").innerText(), /No session in view .* has this setting/);
});

test("a process with both runtimes gives each page its own requests", async () => {
  await show("llm", (v) => [sender(v)({ at, requests: 9, textRequests: 2 })]);
  assert.equal((await reader.stat("Requests")).value, 2);
  assert.deepEqual(await reader.bars("Serving"), { "Not disaggregated": [1, 2] });
  await reader.visit(`visual-gen?version=1.${cases}.0`);
  assert.equal((await reader.stat("Requests")).value, 9);
  assert.deepEqual(Object.values(await reader.bars("Models")), [[1, 9]]);
});

test("LLM requests are unknown, not zero, where schema 0.8 counted only images", async () => {
  await show("llm", (v) => [
    sender(v)({ at, requests: 9, stock: true, mixed: true, exit: "clean" }),
  ]);
  assert.equal((await reader.stat("Sessions")).value, 1);
  assert.equal((await reader.stat("Requests")).value, null);
});

test("two products with the same version are two releases", async () => {
  await show("", (v) => [
    ...times(3, () => sender(v)({ at, requests: 10, errors: 1 })),
    { ...sender(v)({ at, requests: 5, errors: 5 }), clientId: "unlisted" },
  ]);
  const version = `1.${cases}.0`;
  const [listed, other] = [`tensorrt-llm ${version}`, `other ${version}`];
  assert.deepEqual(await reader.bars("Versions"), { [listed]: [3, 30], [other]: [1, 5] });
  const legend = reader.card("Adoption of versions").getByRole("listitem");
  assert.deepEqual(await legend.allInnerTexts(), [listed, other]);
  await reader.click(reader.card("Versions").getByRole("link", { name: other }));
  assert.deepEqual(await reader.bars("Versions"), { [version]: [1, 5] });

  await reader.visit(`reliability?version=${version}`);
  assert.deepEqual(await reader.bars("Error rates"), { [listed]: [3, 30], [other]: [5, 5] });
  await reader.visit(`settings?version=${version}&view.setting=launchMode`);
  assert.deepEqual(await reader.rows(reader.card("By version")), [`${listed} 3`, `${other} 1`]);
});

test("silence is not a crash", async () => {
  await show("reliability", (v) => [
    ...times(6, () => sender(v)({ at, exit: "clean" })),
    sender(v)({ at, exit: "exception" }),
    ...times(3, () => sender(v)({ at })),
  ]);
  const { text, detail } = await reader.stat("Ended in failure");
  assert.deepEqual([text, detail], ["14.3%", "1 of 7 known endings"]);
  assert.match(await reader.card("Totals").innerText(), /ending of 3 sessions is unknown/);
});

test("a start that sent only its exit is a failed start", async () => {
  await show("reliability", (v) => [
    ...times(8, () => sender(v)({ at })),
    ...times(2, () => sender(v, null)({ at, exit: "exception", phase: "model_initialization" })),
  ]);
  const { text, detail } = await reader.stat("Failed starts");
  assert.deepEqual([text, detail], ["20%", "2 of 10 starts"]);
});

test("a start is counted on its own day, however long the session runs", async () => {
  const veteran = (/** @type {string} */ v) => {
    const report = sender(v);
    return [report({ at: noonAgo(20) }), report({ at })];
  };
  const failed = { at, exit: "exception", phase: "config_validation" };
  await show(
    "reliability",
    (v) => [...veteran(v), sender(v)({ at }), sender(v)(failed)],
    "period=7d",
  );
  assert.equal((await reader.stat("Failed starts")).detail, "1 of 2 starts");
});

test("rates are not averaged, and peaks are not added", async () => {
  await show("reliability", (v) => [
    sender(v)({ at, requests: 2, errors: 1, queue: 8 }),
    sender(v)({ at, requests: 998, queue: 6 }),
  ]);
  assert.equal((await reader.stat("Errors per 100 requests")).text, "0.1");
  assert.equal((await reader.stat("Sessions with errors")).detail, "1 of 2 sessions");
  assert.equal((await reader.stat("Longest queue")).text, "8");
});

test("restarts are sessions, and few of them run at once", async () => {
  const minute = (/** @type {number} */ n) => new Date(at.getTime() + n * 60_000);
  /** @param {string} version @param {number} from @param {number} to */
  const run = (version, from, to) => {
    const report = sender(version);
    return [report({ at: minute(from) }), report({ at: minute(to), exit: "clean" })];
  };
  const restarts = (/** @type {string} */ v) =>
    [...Array(20).keys()].flatMap((n) => run(v, n, n + 0.5));
  await show("", (v) => [...run(v, 0, 20), ...restarts(v)], "view.sessions-by-day=at-once");
  assert.equal((await reader.stat("Sessions")).value, 21);
  assert.equal((await reader.stat("Most at once")).value, 2);
});

test("a gap in reports is marked, not shown as a spike", async () => {
  await show("", (v) => {
    const report = sender(v);
    return [report({ at: noonAgo(5), requests: 100 }), report({ at, requests: 400 })];
  });
  const busy = (await reader.csv("Requests by day")).filter((line) => !line.includes(",0,0,"));
  assert.deepEqual(
    busy.map((line) => line.slice(11)),
    ["100,0,false", "300,300,false"],
  );
  assert.match(
    await reader.card("Requests by day").innerText(),
    /today is partial.*\n.*ringed day/,
  );
});

test("a full counter makes the total a floor", async () => {
  await show("", (v) => [
    sender(v)({ at, requests: 2 ** 32 - 1, uptime: 30 * 86_400 }),
    sender(v)({ at, requests: 10 }),
  ]);
  const { value, text } = await reader.stat("Requests");
  assert.deepEqual([value, text], [4_294_967_305, "≥ 4.29B"]);
});

test("a partial today is not a fall", async (context) => {
  // One request a millisecond, all of yesterday and today so far.
  const start = new Date();
  const soFar = start.getTime() % DAY_MS;
  const reports = (/** @type {string} */ v) => {
    const report = sender(v);
    return [
      report({ at: noonAgo(1), requests: DAY_MS }),
      report({ at: start, requests: DAY_MS + soFar, uptime: 86_400 }),
    ];
  };
  await show("", reports, "period=today");
  const elapsed = soFar + Date.now() - start.getTime();
  if (elapsed >= DAY_MS) return context.skip("midnight UTC passed during the test");

  const change = Number(
    (await reader.csv("The fleet")).find((line) => line.startsWith("requests"))?.split(",")[3],
  );
  // The collector's clock has whole seconds, and ran on while the page loaded.
  const [least, most] = [soFar / (elapsed + 1000) - 1, soFar / Math.max(1, soFar - 1000) - 1];
  assert(least <= change && change <= most, `a change of ${change}`);
});
