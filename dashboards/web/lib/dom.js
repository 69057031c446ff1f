// Builds elements. Strings become text nodes, so nothing from the API is ever read as markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes */

/**
 * An element. A function is a listener (`onclick`), and a name that begins `--` a CSS variable.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const present = children.flat().filter((child) => child != null && child !== false);
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : `${child}`)));
}

const CONTROLS = "a[href], button, input, select, summary, [tabindex]";

/** Its card and its name. A link's address will not do: it changes with the filters. @param {Element} control */
const identity = (control) =>
  `${control.closest("section")?.ariaLabel}/${control.getAttribute("data-key") ?? control.textContent}`;

/**
 * Like `fill`, but the focus, the caret and inner scrolling pass to the new children's twins.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const focused = document.activeElement;
  const place = [...element.querySelectorAll(CONTROLS)].findIndex((c) => c === focused);
  const scrollers = () => [...element.querySelectorAll(".scrolls")];
  const offsets = scrollers().map((s) => ({ left: s.scrollLeft, top: s.scrollTop }));

  fill(element, ...children);

  scrollers().forEach((scroller, index) => scroller.scrollTo(offsets[index] ?? {}));
  if (!focused || place < 0) return;
  const controls = [...element.querySelectorAll(CONTROLS)];
  const isTwin = (/** @type {Element} */ control) => identity(control) === identity(focused);
  const twin = [controls[place], ...controls].find((c) => c && isTwin(c)) ?? element;
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
  if (twin instanceof HTMLInputElement && focused instanceof HTMLInputElement) {
    if (twin.type !== "search") return;
    // Only text that the URL does not know of yet is kept: after Back, the URL's is the right one.
    const typed = focused.value.trim();
    if (typed !== focused.defaultValue || typed === twin.value) twin.value = focused.value;
    twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
}

/** Text in which backticks mark code, as in the API's descriptions. @param {string} text */
export const prose = (text) =>
  text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));
