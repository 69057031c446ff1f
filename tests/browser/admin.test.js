// What the pages let an admin do: fill an empty collector, and delete a session.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Reader, launch } from "./support/browser.js";
import { binaries, env, startCollector } from "./support/collector.js";
import { sender } from "./support/reports.js";

const tokens = { HUSHBEAT_READ_TOKEN: "the-read-token", HUSHBEAT_ADMIN_TOKEN: "the-admin-token" };
const [browser, collector] = await Promise.all([launch(), startCollector(tokens)]);
const reader = await Reader.open(browser, collector.url);
const { page } = reader;
after(() =>
  reader.close(/status of 40[134]/).finally(() => Promise.all([browser.close(), collector.stop()])),
);
await reader.visit("");
await page.getByLabel("Read token").fill(tokens.HUSHBEAT_READ_TOKEN);
await reader.after(() => page.keyboard.press("Enter"));

test("the welcome page's import fills the database that is served, or none", async (context) => {
  const cwd = await mkdtemp(join(tmpdir(), "hushbeat-"));
  context.after(() => rm(cwd, { recursive: true }));
  await writeFile(join(cwd, "reports.jsonl"), JSON.stringify(sender("1.0.0")({ requests: 4 })));
  const command = await page.locator("code", { hasText: "collector import" }).innerText();
  const shell = {
    ...env,
    PATH: `${binaries}${delimiter}${env.PATH}`,
    HOME: cwd,
    XDG_DATA_HOME: cwd,
  };
  const run = (/** @type {object} */ variables) =>
    promisify(execFile)("sh", ["-c", command], { cwd, env: { ...shell, ...variables } });

  await assert.rejects(run({}), /HUSHBEAT_DATABASE: give it the URL that serve was given/);
  await run({ HUSHBEAT_DATABASE: collector.database });
  await reader.card("The fleet").waitFor();
  assert.equal((await reader.stat("Requests")).value, 4);
});

test("a session is deleted from its page, with the admin token alone", async () => {
  const report = sender("2.0.0")({ requests: 1 });
  await collector.post(report);
  await reader.visit(`sessions/${report.sessionId}`);
  await page.getByRole("button", { name: "Delete…" }).click();
  const confirm = page.getByRole("button", { name: "Delete for ever" });
  await confirm.click();
  await page.getByRole("alert").getByText("Nothing was deleted").waitFor();
  await page.getByLabel("Admin token").fill("a-wrong-token");
  await confirm.click();
  await page.getByRole("alert").getByText("does not allow deleting").waitFor();
  await reader.audit();

  await page.getByLabel("Admin token").fill(tokens.HUSHBEAT_ADMIN_TOKEN);
  await reader.click(confirm);
  assert.doesNotMatch(await reader.card("Latest snapshots").innerText(), /2\.0\.0/);
  assert(!(await page.evaluate(() => JSON.stringify(sessionStorage))).includes("admin"));
  await reader.visit(`sessions/${report.sessionId}`);
  await page.getByRole("heading", { name: "No such session" }).waitFor();
});
