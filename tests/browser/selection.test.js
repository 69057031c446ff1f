// Figures that a filter, a runtime or a role would make false if they took it at face value.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { startCases } from "./support/cases.js";
import { llmReport, noonAgo, sender, times } from "./support/reports.js";

const { reader, page, show } = await startCases();
const at = noonAgo(2);

const failedStart = (/** @type {string} */ phase, cause = "") => ({
  at,
  exit: "exception",
  phase,
  cause,
});

test("a filter on what sessions are now gives no change on the period before", async () => {
  await show("", (v) => {
    const veteran = sender(v);
    return [
      ...[noonAgo(40), at, new Date()].map((day) => veteran({ at: day })),
      ...times(9, () => sender(v)({ at: noonAgo(40), exit: "clean" })),
      ...times(10, () => sender(v)({ at, exit: "clean" })),
    ];
  });
  assert.equal((await reader.stat("Sessions")).detail, "+10% vs. before");
  for (const status of ["Live", "Exited"]) {
    const has = page.getByText(status, { exact: true });
    await reader.click(page.locator(".stats > div", { has }).getByRole("link"));
    assert.doesNotMatch(await reader.card("The fleet").innerText(), /vs\. before/);
    assert.match(await reader.card("The fleet").innerText(), /No change is given.*Status/);
    assert.match(await reader.card("Sessions by day").innerText(), /no trend/);
  }
});

test("after a rollout, reporting now stands beside live", async () => {
  const replacedAt = new Date(Date.now() - 15 * 60_000);
  await show("", (v) => [
    ...times(3, () => sender(v)({ at: replacedAt, stock: true })),
    ...times(2, () => sender(v)({ stock: true })),
  ]);
  assert.equal((await reader.stat("Live")).value, 5);
  const { value, detail } = await reader.stat("Reporting now");
  assert.deepEqual([value, detail], [2, "3 overdue"]);
});

test("a step of the funnel narrows the failures, not the starts", async () => {
  const version = await show("reliability", (v) => [
    ...times(7, () => sender(v)({ at, exit: "clean" })),
    ...times(2, () => sender(v, null)(failedStart("config_validation"))),
    sender(v, null)(failedStart("model_initialization")),
  ]);
  const funnel = await reader.bars("From start to serving");
  await reader.click(page.getByRole("link", { name: "Config valid" }));
  assert.equal((await reader.stat("Failed starts")).detail, "2 of 10 starts");
  assert.equal((await reader.stat("Ended in failure")).detail, "2 of 10 known endings");
  assert.deepEqual(await reader.bars("Failed starts"), { [version]: [2, 10] });
  assert.deepEqual(await reader.bars("From start to serving"), funnel);

  await reader.visit(`reliability?version=${version}&terminationKind=exception`);
  assert.equal((await reader.stat("Failed starts")).detail, "3 of 10 starts");
});

test("failed starts have their causes, apart from failures in service", async () => {
  await show("reliability", (v) => [
    ...times(2, () => sender(v, null)(failedStart("model_initialization", "resource"))),
    sender(v, null)(failedStart("model_initialization", "model_load")),
    ...times(4, () => sender(v)({ at, exit: "worker_failure" })),
  ]);
  await reader.click(page.getByRole("link", { name: "Cause" }));
  assert.deepEqual(await reader.bars("Where starts failed"), { resource: [2], model_load: [1] });
  assert.deepEqual(await reader.bars("Failures in service"), { worker_failure: [4] });
});

test("errors narrow to one kind, out of all of its runtime's requests", async () => {
  const version = await show("reliability", (v) => [
    llmReport(v, { requests: 100, errors: { timeout: 10, client: 30 } }),
    llmReport(v, { requests: 900 }),
    sender(v, null)(failedStart("config_validation")),
    sender(v)({ at, requests: 50, counts: { errors: { timeout: 7 } } }),
  ]);
  await reader.click(page.getByRole("link", { name: "timeout (LLM)" }));
  await page.getByRole("link", { name: "Sessions with LLM errors: timeout" }).waitFor();
  assert.equal((await reader.stat("Errors per 100 requests")).detail, "10 in 1,000");
  assert.equal((await reader.stat("Sessions with errors")).detail, "1 of 2 sessions");
  assert.equal((await reader.stat("Failed starts")).detail, "1 of 4 starts");
  assert.deepEqual(await reader.bars("Error rates"), { [version]: [10, 1000] });
  assert.deepEqual(await reader.bars("Kinds of error"), { "timeout (LLM)": [10] });
  assert.deepEqual(
    (await reader.csv("Errors by day")).map((line) => line.slice(11)),
    ["timeout,10,1"],
  );
  await reader.click(page.getByRole("link", { name: "Rate", exact: true }));
  assert((await reader.csv("Errors by day")).includes(`${at.toISOString().slice(0, 10)},1,false`));

  await reader.click(page.getByRole("navigation").getByRole("link", { name: "Sessions" }));
  assert.equal((await reader.rows(reader.card("Latest snapshots"))).length, 1);
});

