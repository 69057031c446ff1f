// Every page of figures, by its path.

import { compare } from "./views/compare.js";
import { data } from "./views/data.js";
import { llm } from "./views/llm.js";
import { metrics } from "./views/metrics.js";
import { overview } from "./views/overview.js";
import { reliability } from "./views/reliability.js";
import { sessions } from "./views/sessions.js";
import { settings } from "./views/settings.js";
import { visualGen } from "./views/visual-gen.js";

/** @import { Child } from "./lib/dom.js" */
/** @import { Page } from "./lib/page.js" */
/** @import { Route } from "./lib/route.js" */
/** @import { Source } from "./lib/source.js" */
/** @import { Scope } from "./lib/types.js" */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {string} subtitle
 * @property {(page: Page, source: Source) => Child | Promise<Child>} cards
 * @property {Scope} [scope] The sessions that it is about.
 * @property {boolean} [needsNoSessions] Has something to say of an empty collector.
 * @property {(route: Route) => boolean} [ignoresFilters] And the dates, at this route.
 */

/** @type {Record<string, View>} */
export const VIEWS = {
  "": overview,
  sessions,
  llm,
  "visual-gen": visualGen,
  reliability,
  compare,
  settings,
  metrics,
  data,
};
