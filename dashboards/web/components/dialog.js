// A modal dialog. It lives outside the page, so a refresh does not disturb it.

import { h } from "../lib/dom.js";

/** @import { Child } from "../lib/dom.js" */

/** @param {string} title @param {Child[]} children */
export function openDialog(title, ...children) {
  const close = () => dialog.close();
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    {
      "aria-labelledby": "dialog-title",
      onclick: (event) => event.target === dialog && close(),
      onclose: () => dialog.remove(),
    },
    h(
      "header",
      {},
      h("h2", { id: "dialog-title" }, title),
      h("button", { class: "quiet", onclick: close }, "Close"),
    ),
    h("div", { class: "dialog-body" }, ...children),
  );

  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
