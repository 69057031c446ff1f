// The pages never look current when they are not: a hung collector, or a refresh that is held back.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Reader, launch } from "./support/browser.js";
import { startCollector } from "./support/collector.js";
import { sender } from "./support/reports.js";

const TOKEN = "a-read-token-for-this-test";
const [browser, collector] = await Promise.all([
  launch(),
  startCollector({ HUSHBEAT_READ_TOKEN: TOKEN }),
]);
const reader = await Reader.open(browser, collector.url);
const { page } = reader;
after(() =>
  reader.close(/status of 401/).finally(() => Promise.all([browser.close(), collector.stop()])),
);
await page.clock.install();
await reader.visit("");
await page.getByLabel("Read token").fill(TOKEN);
await reader.after(() => page.keyboard.press("Enter"));

const report = sender("1.0.0");
const banner = page.getByRole("status");

/** Begins afresh, so that no refresh is under way, and selects some text. */
async function selectTitle() {
  await reader.after(() => page.reload());
  await page.getByRole("heading", { level: 1 }).selectText();
}

/** Stops the collector, and lets a refresh wait for it. */
async function hangUntilWarned() {
  await selectTitle();
  collector.signal("SIGSTOP");
  await page.clock.fastForward(15_000);
  await page.clock.fastForward(10_000);
  await banner.getByText(/not answering, so these figures of \d\d:\d\d UTC/).waitFor();
}

test("selected text does not hold the welcome page up", async () => {
  await selectTitle();
  await collector.post(report({ requests: 3 }));
  await reader.refreshUntil(reader.card("The fleet"));
  assert.equal((await reader.stat("Requests")).value, 3);
});

test("selected text is kept, and the reader is told of newer figures", async () => {
  await selectTitle();
  await collector.post(report({ requests: 8 }));
  await reader.refreshUntil(banner.getByText("Newer figures"));
  assert.equal(await page.evaluate(() => String(getSelection())), "Overview");
  await reader.click(banner.getByRole("button"));
  assert.equal((await reader.stat("Requests")).value, 8);
  assert.equal(await banner.innerText(), "");
});

test("a hung collector is warned of, with text selected, until it answers", async () => {
  await hangUntilWarned();
  assert.equal((await reader.stat("Requests")).value, 8);
  collector.signal("SIGCONT");
  await banner.getByText("not answering").waitFor({ state: "hidden" });
  assert.equal(await banner.innerText(), "", "nothing is newer but the time");
});

test("signing out takes the figures down at once, though the collector is hung", async () => {
  await hangUntilWarned();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Read token").waitFor();
  assert.equal(await reader.card("The fleet").count(), 0);
});
