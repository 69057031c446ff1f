// A real collector on a scratch database, and the fleets to load into it.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const binaries = process.env.HUSHBEAT_TEST_BINARIES;
if (!binaries) throw new Error("HUSHBEAT_TEST_BINARIES is not set: run tests/suites/browser");

const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("HUSHBEAT_"));
export const env = Object.fromEntries(inherited);

/** @param {string} program @param {string[]} args @param {Record<string, string>} [variables] */
export const run = (program, args, variables) =>
  promisify(execFile)(join(binaries, program), args, {
    env: { ...env, ...variables },
    maxBuffer: 2 ** 28,
  });

/** A synthetic fleet's envelopes, a line each. @param {number} sessions @param {string[]} args */
export const fleet = async (sessions, ...args) =>
  (await run("fleet", ["--sessions", `${sessions}`, ...args])).stdout;

/** @param {Record<string, string>} [variables] */
export async function startCollector(variables) {
  const scratch = await mkdtemp(join(tmpdir(), "hushbeat-"));
  const database = ["--database", `sqlite://${join(scratch, "hushbeat.db")}`];
  const server = spawn(
    join(String(binaries), "hushbeat-collector"),
    ["serve", "--listen", "127.0.0.1:0", ...database],
    { env: { ...env, ...variables }, stdio: ["ignore", "pipe", "pipe"] },
  );
  const ended = once(server, "exit");
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    let output = "";
    for (const input of [server.stdout, server.stderr]) {
      createInterface({ input }).on("line", (line) => {
        output += `${line}\n`;
        const [, address] = / listening on (\S+)/.exec(line) ?? [];
        if (address) resolve(address);
      });
    }
    ended.then(() => reject(new Error(`the collector ended as it started\n${output}`)), reject);
  });

  /** @param {string} lines */
  async function importLines(lines) {
    const file = join(scratch, "reports.jsonl");
    await writeFile(file, lines);
    await run("hushbeat-collector", ["import", ...database, file]);
  }
  return {
    url,
    database: database[1],
    /** @param {NodeJS.Signals} signal */
    signal: (signal) => server.kill(signal),
    /** Each is dated by its `sentTs`. @param {object[]} envelopes */
    import: (envelopes) => importLines(envelopes.map((e) => JSON.stringify(e)).join("\n")),
    /** Gives the totals that the generator counted. @param {number} sessions @param {Date} end */
    async importFleet(sessions, end) {
      const totals = join(scratch, "totals.json");
      await importLines(await fleet(sessions, "--end", end.toISOString(), "--totals", totals));
      return JSON.parse(await readFile(totals, "utf8"));
    },
    /** @param {object} envelope */
    post: (envelope) =>
      fetch(`${url}/v1.1/events/json`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(envelope),
      }),
    async stop() {
      server.kill("SIGKILL");
      await ended;
      await rm(scratch, { recursive: true, force: true });
    },
  };
}

/** @typedef {Awaited<ReturnType<typeof startCollector>>} Collector */
