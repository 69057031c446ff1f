// The line at the foot of the window that says when the figures on show are not the latest.

import { fill, h } from "../lib/dom.js";

export const element = h("p", { class: "stale", role: "status" });

export const clear = () => fill(element);

/** Saying the same again would repeat it to a screen reader, and lose the focus. @param {string} text @param {Node} [button] */
function say(text, button) {
  if (element.firstChild?.textContent !== text) fill(element, text, button);
}

/** @param {number | undefined} figuresAt When the figures on show were last current, if there are any. */
export function notAnswering(figuresAt) {
  const time = figuresAt && new Date(figuresAt).toISOString().slice(11, 16);
  const age = time ? `, so these figures of ${time} UTC may be out of date` : "";
  say(`The collector is not answering${age}.`);
}

/** @param {() => void} show Puts the newer figures up. */
export const newerWaiting = (show) =>
  say("Newer figures are waiting.", h("button", { onclick: show }, "Show them"));
