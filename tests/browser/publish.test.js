// The site that `publish` writes, opened from the disk with no server.

import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { Reader, launch } from "./support/browser.js";
import { run } from "./support/collector.js";
import { noonAgo, sender, times } from "./support/reports.js";

const MODEL = `<img src="x" onerror="alert(1)"> & ${"long".repeat(20)}`;

const scratch = await mkdtemp(join(tmpdir(), "hushbeat-"));
const browser = await launch();
after(() => Promise.all([browser.close(), rm(scratch, { recursive: true })]));

const variables = { HUSHBEAT_DATABASE: `sqlite://${join(scratch, "hushbeat.db")}` };
const collector = (/** @type {string[]} */ ...args) => run("hushbeat-collector", args, variables);

/** An engine that has run for the last 30 days. @param {string} version @param {object} [envelope] */
function engine(version, envelope) {
  const report = sender(version, { modelId: MODEL, torchCompileEnable: true });
  return [noonAgo(30), new Date()].map((at) => ({ ...report({ at, stock: true }), ...envelope }));
}

const [manifest, reports] = [join(scratch, "kettle.json"), join(scratch, "reports.jsonl")];
await writeFile(manifest, JSON.stringify({ name: "kettle", clientId: "7", modelIds: [MODEL] }));
const fleet = [
  ...times(300, () => engine("2.0.0", { clientId: "7" })),
  ...times(100, () => engine("1.0.0", { clientId: "7" })),
  ...times(160, () => engine("1.4.0")),
];
const lines = fleet.flat().map((envelope) => JSON.stringify(envelope));
await writeFile(reports, lines.join("\n"));
await collector("import", "--manifest", manifest, reports);

/** @param {string} name @param {string[]} args @param {object} [options] */
async function openSite(name, args, options) {
  const folder = join(scratch, "a #path with ü", name);
  await collector("publish", "--output", folder, ...args);
  const reader = await Reader.open(browser, pathToFileURL(folder).href, options);
  await reader.page.goto(`${reader.base}/index.html`);
  return { reader, data: JSON.parse(await readFile(join(folder, "data.json"), "utf8")) };
}

test("a page shows the figures of its JSON with their margins, and leads to the others", async () => {
  const { reader, data } = await openSite("all", []);
  const { weeks } = data.products[0];
  const { engines, tables } = weeks.at(-1);
  assert.equal((await reader.stat("Engines")).value, engines);
  const versions = await reader.bars("Version");
  for (const [at, version] of ["2.0.0", "1.0.0"].entries()) {
    assert.deepEqual(versions[version], [tables.version.rows[at].share]);
  }
  assert.match(String((await reader.rows(reader.card("Version")))[0]), /^2\.0\.0 [\d.]+% ± \d/);
  assert(MODEL in (await reader.bars("Model")));
  assert.match(await reader.card("How engines are protected").innerText(), /ε\s=\s1 for each day/);

  const trend = reader.card("Version by week");
  assert.equal(await trend.locator("rect", { hasText: "2.0.0" }).count(), weeks.length);
  await trend.getByText("Table, with margins").click();
  assert.equal((await reader.rows(trend)).length, weeks.length);
  await reader.audit();

  await reader.page.getByRole("link", { name: "tensorrt-llm" }).click();
  await reader.page.getByRole("heading", { name: "How tensorrt-llm is run" }).waitFor();
  assert("1.4.0" in (await reader.bars("Version")));
  await reader.close();
});

test("it fits a phone in the dark, as does the page of a fleet that is too small", async () => {
  const phone = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
  for (const [product, heading] of Object.entries({ kettle: /kettle/, vllm: /too small/ })) {
    const { reader } = await openSite(product, ["--product", product], phone);
    assert.match(await reader.page.locator("h1").innerText(), heading);
    await reader.audit();
    await reader.close();
  }
});
