// The installed sidecar and collector take llama-server's requests to a page.
// `tests/suites/wheels` runs this for each way to install them, in a network namespace.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Reader, launch } from "./support/browser.js";
import { binaries, startCollector } from "./support/collector.js";

const ENGINE_URL = "http://127.0.0.1:8080";
const llamaCpp = process.env.HUSHBEAT_LLAMA_CPP_ENV;
const withoutRust = { PATH: String(binaries), HOME: process.cwd() };

/** @param {string} what @param {() => Promise<boolean>} condition */
async function waitUntil(what, condition) {
  const deadline = Date.now() + 120_000;
  while (!(await condition().catch(() => false))) {
    assert(Date.now() < deadline, `gave up waiting until ${what}`);
    await sleep(100);
  }
}

/** Gives the number of tokens that the engine says it generated. @param {string} prompt */
async function complete(prompt) {
  const body = JSON.stringify({ prompt, max_tokens: 5, temperature: 0 });
  const reply = await fetch(`${ENGINE_URL}/v1/completions`, { method: "POST", body });
  return Number((await reply.json()).usage.completion_tokens);
}

const [browser, collector] = await Promise.all([launch(), startCollector(withoutRust)]);
const summary = async () => (await fetch(`${collector.url}/api/v1/summary`)).json();
const engine = [`${llamaCpp}/bin/llama-server`, "-m", `${llamaCpp}/model.gguf`, "--metrics"];
const sidecar = spawn("hushbeat", ["run", "--", ...engine, "--threads", "1", "-c", "1024"], {
  env: { ...withoutRust, HUSHBEAT_ENDPOINT: collector.url, HUSHBEAT_INTERVAL: "1" },
  stdio: "ignore",
});
const ended = once(sidecar, "exit");
try {
  await waitUntil("the engine serves", async () => (await fetch(`${ENGINE_URL}/health`)).ok);
  const tokens = (await complete("Once upon a time")) + (await complete("The sky is"));
  assert(tokens > 0);
  await waitUntil("its tokens arrive", async () => (await summary()).generatedTokens === tokens);

  const reader = await Reader.open(browser, collector.url);
  await reader.visit("");
  assert.deepEqual(Object.keys(await reader.bars("Products")), ["llama.cpp"]);
  await reader.visit("llm");
  assert.equal((await reader.stat("Generated tokens")).value, tokens);
  assert.doesNotMatch(await reader.page.locator("body").innerText(), /Synthetic/);
  await reader.close();
} finally {
  sidecar.kill();
  await Promise.all([ended, browser.close(), collector.stop()]);
}
