// Every page over a generated fleet, checked against totals that the generator counted itself.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PAGES, Reader, launch } from "./support/browser.js";
import { startCollector } from "./support/collector.js";
import { noonAgo } from "./support/reports.js";

const [browser, collector] = await Promise.all([launch(), startCollector()]);
after(() => Promise.all([browser.close(), collector.stop()]));
// Ending last Sunday at noon, it is the same fleet in every run, and none of it is still live.
const fleet = await collector.importFleet(1200, noonAgo(new Date().getUTCDay() || 7));

/** @param {string} name @param {string} route @param {(reader: Reader) => Promise<void>} check */
const at = (name, route, check) =>
  test(name, async () => {
    const reader = await Reader.open(browser, collector.url);
    await reader.visit(route);
    await check(reader);
    await reader.close();
  });

/** The generator's figures for a dimension, as a bar list would show them. @param {string} dimension */
const expected = (dimension) =>
  Object.fromEntries(
    Object.entries(fleet.by[dimension]).map(([value, { sessions, requests }]) => [
      value || (dimension === "gpuName" ? "None or unknown" : "Unknown"),
      [sessions, requests],
    ]),
  );

/** @param {Record<string, number[]>} bars @param {number} [column] */
const total = (bars, column = 0) =>
  Object.values(bars).reduce((sum, row) => sum + Number(row[column]), 0);

at("the overview shows the fleet's true totals", "?period=all", async (reader) => {
  const { sessions, deployments, requests, errors, exited } = fleet;
  const want = {
    Sessions: sessions,
    Deployments: deployments,
    Requests: requests,
    Errors: errors,
    Exited: exited,
  };
  for (const [label, value] of Object.entries({
    ...want,
    Live: 0,
    Silent: fleet.silent + fleet.live,
  })) {
    assert.equal((await reader.stat(label)).value, value, label);
  }
  const releases = Object.entries(expected("version")).map(([version, figures]) => [
    `${version === "0.1.0" ? "hushbeat-engine" : "tensorrt-llm"} ${version}`,
    figures,
  ]);
  assert.deepEqual(await reader.bars("Versions"), Object.fromEntries(releases));
  assert.deepEqual(await reader.bars("Hardware"), expected("gpuName"));
  assert.deepEqual(await reader.bars("Products"), expected("product"));

  const models = await reader.bars("Models");
  assert.deepEqual(models.LlamaForCausalLM, expected("model").LlamaForCausalLM);
  assert.deepEqual([total(models), total(models, 1)], [sessions, requests], "with the folded rows");
  assert.equal(total(await reader.bars("Text, image and video")), requests);
});

at("a chart offers its table, its CSV and its API call", "?period=all", async (reader) => {
  /** @type {[string, string][]} */
  const charts = [
    ["Sessions by day", "sessions"],
    ["Requests by day", "requests"],
  ];
  for (const [card, measure] of charts) {
    const days = (await reader.csv(card)).map((line) => line.split(",").slice(0, 2).join());
    assert.deepEqual(
      days,
      Object.entries(fleet.days).map(([day, tally]) => `${day},${tally[measure]}`),
    );
  }

  const dialog = reader.page.getByRole("dialog");
  await reader.card("Models").getByRole("button", { name: "Table" }).click();
  assert.equal((await reader.rows(dialog)).length, Object.keys(fleet.by.model).length);
  await reader.page.keyboard.press("Escape");

  await reader.card("Versions").getByRole("button", { name: "API" }).click();
  const [, url = ""] = /^curl '(.*)'$/.exec(await dialog.locator("code").innerText()) ?? [];
  const { rows } = await (await fetch(url)).json();
  assert.equal(rows.length, Object.keys(fleet.by.version).length);
});

at("a click filters every page, and links and Back keep working", "?period=all", async (reader) => {
  const { page } = reader;
  const gpu = fleet.planted.regressedGpu;
  const { sessions, requests } = fleet.by.gpuName[gpu];
  await reader.click(reader.card("Hardware").getByRole("link", { name: gpu }));
  assert.equal((await reader.stat("Requests")).value, requests);

  await reader.click(page.getByRole("navigation").getByRole("link", { name: "Sessions" }));
  await reader.after(() => page.reload());
  assert.match(
    await reader.card("Latest snapshots").innerText(),
    RegExp(`of ${sessions} sessions`),
  );

  await reader.after(() => page.goBack());
  assert.equal((await reader.stat("Sessions")).value, sessions);
  await reader.click(page.getByRole("link", { name: "Remove the filter" }));
  assert.equal((await reader.stat("Sessions")).value, fleet.sessions);

  await reader.click(reader.card("Hardware").getByRole("link", { name: "None or unknown" }));
  assert.equal((await reader.stat("Sessions")).value, fleet.by.gpuName[""].sessions);
});

