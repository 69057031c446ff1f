// One collector and one tab for a whole file of small cases. Each case has a version to itself.

import { after } from "node:test";
import { Reader, launch } from "./browser.js";
import { startCollector } from "./collector.js";

/** @param {RegExp} [expected] Matches the errors that the file's cases cause on purpose. */
export async function startCases(expected) {
  const [browser, collector] = await Promise.all([launch(), startCollector()]);
  const reader = await Reader.open(browser, collector.url);
  after(() =>
    reader.close(expected).finally(() => Promise.all([browser.close(), collector.stop()])),
  );
  let cases = 0;

  /** Imports one case's reports, opens a page on them alone, and gives their version. @param {string} path @param {(version: string) => object[]} reports */
  async function show(path, reports, query = "period=30d") {
    const version = `1.${++cases}.0`;
    await collector.import(reports(version));
    await reader.visit(`${path}?version=${version}&${query}`);
    return version;
  }
  return { collector, reader, page: reader.page, show };
}
