// Chromium, and a reader's view of the pages in it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @import { Browser, BrowserContextOptions, Locator, Page } from "playwright-core" */

export const PAGES = [
  "",
  "sessions",
  "llm",
  "visual-gen",
  "reliability",
  "compare",
  "settings",
  "metrics",
  "data",
];

export function launch() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  assert(executablePath, "this suite needs chromium on PATH, or CHROMIUM set to a browser");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** One tab. It records what no page may do: log an error, throw, or call another address. */
export class Reader {
  /** @type {string[]} */
  problems = [];
  #awaited = 0;

  /** @param {Browser} browser @param {string} base @param {BrowserContextOptions} [options] */
  static async open(browser, base, options) {
    // Far from UTC, so that a page that used local days would show it.
    const page = await browser.newPage({ timezoneId: "Pacific/Kiritimati", ...options });
    page.setDefaultTimeout(90_000);
    return new Reader(page, base);
  }

  /** @param {Page} page @param {string} base */
  constructor(page, base) {
    this.page = page;
    this.base = base;
    page.on("pageerror", (error) => this.problems.push(String(error.stack)));
    page.on(
      "console",
      (message) => message.type() === "error" && this.problems.push(message.text()),
    );
    page.on("requestfinished", () => (this.#awaited -= 1));
    page.on("requestfailed", () => (this.#awaited -= 1));
    page.on("request", (request) => {
      this.#awaited += 1;
      const url = request.url().replace(/^blob:/, "");
      if (!url.startsWith(`${base}/`)) this.problems.push(`a request for ${url}`);
    });
  }

  /** @param {string} route What follows `#/`. */
  async visit(route) {
    if (this.page.url() === "about:blank") {
      await this.page.goto(`${this.base}/#/${route}`);
      await this.ready();
    } else if (!this.page.url().endsWith(`#/${route}`)) {
      await this.after(() => this.page.evaluate((to) => void (location.hash = to), `#/${route}`));
    }
  }

  ready() {
    return this.page.locator('main[aria-busy="false"]').waitFor();
  }

  /** Does something that leads to another rendering, and waits for it. @param {() => Promise<unknown>} action */
  async after(action) {
    await this.page.evaluate(() => document.querySelector("main")?.removeAttribute("aria-busy"));
    await action();
    await this.ready();
  }

  /** @param {Locator} control */
  click(control) {
    return this.after(() => control.click());
  }

  /** @param {string} title */
  card(title) {
    return this.page.getByRole("region", { name: title, exact: true });
  }

  /** A headline figure: its exact value, and its words. @param {string} label @param {string} [card] */
  async stat(label, card) {
    const has = this.page.getByText(label, { exact: true });
    const tile = (card ? this.card(card) : this.page).locator(".stats > div", { has }).first();
    const value = await tile.locator("data").getAttribute("value");
    const [text, detail] = await tile.locator("dd").allInnerTexts();
    return { value: value ? Number(value) : null, text, detail };
  }

  /** A bar list's exact numbers, by the name of each row. @param {string} card */
  async bars(card) {
    const rows = await this.card(card)
      .locator("tbody tr")
      .evaluateAll((rows) =>
        rows.map((row) => [
          row.querySelector("th")?.textContent,
          [...row.querySelectorAll("data")].map(({ value }) => Number(value)),
        ]),
      );
    return /** @type {Record<string, number[]>} */ (Object.fromEntries(rows));
  }

  /** The text of each row of the tables in a part of the page. @param {Locator} part */
  async rows(part) {
    const texts = await part.locator("tbody tr").allInnerTexts();
    return texts.map((text) => text.replace(/\s+/g, " ").trim());
  }

  /** A card's CSV file. @param {string} card */
  async download(card) {
    const started = this.page.waitForEvent("download");
    await this.card(card).getByRole("button", { name: "CSV" }).click();
    const file = await started;
    const chunks = await (await file.createReadStream()).toArray();
    const [header, ...lines] = Buffer.concat(chunks).toString().trimEnd().split("\r\n");
    return { name: file.suggestedFilename(), header, lines };
  }

  /** The lines of a card's CSV, without the header. @param {string} card */
  async csv(card) {
    return (await this.download(card)).lines;
  }

  /** Lets the refresh timer fire, as often as it takes. The page's clock must be installed. @param {Locator | Promise<unknown>} sign */
  async refreshUntil(sign) {
    const appeared = ("waitFor" in sign ? sign.waitFor() : sign).then(() => true);
    const pause = () => new Promise((resolve) => setTimeout(resolve, 200));
    // Time stands still while an answer is awaited, or the page would give up on it.
    do if (this.#awaited === 0) await this.page.clock.fastForward(15_000);
    while (!(await Promise.race([appeared, pause()])));
  }

  /** Fails on anything that axe calls serious, a card that did not load, or a sideways scroll. */
  async audit() {
    // Evaluated, since the page's policy would refuse it as a script.
    await this.page.evaluate(`window.axe || (() => { ${axe.source} })()`);
    /** @type {axe.Result[]} */
    const violations = await this.page.evaluate(
      `axe.run({ resultTypes: ["violations"], preload: false }).then((r) => r.violations)`,
    );
    const serious = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`);
    assert.deepEqual(serious, [], this.page.url());
    await this.checkLayout();
  }

  async checkLayout() {
    assert.deepEqual(await this.page.locator(".card .live > .failure").allInnerTexts(), []);
    const overflow = await this.page.evaluate(() => document.body.scrollWidth - innerWidth);
    assert(overflow <= 0, `${this.page.url()} scrolls sideways by ${overflow}px`);
  }

  /** @param {RegExp} [expected] Matches the errors that the test caused on purpose. */
  async close(expected) {
    await this.page.context().close();
    assert.deepEqual(
      this.problems.filter((problem) => !expected?.test(problem)),
      [],
    );
  }
}