test("a setting counts only its own runtime's sessions and requests", async () => {
  const reports = (/** @type {string} */ v) => [
    sender(v, { launchMode: "slurm" })({ at, requests: 90, textRequests: 2 }),
    ...times(3, () => llmReport(v, { requests: 10 }, { settings: { attn_backend: "TRTLLM" } })),
    ...times(5, () => sender(v, { launchMode: "slurm" })({ at, requests: 1 })),
  ];
  const version = await show(
    "settings",
    reports,
    "view.setting=setting.attn_backend&view.over-time=requests",
  );
  const values = ["TRTLLM,3,1,30,1", "Unknown,1,,2,"];
  assert.deepEqual(await reader.csv("attn_backend"), values);
  assert.deepEqual(await reader.csv("By version"), [
    `${version},TRTLLM,3,3,30`,
    `${version},Unknown,1,1,2`,
  ]);
  assert.deepEqual((await reader.csv("Over time")).map((line) => line.split(",")[2]).sort(), [
    "2",
    "30",
  ]);

  await reader.click(reader.card("attn_backend").getByRole("link", { name: "TRTLLM" }));
  assert.equal(
    (await reader.rows(reader.card("Latest snapshots"))).length,
    3,
    "a value leads to its sessions",
  );

  await reader.visit(`settings?version=${version}&view.setting=launchMode`);
  assert.deepEqual(await reader.csv("Launch mode"), ["slurm,6,1,95,1"]);
});

test("a value that only context servers use is not idle", async () => {
  const deploymentId = randomUUID();
  /** @param {string} v @param {string} disaggRole @param {string} backend */
  const server = (v, disaggRole, backend) =>
    llmReport(
      v,
      { requests: 500 },
      { disaggRole, deploymentId, settings: { attn_backend: backend } },
    );
  const version = await show(
    "settings",
    (v) => [server(v, "context", "FLASHINFER"), server(v, "generation", "TRTLLM")],
    "view.setting=setting.attn_backend",
  );
  assert.deepEqual((await reader.rows(reader.card("attn_backend"))).sort(), [
    "FLASHINFER 50% 1 100% 1 – 500",
    "TRTLLM 50% 1 100% 1 100% 500 0",
  ]);

  await reader.visit(`llm?version=${version}`);
  assert.deepEqual((await reader.csv("Serving")).sort(), [
    "context,1,0.5,,",
    "generation,1,0.5,500,1",
  ]);
  for (const path of ["llm", ""]) {
    await reader.visit(`${path}?version=${version}&disaggRole=context`);
    assert.equal((await reader.stat("Requests")).text, "No data");
    assert.match(await page.getByRole("main").innerText(), /count at their generation servers/);
  }
});

test("a value that is spelt `unknown` is not a known one", async () => {
  const counts = { numFrames: { le_16: 1, le_64: 3, unknown: 96 } };
  const version = await show("visual-gen", (v) => [
    sender(v, { targetSparsity: "le_0.5" })({ at, requests: 100, counts }),
    ...times(2, () => sender(v, { targetSparsity: "unknown" })({ at })),
    sender(v, null)({ at }),
  ]);
  assert.deepEqual(await reader.csv("Frames"), [
    "Up to 16,1,0.25,",
    "17 to 64,3,0.75,p50 p95 p99",
    "Unknown,96,,",
  ]);

  await reader.visit(`settings?version=${version}&view.setting=targetSparsity`);
  assert.deepEqual(await reader.csv("Target sparsity"), ["0.25 to 0.5,1,1,100,1", "Unknown,3,,0,"]);
  await reader.click(reader.card("Target sparsity").getByRole("link", { name: "Unknown" }));
  assert.equal((await reader.rows(reader.card("Latest snapshots"))).length, 3);
  await page
    .getByRole("link", { name: "Remove the filter Target sparsity is Unknown", exact: true })
    .waitFor();
});
