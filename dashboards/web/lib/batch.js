// Sends the queries that a page asks at one moment as a single request, which the collector
// answers from one snapshot and in one pass.

import { ApiError, apiUrl, fetchText, refusal } from "./api.js";

/** The collector takes no more in one batch. */
const MAX_QUERIES = 64;

/** What a proxy that lets only reads through, or the rule against a foreign Origin, answers. */
const POST_REFUSALS = [403, 404, 405];

let isPostRefused = false;

/** @typedef {{url: string, resolve: (text: string | Promise<string>) => void, reject: (error: unknown) => void}} Waiting */

export class Batcher {
  /** @type {Waiting[]} */
  #waiting = [];
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
  }

  /** The same as `fetchText`, for a URL that `apiUrl` made. @param {string} url @returns {Promise<string>} */
  fetch(url) {
    // Findings take several passes of their own, for which the other figures need not wait.
    if (isPostRefused || url.startsWith(apiUrl("findings"))) return fetchText(url, this.#signal);
    // A timer runs only once every figure that can ask now has done so.
    if (this.#waiting.length === 0) setTimeout(() => this.#sendAll());
    return new Promise((resolve, reject) => this.#waiting.push({ url, resolve, reject }));
  }

  #sendAll() {
    while (this.#waiting.length > 0) this.#send(this.#waiting.splice(0, MAX_QUERIES));
  }

  /** @param {Waiting[]} batch */
  async #send(batch) {
    const queries = batch.map(({ url }) => `/api/v1/${url.slice(apiUrl("").length)}`);
    try {
      const request = { method: "POST", body: JSON.stringify({ queries }) };
      const text = await fetchText(apiUrl("batch"), this.#signal, request);
      const { answers } = JSON.parse(text);
      batch.forEach(({ resolve, reject }, position) => {
        const { status, body } = answers[position];
        if (status === 200) resolve(JSON.stringify(body));
        else reject(refusal(status, JSON.stringify(body)));
      });
    } catch (error) {
      isPostRefused ||= error instanceof ApiError && POST_REFUSALS.includes(error.status);
      for (const { url, resolve, reject } of batch) {
        if (isPostRefused) resolve(fetchText(url, this.#signal));
        else reject(error);
      }
    }
  }
}
