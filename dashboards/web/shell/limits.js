// Tells a reader with a limited token that the figures are not those of the whole fleet.

import { access } from "../lib/access.js";
import { h } from "../lib/dom.js";
import { filterWords } from "../lib/names.js";

export function limitsNotice() {
  const limits = Object.entries(access.limits).map(([name, values]) => {
    const { subject, chosen } = filterWords(name, values);
    return `${subject} ${chosen}`;
  });
  const sentences = [
    limits.length > 0 && `Your token sees only the sessions whose ${limits.join(", and whose ")}.`,
    access.aggregatesOnly && "Your token sees totals, and no single session.",
  ].filter(Boolean);
  return sentences.length > 0 && h("p", { class: "left-out" }, sentences.join(" "));
}
