// Sessions whose level holds usage back, which makes what is known of it a lower bound.

/** @import { Totals } from "./types.js" */

/** A share of sessions that moves by more than this is a change of level, and not of usage. */
const NOTICEABLE = 0.02;

/** How many sessions hold usage back. @param {Totals} totals */
export const holdingBack = ({ heldBack }) => heldBack.coarse + heldBack.inventory;

/** Whether two periods differ in their levels, so that their usage cannot be compared. @param {Totals} one @param {Totals} other */
export const levelsDiffer = (one, other) =>
  /** @type {const} */ (["coarse", "inventory"]).some(
    (level) =>
      Math.abs(one.heldBack[level] / one.sessions - other.heldBack[level] / other.sessions) >
      NOTICEABLE,
  );

/** What each level means for one session's figures. */
export const LEVEL_NOTES = {
  full: "",
  coarse:
    "Its level is coarse: usage comes in batches of 50 requests or more, and is rounded down.",
  inventory: "Its level is inventory: it sends no usage.",
};