at("the dialogs choose any of several values, and days", "?period=all", async (reader) => {
  const { page } = reader;
  const versions = fleet.planted.regression;
  await page.getByRole("button", { name: "Filter", exact: true }).click();
  for (const version of versions) await page.getByRole("checkbox", { name: version }).check();
  await reader.audit();
  await reader.click(page.getByRole("button", { name: "Apply" }));
  const [first, second] = versions.map((/** @type {string} */ v) => fleet.by.version[v].sessions);
  assert.equal((await reader.stat("Sessions")).value, first + second);

  await reader.visit("");
  const day = Object.keys(fleet.days)[45] ?? "";
  await page.getByLabel("Period", { exact: true }).selectOption("choose");
  await page.getByLabel("From (UTC)").fill(day);
  await page.getByLabel("To (UTC)").fill(day);
  await reader.click(page.getByRole("button", { name: "Apply" }));
  assert.equal((await reader.stat("Sessions")).value, fleet.days[day].sessions);
  assert.equal((await reader.stat("Requests")).value, fleet.days[day].requests);
});

at("sessions sort, page, and are found by id", "sessions?period=all", async (reader) => {
  const { page } = reader;
  const list = async () => (await reader.csv("Latest snapshots")).map((line) => line.split(","));
  await reader.click(page.getByRole("link", { name: "Requests" }));
  const first = await list();
  await reader.click(page.getByRole("link", { name: "Next" }));
  const both = [...first, ...(await list())];
  assert.equal(new Set(both.map(([id]) => id)).size, 50);
  const requests = both.map((row) => Number(row[7]));
  assert.deepEqual(
    requests,
    requests.toSorted((a, b) => b - a),
  );
  await reader.click(page.getByRole("link", { name: "Previous" }));
  assert.deepEqual(await list(), first);

  const id = both[40]?.[0] ?? "";
  const search = page.getByRole("searchbox");
  await reader.after(() => search.fill(`${id.slice(0, 8)}-${id.slice(8, 12)}`.toUpperCase()));
  assert(await search.evaluate((box) => box === document.activeElement), "typing keeps the focus");
  assert.deepEqual(
    (await list()).map(([found]) => found),
    [id],
  );
});

const MEMBERS = "sessions?period=all&disaggRole=generation&view.sort=requests";
at("a session shows its snapshot, its days and its deployment", MEMBERS, async (reader) => {
  await reader.click(reader.card("Latest snapshots").locator("tbody th a").first());
  const snapshot = JSON.parse(await reader.card("JSON").locator("code").innerText());
  const { requests, latencySec } = snapshot.llm.metrics;
  assert.equal((await reader.stat("Requests")).value, requests);
  const days = (await reader.csv("Its days")).map((line) => Number(line.split(",")[1]));
  assert.equal(
    days.reduce((a, b) => a + b),
    requests,
  );

  const histograms = reader.page.getByRole("img", { name: "Histogram" }).locator("canvas");
  await histograms.last().waitFor();
  assert.equal(await histograms.count(), Object.keys(latencySec).length);
  assert.match(await reader.card("LLM settings").innerText(), /attn_backend/);
  await reader.audit();

  const others = reader.card("Others in its deployment");
  await reader.click(others.locator("tbody th", { hasText: "coordinator" }).getByRole("link"));
  assert.match(await reader.card("Identity").innerText(), RegExp(snapshot.deployment));
});

at("the runtimes' pages and Reliability add up to the fleet", "llm?period=all", async (reader) => {
  assert.equal((await reader.stat("Generated tokens")).value, fleet.generatedTokens);
  assert.equal(total(await reader.bars("Architectures")), (await reader.stat("Sessions")).value);
  const text = Number((await reader.stat("Requests")).value);
  await reader.visit("visual-gen?period=all");
  assert.equal((await reader.stat("Requests")).value, fleet.requests - text);
  assert.equal(total(await reader.bars("Modality")), fleet.requests - text);

  await reader.visit("reliability?period=all");
  assert.equal((await reader.stat("Failed starts")).value, fleet.startupFailures / fleet.sessions);
  const funnel = await reader.bars("From start to serving");
  assert.equal(funnel.Serving?.[0], fleet.sessions - fleet.startupFailures);
  assert.equal(total(await reader.bars("Where starts failed")), fleet.startupFailures);
  const inService = total(await reader.bars("Failures in service"));
  assert.equal(inService, fleet.failedExits - fleet.startupFailures);
  assert.equal(total(await reader.bars("How sessions end")), fleet.exited);
  assert.equal(total(await reader.bars("Error rates")), fleet.errors);
});

