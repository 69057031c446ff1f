// Finding things: a session by its id, a dimension to filter on, a setting, a word's meaning.

import assert from "node:assert/strict";
import { test } from "node:test";
import { startCases } from "./support/cases.js";
import { llmReport, noonAgo, sender, times } from "./support/reports.js";

const { collector, reader, page, show } = await startCases();
const at = noonAgo(2);

const search = page.getByRole("searchbox");
const dialog = page.getByRole("dialog");
const openFilters = () => page.getByRole("button", { name: "Filter", exact: true }).click();
const withId = (/** @type {string} */ start, /** @type {object} */ report) => ({
  ...report,
  sessionId: start.padEnd(32, "0"),
});

test("a search by id ignores leftover filters, and Back restores the box", async () => {
  const old = withId("abc1", sender("0.1.0")({ at: noonAgo(100) }));
  await show("sessions", (v) => [old, sender(v)({ at })]);
  await reader.after(() => search.fill("abc10"));
  assert.match(await reader.card("Latest snapshots").innerText(), /ignores the filters.*abc10000/s);
  await reader.after(() => page.goBack());
  assert.equal(await search.inputValue(), "");
  await reader.after(() => page.goForward());
  assert.equal(await search.inputValue(), "abc10");

  await reader.visit("sessions?gpuName=none&view.search=abc10");
  await page.getByRole("link", { name: "abc10000" }).waitFor();
});

test("a link with the start of an id finds its session", async () => {
  await collector.import(["def123", "def124"].map((id) => withId(id, sender("0.2.0")({ at }))));
  await reader.visit("sessions/DEF123");
  assert.match(await page.getByRole("heading", { level: 1 }).innerText(), /def1230{26}/);
  await reader.visit("sessions/def12");
  assert.equal((await reader.rows(reader.card("Latest snapshots"))).length, 2);
  await reader.visit("sessions/def129");
  assert.match(await page.getByRole("main").innerText(), /No session's id begins with def129/);
});

test("the filter dialog is searched, and keeps ticks across dimensions and slow lists", async () => {
  const version = await show("", (v) => [
    ...times(2, () => sender(v, { gpuName: "NVIDIA L4", launchMode: "slurm" })({ at })),
    sender(v, { gpuName: "NVIDIA L4", launchMode: "torchrun" })({ at }),
    sender(v, { gpuName: "NVIDIA H200", launchMode: "slurm" })({ at }),
  ]);
  await openFilters();
  await search.first().fill("gpu");
  await dialog.getByRole("checkbox", { name: "NVIDIA L4" }).check();
  await search.first().fill("launch mo");
  await dialog.getByRole("checkbox", { name: "slurm" }).check();
  await search.first().fill("gpu");
  assert(await dialog.getByRole("checkbox", { name: "NVIDIA L4" }).isChecked());
  await reader.audit();
  await reader.click(dialog.getByRole("button", { name: "Apply" }));
  assert.equal((await reader.stat("Sessions")).value, 2);

  await openFilters();
  await dialog.getByRole("checkbox", { name: version }).waitFor();
  collector.signal("SIGSTOP");
  await search.first().fill("launch mo");
  await dialog.getByRole("img", { name: "Loading" }).waitFor();
  await dialog.getByRole("button", { name: "Apply" }).click();
  collector.signal("SIGCONT");
  assert.match(page.url(), /launchMode=slurm/);
  await reader.ready();
});

test("only the settings of the products and runtimes in view are offered", async () => {
  await show("settings", (v) => [llmReport(v, {})]);
  const offered = await reader.card("Pick a setting").innerText();
  await openFilters();
  for (const text of [offered, await dialog.getByRole("combobox").innerText()]) {
    assert.match(text, /attn_backend/);
    assert.doesNotMatch(text, /gpu_memory_utilization|Launch mode/, "vLLM's, and VisualGen's");
  }
  await page.keyboard.press("Escape");
});

test("the dictionary knows the pages' words, and keeps what was typed", async () => {
  await reader.visit("data");
  const dictionary = reader.card("Dictionary");
  const meanings = {
    Silent: /not a crash/,
    "Longer side": /visualGenMetricsJson\.resolution/,
    "Queue peak": /peakQueued/,
    rate_limited: /too many reports/,
    "Entry point": /ingressPoint/,
  };
  for (const [word, meaning] of Object.entries(meanings)) {
    await search.fill(word);
    assert.match(await dictionary.innerText(), meaning);
  }
  await reader.click(dictionary.getByRole("link", { name: "Filters" }));
  assert.equal(await search.inputValue(), "Entry point");
  await search.fill("role");
  await reader.after(() => page.getByLabel("Period", { exact: true }).selectOption("7d"));
  assert.equal(await search.inputValue(), "role");
  assert.match(await dictionary.innerText(), /disaggRole/);
});

test("a refusal is explained where it is counted", async () => {
  await collector.post({ ...sender("0.3.0")(), eventSchemaVer: "0.1" });
  await reader.visit("data?period=all");
  assert.match(
    await reader.card("Refused and dropped").innerText(),
    /unsupported_schema\s+The sender's schema version/,
  );
});
