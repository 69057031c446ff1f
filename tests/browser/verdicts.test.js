// Compare, the findings, and sessions whose usage cannot be true, as a maintainer meets them.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Reader, launch } from "./support/browser.js";
import { startCollector } from "./support/collector.js";
import { noonAgo, sender, times } from "./support/reports.js";

const [browser, collector] = await Promise.all([launch(), startCollector()]);
const reader = await Reader.open(browser, collector.url);
after(() => reader.close().finally(() => Promise.all([browser.close(), collector.stop()])));

const sound = { at: noonAgo(1), requests: 100, seconds: 1, exit: "clean" };

/** @param {number} count @param {string} version @param {string} gpu @param {object} [figures] */
const sessions = (count, version, gpu, figures) =>
  times(count, () => sender(version, { gpuName: `NVIDIA ${gpu}` })({ ...sound, ...figures }));

const liar = sender("3.9.0")({ ...sound, requests: 4_000_000_000, seconds: 20_000 });
await collector.import([
  ...sessions(20, "3.8.0", "H200"),
  ...sessions(1, "3.8.0", "B200"),
  ...sessions(20, "3.9.0", "H200"),
  ...sessions(2, "3.9.0", "B200", { requests: 1500, seconds: 9 }),
  ...sessions(15, "3.10.0", "H200", { errors: 9 }),
  ...sessions(15, "3.10.0", "H200", { requests: 0, exit: "exception", phase: "cli_parsing" }),
  ...sessions(1, "3.11.0rc1", "H200"),
  liar,
]);

/** @param {string} card */
const sentences = (card) => reader.card(card).getByRole("listitem").allInnerTexts();

test("a finding on the Overview leads to the comparison that shows it", async () => {
  await reader.visit("");
  assert.match(String((await sentences("Findings"))[0]), /3\.10\.0 is worse than 3\.9\.0/);
  await reader.click(reader.card("Findings").getByRole("link").first());
  assert.equal(await reader.page.getByLabel("Baseline").last().inputValue(), "3.9.0");
  assert.match(await reader.card("What changed").innerText(), /Worse\s+3\.10\.0 is worse/);
  const found = await sentences("What changed");
  assert.deepEqual(
    found.map((line) => /^(More (?:failures|errors)).* to ([\d.]+%)/s.exec(line)?.slice(1)),
    [
      ["More failures", "50%"],
      ["More errors", "9.0%"],
    ],
  );
});

test("Compare gives no all-clear when most of the traffic was not judged", async () => {
  await reader.visit("compare?version=3.9.0&version=3.8.0");
  assert.match(await reader.card("What changed").innerText(), /Not known\s+.*3\.9\.0.*3\.8\.0/);
  assert.match(String(await reader.rows(reader.card("Not judged"))), /B200 Too little.* 3,000$/);
  const rows = await reader.rows(reader.card("Latency"));
  assert.deepEqual(
    rows.map((row) => /NVIDIA (\w+) ([A-Za-z ]+) /.exec(row)?.slice(1).join(": ")),
    ["H200: No clear change", "B200: Too little to say"],
  );
});

test("both versions' figures are on a phone's screen", async () => {
  const phone = await Reader.open(browser, collector.url, {
    viewport: { width: 360, height: 740 },
  });
  await phone.visit("compare?version=3.9.0");
  const edges = await phone.page
    .locator("td.numeric > span")
    .evaluateAll((cells) => cells.map((cell) => cell.getBoundingClientRect().right));
  assert(edges.length > 8 && Math.max(...edges) <= 360, `${edges}`);
  await phone.audit();
  await phone.close();
});

test("the figures leave out usage that cannot be true, say so, and lead to it", async () => {
  await reader.visit("?version=3.9.0");
  assert.equal((await reader.stat("Requests", "The fleet")).value, 5000);
  await reader.page.getByText("The figures leave out 1 session").waitFor();
  await reader.click(reader.page.getByRole("link", { name: "See which" }));
  const listed = await reader.rows(reader.card("Implausible sessions"));
  assert.deepEqual(
    listed.map((row) => row.includes(liar.sessionId.slice(0, 8))),
    [true],
  );
  await reader.visit("?version=3.9.0&plausible=true&plausible=false");
  assert.equal((await reader.stat("Requests", "The fleet")).value, 4_000_005_000);
});
