// Asks for the read token.

import { field } from "../components/controls.js";
import { notice, reload } from "../components/notices.js";
import { token } from "../lib/api.js";
import { h } from "../lib/dom.js";

/** @param {boolean} refused A token was tried, and the collector did not take it. */
export function signIn(refused) {
  const input = h("input", {
    type: "password",
    required: true,
    // A header can hold nothing else.
    pattern: "[ -~]+",
    title: "A token has only ASCII characters",
    autocomplete: "current-password",
    "aria-invalid": refused && "true",
    "data-autofocus": true,
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    token.set(input.value.trim());
    reload();
  };
  const page = notice(
    "Sign in",
    h(
      "p",
      {},
      "This collector asks for a token: the one in its ",
      h("code", {}, "HUSHBEAT_READ_TOKEN"),
      ", or the admin token. It is kept until you close this tab.",
    ),
    h(
      "form",
      { class: "column", onsubmit },
      field("Read token", input),
      refused && h("p", { class: "bad", role: "alert" }, "That token does not allow reading."),
      h("button", { class: "primary" }, "Sign in"),
    ),
  );
  page.classList.add("small");
  return page;
}
