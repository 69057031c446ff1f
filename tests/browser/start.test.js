// Browsers and proxies that could leave the pages blank.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Reader, launch } from "./support/browser.js";
import { startCollector } from "./support/collector.js";
import { startProxy } from "./support/proxy.js";
import { sender } from "./support/reports.js";

const browser = await launch();
const collector = await startCollector();
const proxy = await startProxy(collector.url, "/tools/hushbeat");
after(() => Promise.all([browser.close(), proxy.stop(), collector.stop()]));
await collector.post(sender("1.0.0")({ requests: 7 }));

/** @param {Reader} reader */
async function assertOverview(reader) {
  assert.equal((await reader.stat("Requests")).value, 7);
  await reader.card("Requests by day").locator("canvas").waitFor();
}

for (const [name, script] of Object.entries({
  "a POSIX language": `Object.defineProperty(navigator, "language", { value: "en-US@posix" })`,
  "storage blocked": `Object.defineProperty(window, "sessionStorage", {
    get() { throw new DOMException("Access is denied", "SecurityError"); } })`,
})) {
  test(`the pages start with ${name}`, async () => {
    const reader = await Reader.open(browser, proxy.url);
    await reader.page.addInitScript(script);
    await reader.visit("");
    await assertOverview(reader);
    await reader.close();
  });
}

test("a prefix without its final slash keeps the link's filters", async () => {
  const reader = await Reader.open(browser, new URL(proxy.url).origin);
  await reader.page.goto(`${proxy.url}#/?period=7d`);
  await reader.ready();
  assert.equal(reader.page.url(), `${proxy.url}/#/?period=7d`);
  await assertOverview(reader);
  // The browser guesses at the page's files before any script has run.
  await reader.close(/status of 404/);
});

test("pages that cannot start say so", async () => {
  const reader = await Reader.open(browser, proxy.url);
  const { page } = reader;
  const heading = page.getByRole("heading", { name: "The pages have not started" });
  for (const failing of [/format\.js/, /\.(js|css)$/]) {
    proxy.failing = failing;
    await page.goto(`${proxy.url}/`);
    await heading.waitFor();
  }
  proxy.failing = undefined;

  for (const [contentType, body, message] of [
    ["text/html", "<h1>Sign in</h1>", "A proxy answered with a page of its own"],
    ["application/json", "{}", "This could not be loaded"],
  ]) {
    await page.route("**/api/v1/**", (route) => route.fulfill({ contentType, body }));
    await page.reload();
    await page.getByText(String(message)).waitFor();
    assert.equal(await heading.count(), 0);
  }
  await reader.close(/status of 502|TypeError/);
});
