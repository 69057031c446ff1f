// Deleting one session, which takes the admin token.

import { field } from "../components/controls.js";
import { openDialog } from "../components/dialog.js";
import { ApiError, apiUrl, fetchText } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

/** @import { Page } from "../lib/page.js" */

/** @param {Page} page @param {string} id */
export const deleteButton = (page, id) =>
  h("button", { onclick: () => confirmDeletion(page, id) }, "Delete…");

/** @param {Page} page @param {string} id */
function confirmDeletion(page, id) {
  // Asked for only if the reader's own token will not do, and used for this one request.
  const adminToken = h("input", { type: "password", pattern: "[ -~]+", autocomplete: "off" });
  const tokenField = field("Admin token", adminToken);
  tokenField.hidden = true;
  const fault = h("p", { class: "bad", role: "alert" });
  const confirm = h("button", { class: "danger" }, "Delete for ever");

  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const token = adminToken.value.trim() || undefined;
    confirm.disabled = true;
    try {
      await fetchText(apiUrl(`sessions/${id}`), undefined, { method: "DELETE", token });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.code !== "not_found") return refused(error, token !== undefined);
    } finally {
      confirm.disabled = false;
    }
    location.replace(page.route.to("sessions"));
  };
  /** @param {ApiError} error @param {boolean} wasTokenGiven */
  const refused = (error, wasTokenGiven) => {
    if (!error.needsToken) return fill(fault, `It may not have been deleted. ${error.message}`);
    const lead = wasTokenGiven ? "That token does not allow deleting." : "Nothing was deleted.";
    fill(fault, `${lead} It takes the token in the collector's HUSHBEAT_ADMIN_TOKEN.`);
    tokenField.hidden = false;
    adminToken.focus();
  };
  const warning = h(
    "p",
    {},
    "Session ",
    h("code", {}, id),
    " leaves every figure, and its later reports are dropped. This cannot be undone.",
  );
  const form = h("form", { class: "column", onsubmit }, warning, fault, tokenField, confirm);
  openDialog("Delete this session?", form).classList.add("small");
}
