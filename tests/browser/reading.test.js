// The pages put first what matters, and do not mislead by order, colour or silence.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { startCases } from "./support/cases.js";
import { llmReport, noonAgo, sender, times } from "./support/reports.js";

const { collector, reader, page, show } = await startCases();
const at = noonAgo(2);

test("rates are ordered and drawn by rate", async () => {
  const reports = (/** @type {string} */ v) => [
    sender(v, { gpuName: "NVIDIA H200" })({ at, requests: 1000, errors: 50 }),
    sender(v, { gpuName: "NVIDIA L4" })({ at, requests: 20, errors: 10 }),
  ];
  await show("reliability", reports, "view.error-rates=gpu");
  const bars = await reader
    .card("Error rates")
    .locator(".bar")
    .evaluateAll((bars) =>
      bars.map((bar) => `${bar.textContent} ${bar.style.getPropertyValue("--share")}`),
    );
  assert.deepEqual(bars, ["NVIDIA L4 1", "NVIDIA H200 0.1"]);
});

test("the release with most traffic is never folded", async () => {
  const facts = { gpuName: "NVIDIA B200" };
  const idle = (/** @type {number} */ n) =>
    times(2, () => sender(`0.${n}.0`, facts)({ at, requests: 1, errors: 1 }));
  await collector.import([
    ...[1, 2, 3, 4, 5, 6, 7, 8].flatMap(idle),
    sender("0.0.1", facts)({ at, requests: 900 }),
  ]);
  await reader.visit("?gpuName=NVIDIA+B200");
  assert.deepEqual((await reader.bars("Versions"))["0.0.1"], [1, 900]);
  assert.match(await reader.card("Adoption of versions").innerText(), /0\.0\.1.*4 more/s);
  await reader.visit("reliability?gpuName=NVIDIA+B200");
  assert.deepEqual((await reader.bars("Error rates"))["0.0.1"], [0, 900]);
});

/** @param {string} card @param {string} name */
const colourOf = (card, name) =>
  reader
    .card(card)
    .getByRole("listitem")
    .filter({ hasText: name })
    .locator(".swatch")
    .getAttribute("style");

test("a value keeps its colour from view to view", async () => {
  await show("reliability", (v) => [
    llmReport(v, { requests: 9, errors: { client: 5, timeout: 1 } }),
  ]);
  const timeout = await colourOf("Errors by day", "timeout");
  assert.notEqual(await colourOf("Errors by day", "client"), timeout);
  await show("reliability", (v) => [llmReport(v, { requests: 9, errors: { timeout: 1 } })]);
  await reader.after(() => page.reload());
  assert.equal(await colourOf("Errors by day", "timeout"), timeout);

  const reports = (/** @type {string} */ v) => [
    ...times(2, () => sender(v, { nWorkers: 2 })({ at, requests: 1 })),
    sender(v, { nWorkers: 4 })({ at, requests: 50 }),
  ];
  await show("settings", reports, "view.setting=nWorkers");
  const four = await colourOf("By version", "4");
  await reader.click(reader.card("Over time").getByRole("link", { name: "Requests" }));
  assert.equal(await colourOf("Over time", "4"), four);
});

test("an empty card gives its true reason", async () => {
  /** @param {Record<string, RegExp>} reasons By card. */
  async function check(reasons) {
    for (const [card, reason] of Object.entries(reasons)) {
      assert.match(await reader.card(card).innerText(), reason);
    }
  }
  const version = await show("llm", (v) => [llmReport(v, { requests: 5 })]);
  await check({
    "Output length": /5 requests in view came with no count of “Output tokens”/,
    "Time to answer": /5 requests in view came with no/,
  });
  await reader.visit(`reliability?version=${version}`);
  await check({
    "Kinds of error": /error\s+No errors in 1 session\./,
    "Failures in service": /No session in view is known to have failed/,
    "How sessions end": /No session in view has exited/,
  });
  await reader.visit(`reliability?version=${version}&status=silent`);
  await check({ "How sessions end": /filters leave no session whose Status is exited/ });

  await show("llm", (v) => [llmReport(v, {})]);
  await check({
    "Output length": /No request was served/,
    "Time to answer": /No request was served/,
  });
  await show("reliability", (v) => [llmReport(v, { requests: 5, unobserved: ["errors"] })]);
  await check({
    "Errors by day": /cannot see their errors/,
    "Error rates": /cannot see their errors/,
  });
  await show("llm", (v) => [{ ...llmReport(v, {}), events: llmReport(v, {}).events.slice(0, 1) }]);
  await check({ "Output length": /Usage is not reported by the 1 session/ });
});

test("deployments are shown only where they differ from sessions", async () => {
  await show("", (v) => times(2, () => llmReport(v, {})));
  assert.doesNotMatch(await reader.card("The fleet").innerText(), /deployment/i);
  const deploymentId = randomUUID();
  await show("", (v) => times(2, () => llmReport(v, {}, { deploymentId })));
  assert.equal((await reader.stat("Deployments")).value, 1);
});

test("the next page of a list is read from its top", async () => {
  await show("sessions", (v) => times(60, () => sender(v)({ at })));
  await reader.click(page.getByRole("link", { name: "Next" }));
  assert.equal(await page.evaluate(() => scrollY), 0);
  await reader.after(() => page.goBack());
  assert((await page.evaluate(() => scrollY)) > 0, "Back returns to the foot of the page before");
});

test("a selection dragged out of a dialog leaves it open, and a click outside closes it", async () => {
  await show("", (v) => [sender(v)({ at })]);
  await reader.card("Versions").getByRole("button", { name: "API" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.locator("code").hover();
  await page.mouse.down();
  await page.mouse.move(2, 2);
  await page.mouse.up();
  assert(await dialog.isVisible());
  await page.mouse.click(2, 2);
  await dialog.waitFor({ state: "detached" });
});

test("the longest title fits a phone", async () => {
  /** @type {{dimensions: {name: string}[]}} */
  const { dimensions } = await (await fetch(`${collector.url}/api/v1/fields`)).json();
  const [longest] = dimensions.map(({ name }) => name).sort((a, b) => b.length - a.length);
  await page.setViewportSize({ width: 360, height: 720 });
  await show("settings", (v) => [llmReport(v, {})], `view.setting=${longest}&${longest}=`);
  await reader.checkLayout();
  await reader.card("By version").getByRole("button", { name: "API" }).click();
  assert(await page.getByRole("dialog").evaluate((box) => box.scrollWidth <= box.clientWidth));
});

test("an engine that tells only of cancellations does not seem to cancel everything", async () => {
  await show("llm", (v) => [llmReport(v, { requests: 100, finishReason: { cancelled: 2 } })]);
  await reader.click(reader.card("Serving").getByRole("link", { name: "Finish" }));
  assert.deepEqual(await reader.rows(reader.card("Serving")), [
    "None given 98 98%",
    "cancelled 2 2%",
  ]);
});
