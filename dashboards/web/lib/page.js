// One rendering of a page: where the reader is, the answers it was drawn from, and what failed.

import { failure } from "../components/notices.js";
import { ApiError, now } from "./api.js";
import { Batcher } from "./batch.js";
import { dayOf } from "./days.js";
import { fill, h } from "./dom.js";
import { FOLDED, filterValue } from "./names.js";
import { periodOf } from "./period.js";
import { OutOfScope, Source } from "./source.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */
/** @import { Filters, Key } from "./types.js" */

export class Page {
  /** @type {ApiError[]} */
  failures = [];
  /** @type {Map<string, Promise<string>>} */
  #answers = new Map();
  /** @type {Promise<void>[]} */
  #loads = [];
  #batcher;

  /** @param {Route} route @param {string} lastReportDay @param {AbortSignal} signal */
  constructor(route, lastReportDay, signal) {
    this.route = route;
    this.today = dayOf(now());
    this.period = periodOf(route, this.today, lastReportDay);
    this.#batcher = new Batcher(signal);
  }

  /** Figures that ask the same question share one call. @param {string} url */
  fetch(url) {
    const answer = this.#answers.get(url) ?? this.#batcher.fetch(url);
    this.#answers.set(url, answer);
    return answer;
  }

  /**
   * A part of the page that loads by itself, and fails by itself.
   * @param {(source: Source) => Promise<Child>} load
   * @param {Child} [placeholder]
   */
  live(load, placeholder = h("div", { class: "skeleton", role: "img", "aria-label": "Loading" })) {
    const region = h("div", { class: "live" }, placeholder);
    const loading = load(new Source(this)).catch((error) => {
      if (error instanceof OutOfScope) return h("p", { class: "no-data" }, error.message);
      if (error instanceof ApiError && error.isLimited) {
        return h(
          "p",
          { class: "no-data" },
          h("strong", {}, "Not shown"),
          `It is hidden: ${error.message}.`,
        );
      }
      if (error instanceof ApiError) this.failures.push(error);
      else reportError(error);
      return failure(error);
    });
    this.#loads.push(loading.then((content) => fill(region, content)));
    return region;
  }

  /** Waits for every part. The result differs between renderings only if an answer does. */
  async settled() {
    await Promise.all(this.#loads);
    const urls = [...this.#answers.keys()].sort();
    return JSON.stringify(await Promise.allSettled(urls.map((url) => this.#answers.get(url))));
  }

  /** A link that narrows every page to these values. @param {Filters[]} alternatives */
  filterLink(...alternatives) {
    const filters = anyOf(alternatives);
    return filters && this.route.with(filters);
  }

  /** A link to the sessions that have these values. @param {Filters[]} alternatives */
  sessionsLink(...alternatives) {
    const filters = anyOf(alternatives);
    return filters && this.route.to("sessions", filters);
  }
}

/** Each dimension, with its values in any of them. Undefined if no filter can say that. @param {Filters[]} alternatives */
function anyOf(alternatives) {
  if (alternatives.flatMap(Object.values).includes(FOLDED)) return undefined;
  const byName = Map.groupBy(alternatives.flatMap(Object.entries), ([name]) => name);
  const values = (/** @type {[string, Key][]} */ own) => own.map(([, key]) => filterValue(key));
  return Object.fromEntries([...byName].map(([name, own]) => [name, [...new Set(values(own))]]));
}
