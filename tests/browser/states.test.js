// The pages' other states: empty, locked, failing, refreshing, and given odd links.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PAGES, Reader, launch } from "./support/browser.js";
import { startCollector } from "./support/collector.js";
import { startProxy } from "./support/proxy.js";
import { noonAgo, sender } from "./support/reports.js";

/** @import { TestContext } from "node:test" */

const browser = await launch();
after(() => browser.close());

/** A new collector, read through a proxy under a path prefix. @param {TestContext} context @param {Record<string, string>} [variables] */
async function start(context, variables) {
  const collector = await startCollector(variables);
  const proxy = await startProxy(collector.url, "/tools/hushbeat");
  context.after(() => Promise.all([proxy.stop(), collector.stop()]));
  const reader = await Reader.open(browser, proxy.url);
  await reader.page.clock.install();
  return { collector, proxy, reader, page: reader.page };
}

test("an empty collector says how to connect, then shows the first engine", async (context) => {
  const { collector, proxy, reader, page } = await start(context);
  assert.equal((await collector.post({ ...sender("1.0.0")(), eventSchemaVer: "0.1" })).status, 422);
  await reader.visit("data");
  await reader.refreshUntil(reader.card("Refused and dropped").getByRole("table"));
  assert.equal((await reader.stat("Reports refused")).value, 1);

  await reader.visit("");
  assert((await page.getByRole("main").innerText()).includes(`HUSHBEAT_ENDPOINT=${proxy.url} `));
  await reader.audit();
  await collector.post(sender("1.0.0")({ requests: 3 }));
  await reader.refreshUntil(reader.card("The fleet"));
  assert.equal((await reader.stat("Live")).value, 1);

  for (const path of PAGES) {
    await reader.visit(path);
    await reader.checkLayout();
    assert.doesNotMatch(
      await page.getByRole("main").innerText(),
      /NaN|undefined|Infinity|\[object/,
    );
  }
  await reader.close();
});

test("a refresh brings new figures and keeps the reader's place", async (context) => {
  const { collector, reader, page } = await start(context);
  const report = sender("1.0.0");
  await collector.post(report({ requests: 10 }));
  await reader.visit("");
  const link = reader.card("Products").getByRole("link", { name: "tensorrt-llm" });
  await link.focus();
  const depth = await page.evaluate(() => scrollY);
  assert(depth > 0);

  await collector.post(report({ requests: 25 }));
  await reader.refreshUntil(reader.card("The fleet").getByText("25", { exact: true }));
  assert.equal(await page.evaluate(() => scrollY), depth);
  assert.equal(await link.and(page.locator(":focus")).count(), 1);

  // A refresh that changes nothing leaves the old page up, and that page must still work.
  const asked = page.waitForRequest(/api\/v1\/batch/);
  await reader.refreshUntil(asked);
  await page.getByRole("button", { name: "Filter", exact: true }).dispatchEvent("click");
  await page.getByRole("checkbox", { name: "1.0.0" }).waitFor();

  await reader.visit("sessions");
  await reader.after(() => page.goBack());
  assert.equal(await page.evaluate(() => scrollY), depth, "after Back");
  await reader.close();
});

test("the read token is asked for, checked, kept and never shown", async (context) => {
  const token = "a-read-token-for-this-test";
  const { collector, reader, page } = await start(context, { HUSHBEAT_READ_TOKEN: token });
  await collector.post(sender("1.0.0")({ requests: 7 }));
  const signIn = (/** @type {string} */ text) =>
    reader.after(async () => {
      await page.keyboard.insertText(text);
      await page.keyboard.press("Enter");
    });
  await reader.visit("visual-gen?version=1.0.0");
  await signIn("not-the-token");
  assert.match(await page.getByRole("alert").innerText(), /does not allow reading/);
  await reader.audit();

  await signIn(token);
  await reader.after(() => page.reload());
  assert.equal((await reader.stat("Requests")).value, 7, "on the page that the link named");
  await reader.card("Totals").getByRole("button", { name: "API" }).click();
  assert.match(await page.getByRole("dialog").innerText(), /Bearer \$HUSHBEAT_READ_TOKEN/);
  assert(!`${page.url()} ${await page.content()}`.includes(token));
  await page.keyboard.press("Escape");

  await reader.click(page.getByRole("button", { name: "Sign out" }));
  await page.getByLabel("Read token").waitFor();
  await reader.close(/status of 401/);
});

test("a read token works behind a proxy's basic auth", async (context) => {
  const collector = await startCollector({ HUSHBEAT_READ_TOKEN: "read-token" });
  const proxy = await startProxy(collector.url, "/tools/hushbeat");
  context.after(() => Promise.all([proxy.stop(), collector.stop()]));
  proxy.login = "me:password";
  await collector.post(sender("1.0.0")({ requests: 7 }));
  const httpCredentials = { username: "me", password: "password" };
  const reader = await Reader.open(browser, proxy.url, { httpCredentials });
  await reader.visit("");
  await reader.page.getByLabel("Read token").fill("read-token");
  await reader.after(() => reader.page.keyboard.press("Enter"));
  assert.equal((await reader.stat("Requests")).value, 7);
  assert.equal(proxy.challenges, 1, "the reader is asked for the password once");
  await reader.close(/status of 40[13]/);
});

test("a failure stays in its card, and an outage keeps the last figures", async (context) => {
  const { collector, proxy, reader, page } = await start(context);
  await collector.post(sender("1.0.0")({ requests: 7 }));
  proxy.misspelt = /series/g;
  await reader.visit("");
  assert.match(
    await reader.card("Requests by day").innerText(),
    /could not be loaded.*a batch takes/s,
  );
  assert.equal((await reader.stat("Requests")).value, 7);
  proxy.misspelt = undefined;
  await reader.click(page.getByRole("button", { name: "Try again" }).first());
  await reader.checkLayout();

  proxy.failing = /api\/v1/;
  await reader.refreshUntil(page.getByText("may be out of date"));
  assert.equal((await reader.stat("Requests")).value, 7);
  await reader.visit("llm");
  await page.getByRole("heading", { name: "Something went wrong" }).waitFor();
  proxy.failing = undefined;
  await reader.refreshUntil(page.getByRole("heading", { name: "No LLM sessions" }));
  await reader.close(/status of 502/);
});

test("a page asks in a batch, or one by one where a proxy refuses that", async (context) => {
  const { collector, proxy, reader, page } = await start(context);
  await collector.post(sender("1.0.0")({ requests: 7 }));
  /** @type {string[]} */
  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  const askedAlone = () => asked.some((url) => url.includes("/api/v1/summary"));
  await reader.visit("");
  assert(asked.some((url) => url.endsWith("/api/v1/batch")) && !askedAlone());

  proxy.allowsOnlyGet = true;
  await reader.after(() => page.reload());
  assert.equal((await reader.stat("Requests")).value, 7);
  assert(askedAlone());
  await reader.close(/status of 405/);
});

test("old data is shown, and odd links get plain answers", async (context) => {
  const { collector, reader, page } = await start(context);
  await collector.import([sender("1.0.0")({ at: noonAgo(100), requests: 7 })]);
  await reader.visit("");
  assert.equal((await reader.stat("Requests")).value, 7);

  const markup = "<img src=x onerror=alert(1)>";
  /** @type {[string, string][]} */
  const answers = [
    ["?period=7d", "None reported in this period"],
    [`?gpuName=${encodeURIComponent(markup)}`, `GPU is ${markup}`],
    ["?gpuNam=x", "gpuName"],
    ["compare?gpuNam=x", "gpuName"],
    ["llm?runtimeKind=visual_gen", "No LLM sessions"],
    ["?from=0001-01-01&to=9999-12-31", "1 of 1 session"],
    ["?from=yesterday", "“from” must be a day such as 2026-11-30, and is “yesterday”"],
    ["data?to=2026-02-30", "“to” must be a day"],
    ["?from=2026-02-02&to=2026-02-01", "begins on 2026-02-02, after its end"],
    ["?period=constructor", "“period” must be one of today, 7d"],
    ["sessions?view.search=%25", "only the digits"],
    ["sessions?view.cursor=stale", "Back to the first"],
    ["settings?view.setting=nothing", "No such setting"],
    [`sessions/${"0".repeat(32)}`, "No such session"],
    ["constructor", "No such page"],
  ];
  for (const [route, answer] of answers) {
    await reader.visit(route);
    const text = await page.getByRole("main").innerText();
    assert(text.includes(answer), `${route} shows: ${text}`);
  }
  await reader.close(/status of 40[04]/);
});
