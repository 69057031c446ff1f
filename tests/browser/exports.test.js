// A card's table, file and commands give what the card shows.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { startCases } from "./support/cases.js";
import { llmReport, noonAgo, sender } from "./support/reports.js";

const { reader, page, show } = await startCases();
const at = noonAgo(2);

/** Runs the first command of a card's API dialog in a shell. @param {string} card */
async function runCommand(card) {
  await reader.card(card).getByRole("button", { name: "API" }).click();
  const command = await page.getByRole("dialog").locator("code").first().innerText();
  await page.keyboard.press("Escape");
  const { stdout } = await promisify(execFile)("sh", ["-c", command], {
    env: { PATH: process.env.PATH },
  });
  return JSON.parse(stdout);
}

test("a latency file has the card's percentiles and count", async () => {
  await show("visual-gen", (v) => [
    sender(v)({ at, requests: 96, seconds: 1 }),
    sender(v)({ at, requests: 4, seconds: 100 }),
  ]);
  const rows = (await reader.csv("Latency")).map((line) => line.split(","));
  const saved = (/** @type {string} */ name) => rows.filter(([first]) => first === name);
  for (const name of ["p50", "p95", "p99"]) {
    assert.equal(Number(saved(name)[0]?.[2]), (await reader.stat(name, "Latency")).value);
  }
  assert.equal(saved("All samples")[0]?.[3], "100");
  assert.deepEqual(
    saved("Bin").map((row) => row[3]),
    ["96", "4"],
  );
});

test("a rate's file has what it is out of, and a floor is marked", async () => {
  const version = await show("reliability", (v) => [
    llmReport(v, { requests: 200, errors: { client: 3 } }),
    llmReport(v, { requests: 100, unobserved: ["errors"] }),
  ]);
  const { header, lines } = await reader.download("Totals");
  assert.match(String(header), /Errors per 100 requests \(at least\),.*: count,.*: out of/);
  assert.match(String(lines[0]), /,1,3,300,/);
  await reader.visit(`?version=${version}`);
  assert((await reader.csv("The fleet")).includes("errors,3,,,true"));
});

test("with a process of both runtimes, the command gives the card's number", async () => {
  const version = await show("llm", (v) => [sender(v)({ at, requests: 9, textRequests: 2 })]);
  assert.equal((await runCommand("Totals")).requests, 2);
  assert.equal((await runCommand("Serving")).rows[0].requests, 2);
  await reader.visit(`visual-gen?version=${version}`);
  assert.equal((await runCommand("Totals")).requests, 9);
  assert.equal((await runCommand("Models")).rows[0].requests, 9);
  await reader.visit(`settings?version=${version}&view.over-time=requests`);
  assert.equal((await runCommand("Over time")).rows[0].requests, 2);
  await reader.visit(`?version=${version}`);
  assert.equal(await runCommand("Text, image and video"), 2);
});

test("a file and a table name their setting, days and filters", async () => {
  const day = at.toISOString().slice(0, 10);
  const version = await show(
    "settings",
    (v) => [sender(v, { gpuName: "NVIDIA L4" })({ at })],
    `from=${day}&to=${day}&gpuName=NVIDIA+L4&view.setting=launchMode`,
  );
  const { name, header } = await reader.download("By version");
  assert.equal(
    name,
    `hushbeat-settings_launch-mode-by-version_${day}-to-${day}_version=${version}_gpuname=nvidia-l4.csv`,
  );
  assert.match(String(header), /^Version,Launch mode,/);
  await reader.card("Over time").getByRole("button", { name: "Table" }).click();
  assert.match(
    await page.getByRole("dialog").innerText(),
    /Launch mode: Over time.*GPU is NVIDIA L4/s,
  );
  await page.keyboard.press("Escape");
});

test("lengths are ranges, and have percentiles", async () => {
  const promptLength = { le_32: 10, le_512: 85, le_8192: 3, gt_131072: 2 };
  await show("llm", (v) => [llmReport(v, { requests: 100, promptLength })]);
  const shown = ["p50", "p95", "p99"].map(async (p) => (await reader.stat(p, "Input length")).text);
  assert.deepEqual(await Promise.all(shown), ["≤ 512", "≤ 512", "> 131K"]);
  assert.deepEqual(await reader.csv("Input length"), [
    "Up to 32,10,0.1,",
    "129 to 512,85,0.85,p50 p95",
    '"2,049 to 8,192",3,0.03,',
    '"Over 131,072",2,0.02,p99',
  ]);
});
