// The pages for a reader whose token is limited.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PAGES, Reader, launch } from "./support/browser.js";
import { startCollector } from "./support/collector.js";

const HUSHBEAT_READ_TOKEN = "board=the-token product=tensorrt-llm aggregates\nsite=eu source=eu";
const [browser, collector] = await Promise.all([launch(), startCollector({ HUSHBEAT_READ_TOKEN })]);
await collector.importFleet(60, new Date());
after(() => Promise.all([browser.close(), collector.stop()]));

/** @param {import("node:test").TestContext} context @param {string} token */
async function signIn(context, token) {
  const reader = await Reader.open(browser, collector.url);
  context.after(() => reader.close(/status of 40[13]/));
  await reader.visit("");
  await reader.page.getByLabel("Read token").fill(token);
  await reader.after(() => reader.page.keyboard.press("Enter"));
  return reader;
}

test("every page loads with a token for one product's totals, and says so", async (context) => {
  const reader = await signIn(context, "the-token");
  for (const route of PAGES) {
    await reader.visit(route);
    await reader.checkLayout();
    assert.match(await reader.page.locator("main").innerText(), /sees only .* tensorrt-llm/i);
  }
  await reader.visit("sessions");
  assert.match(await reader.card("Latest snapshots").innerText(), /limited to aggregates/);
  await reader.visit("?product=vllm");
  await reader.page.getByRole("heading", { name: "This link cannot be used" }).waitFor();
});

test("refusals that a token cannot see are unknown, not none", async (context) => {
  const reader = await signIn(context, "eu");
  await reader.visit("data");
  assert.equal((await reader.stat("Reports refused")).value, null);
  assert.match(await reader.card("Refused and dropped").innerText(), /Not shown/);
});
