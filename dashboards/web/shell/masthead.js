// The bar at the top: the name, a link to each page, and signing out.

import { token } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { VIEWS } from "../views.js";

/** @import { Route } from "../lib/route.js" */

/** @param {Route} route */
export function masthead(route) {
  const [current] = route.path.split("/");
  const links = Object.entries(VIEWS).map(([path, { title }]) =>
    h(
      "a",
      { href: route.to(path), "aria-current": path === current && "page", "data-key": title },
      title,
    ),
  );
  const skip = () => document.querySelector("main")?.focus();
  const signOut = () => dispatchEvent(new Event("hushbeat:sign-out"));
  return [
    h("button", { class: "skip", onclick: skip }, "Skip to the page"),
    h(
      "a",
      { class: "brand", href: route.to("") },
      h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }),
      "hushbeat",
    ),
    h("nav", { "aria-label": "Pages" }, links),
    token.get() && h("button", { class: "quiet sign-out", onclick: signOut }, "Sign out"),
  ];
}
