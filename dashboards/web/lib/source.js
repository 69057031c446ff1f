// One figure's way to the API: it applies the reader's dates and filters, and remembers its calls.

import { apiUrl } from "./api.js";
import { filterWords } from "./names.js";

/** @import { Query } from "./api.js" */
/** @import { Page } from "./page.js" */
/** @import * as T from "./types.js" */

/** The reader's filters exclude all that a figure is about. */
export class OutOfScope extends Error {}

export class Source {
  /** @type {string[]} */
  urls = [];

  /** How a figure's numbers follow from several calls. @type {T.Derivation[]} */
  derivations = [];

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /** Without dates or filters. @param {string} path @param {Query} [query] @returns {Promise<any>} */
  async get(path, query) {
    const url = apiUrl(path, query);
    if (!this.urls.includes(url)) this.urls.push(url);
    return JSON.parse(await this.page.fetch(url));
  }

  /**
   * With them, unless the query replaces some. Figures leave out the sessions whose usage cannot be
   * true, and lists of sessions do not.
   * @param {string} path @param {Query} [query]
   */
  filtered(path, query) {
    const { from, to } = this.page.period;
    const plausible = path === "sessions" ? null : "true";
    return this.get(path, { from, to, plausible, ...this.page.route.filters, ...query });
  }

  /** The part of a scope that the reader's filters leave. @param {T.Scope} [scope] */
  within(scope = {}) {
    const entries = Object.entries(scope).map(([name, values]) => {
      const chosen = this.page.route.params.getAll(name);
      const left = values.filter((value) => chosen.length === 0 || chosen.includes(value));
      if (left.length === 0) {
        const { subject, chosen: wanted } = filterWords(name, values);
        throw new OutOfScope(`The filters leave no session whose ${subject} ${wanted}.`);
      }
      return /** @type {const} */ ([name, left]);
    });
    return Object.fromEntries(entries);
  }

  /** Like `within`, but null where the filters leave nothing. @param {T.Scope} scope */
  overlap(scope) {
    try {
      return this.within(scope);
    } catch (error) {
      if (error instanceof OutOfScope) return null;
      throw error;
    }
  }

  /** For calls that only decide what to ask or say, which a card's API dialog leaves out. */
  get unlisted() {
    return new Source(this.page);
  }

  /** @param {Query} [query] @returns {Promise<T.Summary>} */
  summary(query) {
    return this.filtered("summary", query);
  }

  /** @param {string} by @param {Query} [query] @returns {Promise<{rows: T.BreakdownRow[], truncated: boolean}>} */
  breakdown(by, query) {
    return this.filtered("breakdown", { by, ...query });
  }

  /** @param {Query} [query] @returns {Promise<{rows: T.SeriesRow[]}>} */
  series(query) {
    return this.filtered("series", query);
  }

  /** @param {string} phase @param {Query} [query] @returns {Promise<T.Latency>} */
  latency(phase, query) {
    return this.filtered("latency", { phase, ...query });
  }

  /** @param {string} of @param {Query} [query] @returns {Promise<{rows: T.UsageRow[]}>} */
  usage(of, query) {
    return this.filtered("usage", { of, ...query });
  }

  /** @returns {Promise<T.Fields>} */
  fields() {
    return this.get("fields");
  }
}

/** A query that lifts these filters of the reader's. @param {string[]} names @returns {Query} */
export const without = (names) => Object.fromEntries(names.map((name) => [name, null]));
