// The dimensions that the sessions in view can have.

import { dictionary } from "./dictionary.js";
import { LLM_SESSIONS, VISUAL_SESSIONS, filterValue } from "./names.js";

/** @import { Query } from "./api.js" */
/** @import { Source } from "./source.js" */
/** @import { Dimension, Scope } from "./types.js" */

/** The sessions that could report it. The others are not unknown: it does not apply to them. @param {Dimension} dimension @returns {Scope} */
export function scopeOf({ name, group, products }) {
  const isVisual = group === "visualGen" || name.startsWith("setting.visual_gen.");
  const runtime = isVisual ? VISUAL_SESSIONS : ["llm", "setting"].includes(group) && LLM_SESSIONS;
  return { ...runtime, ...(products.length > 0 && { product: products }) };
}

/** Those that apply to some session that the filters leave. @param {Source} source @param {Query} [query] */
export async function dimensionsInView(source, query) {
  const { rows } = await source.breakdown("product,runtimeKind", query);
  const applies = (/** @type {Scope} */ { product, runtimeKind }) =>
    rows.some(({ key }) =>
      [product, runtimeKind].every((values, at) => values?.includes(filterValue(key[at])) ?? true),
    );
  return dictionary.dimensions.filter((dimension) => {
    const scope = scopeOf(dimension);
    return Object.keys(scope).length === 0 || applies(scope);
  });
}
