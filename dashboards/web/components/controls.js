// Small inputs that several pages use.

import { h } from "../lib/dom.js";

/**
 * A labelled drop-down.
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function select(label, choices, chosen, choose) {
  const input = h(
    "select",
    { "data-key": label, "aria-label": label, onchange: () => choose(input.value) },
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  return input;
}

/** A control under a visible caption. @param {string} caption @param {HTMLElement} control */
export const field = (caption, control) => h("label", { class: "field" }, caption, control);

/** @param {string} label @param {(text: string) => void} search @param {string} [value] */
export function searchBox(label, search, value = "") {
  const input = h("input", {
    type: "search",
    value,
    placeholder: label,
    spellcheck: "false",
    autocomplete: "off",
    "aria-label": label,
    "data-key": label,
    oninput: () => search(input.value.trim()),
  });
  return input;
}

/** Text to paste elsewhere, with a button that copies it. @param {string} text */
export function snippet(text) {
  const code = h("code", {}, text);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
      button.textContent = "Selected";
    }
  };
  const button = h("button", { class: "quiet", "aria-live": "polite", onclick: copy }, "Copy");
  return h("div", { class: "snippet" }, h("pre", {}, code), button);
}

/** Holds what may be long, and lets the keyboard scroll it. @param {string} label @param {Node} content @param {string} [style] */
export const scrollBox = (label, content, style = "tall") =>
  h(
    "div",
    {
      class: `scrolls ${style}`,
      tabindex: 0,
      role: "group",
      "aria-label": label,
      "data-key": label,
    },
    content,
  );
