// `hushbeat-collector demo`, as someone who has just installed it meets it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { PAGES, Reader, launch } from "./support/browser.js";
import { binaries, run } from "./support/collector.js";

const home = await mkdtemp(join(tmpdir(), "hushbeat-"));
after(() => rm(home, { recursive: true, force: true }));

/** Every folder that it could write to is `home`, and a real collector's variables are set. */
function startDemo() {
  const child = spawn(join(String(binaries), "hushbeat-collector"), ["demo"], {
    cwd: home,
    env: {
      HOME: home,
      TMPDIR: home,
      HUSHBEAT_DATABASE: `sqlite://${join(home, "real.db")}`,
      HUSHBEAT_LISTEN: "not an address",
      HUSHBEAT_READ_TOKEN: "a-token-of-the-real-collector",
    },
    stdio: ["ignore", "pipe", "inherit"],
  });
  after(() => child.kill("SIGKILL"));
  const ended = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    nextLine: async () => String((await lines.next()).value),
    /** @param {NodeJS.Signals} signal */
    async stop(signal) {
      child.kill(signal);
      assert.deepEqual(await ended, [0, null], signal);
      assert.deepEqual(await readdir(home), [], signal);
    },
  };
}

test("the demo leaves nothing behind when it is stopped as it loads", async () => {
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    const demo = startDemo();
    assert.match(await demo.nextLine(), /synthetic sessions/);
    assert.equal((await readdir(home)).length, 1);
    await demo.stop(signal);
  }
});

test("the demo serves a synthetic fleet", async (t) => {
  const demo = startDemo();
  const browser = await launch();
  t.after(() => browser.close());
  await demo.nextLine();
  const [, url = "", port = ""] =
    / (http:\/\/127\.0\.0\.1:(\d+))$/.exec(await demo.nextLine()) ?? [];
  assert.match(await demo.nextLine(), /invented/);
  const reader = await Reader.open(browser, url);

  await t.test("every page is filled, and marked wherever the reader scrolls", async () => {
    const mark = reader.page.getByRole("complementary", { name: "Demo" });
    for (const page of PAGES) {
      await reader.visit(page);
      await reader.checkLayout();
      const gaps = reader.page.locator(".no-data", { hasNotText: "Nothing was refused" });
      assert.deepEqual(await gaps.allInnerTexts(), [], page);
      await reader.page.evaluate(() => scrollTo(0, document.body.scrollHeight));
      assert.equal((await mark.boundingBox())?.y, 0, page);
    }
    assert.match(await mark.innerText(), /^Synthetic data/);
  });

  await t.test("a finding leads to the regression that is planted", async () => {
    await reader.visit("");
    const finding = reader.card("Findings").getByRole("listitem").first();
    assert.match(await finding.innerText(), /1\.4\.0 is worse than 1\.3\.0/);
    await reader.click(finding.getByRole("link").first());
    assert.match(await reader.card("What changed").innerText(), /Worse.*L40S/s);
    await reader.audit();
  });

  await t.test("a real report is refused, and so is a second demo on the port", async () => {
    for (const path of ["v1.1/events/json", "v1.1/events/json?check=1", "ingest/vllm"]) {
      const reply = await fetch(`${url}/${path}`, { method: "POST", body: "{}" });
      assert.match(`${reply.status} ${await reply.text()}`, /^404 .*takes no reports/, path);
    }
    await assert.rejects(run("hushbeat-collector", ["demo", "--port", port]), /another --port/);
  });

  await reader.close();
  await demo.stop("SIGINT");
});
