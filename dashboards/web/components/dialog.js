// A modal dialog. It lives outside the page, so a refresh does not disturb it.

import { h } from "../lib/dom.js";

/** @import { Child } from "../lib/dom.js" */

/** @param {string} title @param {Child[]} children */
export function openDialog(title, ...children) {
  const close = () => dialog.close();
  // A selection that is dragged out of the dialog, or into it, also ends in a click on the backdrop.
  let isOnBackdrop = false;
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    {
      "aria-labelledby": "dialog-title",
      onpointerdown: (event) => (isOnBackdrop = event.target === dialog),
      onpointerup: (event) => (isOnBackdrop &&= event.target === dialog),
      onclick: (event) => isOnBackdrop && event.target === dialog && close(),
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