at("any setting can be picked, and its values add up", "settings?period=all", async (reader) => {
  await reader.page.getByRole("searchbox").fill("ATTN_back");
  await reader.click(reader.page.getByRole("link", { name: /^attn_backend/ }).first());
  const rows = (await reader.csv("attn_backend")).map((line) => line.split(","));
  assert.deepEqual(
    rows.map(([value]) => value),
    ["TRTLLM", "FLASHINFER", "VANILLA", "Unknown"],
  );
  const column = (/** @type {number} */ at) => rows.reduce((sum, row) => sum + Number(row[at]), 0);
  assert(Math.abs(column(2) - 1) < 1e-9, "the shares are of the known sessions alone");
  await reader.visit("llm?period=all&product=tensorrt-llm");
  const [sessions, requests] = [await reader.stat("Sessions"), await reader.stat("Requests")];
  assert.deepEqual([column(1), column(5)], [sessions.value, requests.value]);
});

at(
  "Compare finds the regression, and not the change of mix",
  "compare?period=all",
  async (reader) => {
    const { regression, regressedGpu, changedMix } = fleet.planted;
    assert.equal(await reader.page.getByLabel("Candidate").last().inputValue(), regression[1]);
    const found = await reader.card("What changed").getByRole("listitem").allInnerTexts();
    assert(
      found.every((line) => line.startsWith("Slower") && line.includes(` on ${regressedGpu} `)),
      `${found}`,
    );
    const phases = found.map((line) => /whole request|between tokens|denoising/.exec(line)?.[0]);
    assert(["whole request", "between tokens", "denoising"].every((one) => phases.includes(one)));

    await reader.after(() =>
      reader.page.getByLabel("Candidate").last().selectOption(changedMix[1]),
    );
    assert.equal(await reader.page.getByLabel("Baseline").last().inputValue(), changedMix[0]);
    assert.equal(await reader.card("What changed").getByRole("listitem").count(), 0);
    assert.match(String((await reader.rows(reader.card("Latency")))[0]), /No clear change/);

    // The trap is real: taken across GPUs, the newer release does look much slower.
    const medians = [];
    for (const version of changedMix) {
      await reader.visit(`llm?period=all&model=LlamaForCausalLM&version=${version}`);
      medians.push(Number((await reader.stat("p50", "Time to answer")).value));
    }
    assert(Number(medians[1]) > 1.25 * Number(medians[0]), `medians of ${medians}`);
  },
);

at("every page passes axe and fits, wide and light, narrow and dark", "", async (reader) => {
  for (const path of PAGES) {
    await reader.page.setViewportSize({ width: 1280, height: 720 });
    await reader.page.emulateMedia({ colorScheme: "light" });
    await reader.visit(path);
    await reader.audit();
    await reader.page.setViewportSize({ width: 360, height: 720 });
    await reader.page.emulateMedia({ colorScheme: "dark" });
    await reader.audit();
  }
});

at("every tab of every card loads", "?period=7d", async (reader) => {
  for (const path of PAGES) {
    await reader.visit(`${path}?period=7d`);
    // Cards keep their tabs apart in the URL, so one visit opens the next tab of each.
    const tabs = await reader.page
      .locator(".tabs")
      .evaluateAll((lists) =>
        lists.map((list) => [...list.querySelectorAll("a")].map(({ hash }) => hash.split("&")[1])),
      );
    for (let at = 1; tabs.some((options) => options[at]); at++) {
      await reader.visit(
        `${path}?period=7d&${tabs.flatMap((options) => options[at] ?? []).join("&")}`,
      );
      await reader.checkLayout();
    }
  }
});

at("the keyboard reaches a filter, and stays where it was", "?period=all", async (reader) => {
  const { page } = reader;
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  const focus = page.locator(":focus");
  const [release = ""] = Object.keys(await reader.bars("Versions"));
  const [, version = ""] = release.split(" ");
  const link = reader.card("Versions").getByRole("link", { name: version });
  for (let presses = 0; !(await link.and(focus).count()); presses++) {
    assert(presses < 60, "Tab never reached the link");
    await page.keyboard.press("Tab");
  }
  await reader.after(() => page.keyboard.press("Enter"));
  assert.equal((await reader.stat("Sessions")).value, fleet.by.version[version].sessions);
  assert.equal(await link.and(focus).count(), 1);
});
