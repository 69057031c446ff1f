// Usage that a level holds back shows as unknown or as a lower bound, and never as zero.

import assert from "node:assert/strict";
import { test } from "node:test";
import { startCases } from "./support/cases.js";
import { noonAgo, sender, times } from "./support/reports.js";

const { reader, page, show } = await startCases();

/** A new session's one report. @param {string} version @param {string} level */
function at(version, level, requests = 0, daysAgo = 2) {
  const report = sender(version)({ at: noonAgo(daysAgo), requests, queue: requests && 3 });
  Object.assign(report.events.at(-1)?.parameters, { level });
  return report;
}

test("sessions that have sent no usage are not idle", async () => {
  const version = await show("visual-gen", (v) => [at(v, "inventory"), at(v, "coarse")]);
  for (const label of ["Requests", "Errors", "Longest queue"]) {
    assert.equal((await reader.stat(label, "Totals")).text, "No data");
  }
  assert.match(await page.locator("main").innerText(), /held back by the 2 sessions in view/);
  await reader.visit(`reliability?version=${version}&period=30d`);
  assert.doesNotMatch(await page.locator("main").innerText(), /No errors|No request was served/);
});

test("totals with a coarse session are lower bounds, and lead to it", async () => {
  const version = await show("", (v) => [at(v, "full", 7), at(v, "coarse", 60)]);
  assert.equal((await reader.stat("Requests")).text, "≥ 67");
  assert.match(await page.locator(".held-back").innerText(), /^Usage is held back by 1 of 2/);
  await reader.audit();

  await reader.click(page.getByRole("link", { name: "1 at coarse" }));
  const list = reader.card("Latest snapshots");
  assert.match(String(await reader.rows(list)), /^\w{8} coarse .* ≥ 60 ≥ 0 ≥ 0 s [^≥]*$/);
  await reader.click(list.locator("tbody a").first());
  assert.equal((await reader.stat("Requests", "Totals")).text, "≥ 60");
  assert.match(await reader.card("Totals").innerText(), /Its level is coarse/);

  await reader.visit(`reliability?version=${version}&period=30d`);
  assert.match(await page.locator("main").innerText(), /No error was reported, but usage is held/);
});

test("a fleet that lowers its level has not lost its traffic", async () => {
  await show(
    "",
    (v) => [...times(2, () => at(v, "full", 90, 9)), at(v, "full", 90), at(v, "inventory")],
    "period=7d",
  );
  assert.deepEqual(await reader.stat("Requests"), { value: 90, text: "≥ 90", detail: undefined });
  assert.match(await page.locator("main").innerText(), /No change in usage is given/);
});
