// Sessions as rows of a table, and what a row says of one.

import { h } from "../lib/dom.js";
import { UNKNOWN, compact, duration, moment, sum } from "../lib/format.js";
import { table, twoLines } from "./table.js";

/** @import { Page } from "../lib/page.js" */
/** @import { Key, Session, Table } from "../lib/types.js" */

const FAILURES = ["exception", "worker_failure", "timeout"];

/** @param {Record<string, number> | undefined} counts */
const total = (counts) => sum(Object.values(counts ?? {}));

/** Requests and errors are null for a sender that reports no usage. @param {Session} session */
export function factsOf({ llm, visualGen, system }) {
  const [text, visual] = [llm?.metrics, visualGen?.metrics];
  /** @type {(measure: string, ofText: number, ofVisual: number) => number | null} */
  const amount = (measure, ofText, ofVisual) => {
    const isUnknown = !text || (!ofText && text.unobserved?.includes(measure));
    return isUnknown && !visual ? null : ofText + ofVisual;
  };
  return {
    /** Each runtime's model, by the dimension that names it. @type {[string, string][]} */
    models: Object.entries({
      architectureClassName: llm?.config?.architectureClassName,
      modelId: visualGen?.config?.modelId,
    }).filter(([, name]) => name),
    /** @type {string | null} */
    gpuName: system?.gpuName ?? null,
    requests: amount("requests", text?.requests ?? 0, total(visual?.requestsByModality)),
    errors: amount("errors", total(text?.errors), total(visual?.errors)),
  };
}

/** Marks a session's usage as a lower bound, if its level holds some back. @param {Session} session */
export const boundOf = ({ level }) => (level === "full" ? "" : "≥ ");

/** What sets a session apart from most. @param {Session} session */
const remarks = ({ disaggRole, level }) =>
  [disaggRole, level !== "full" && level].filter(Boolean).join(", ") || null;

/** @param {Session} session */
export function statusBadge({ status, exit }) {
  const failed = FAILURES.includes(exit?.terminationKind);
  const tone = failed ? "bad" : status === "live" ? "good" : status === "silent" ? "warn" : "";
  return h("span", { class: `badge ${tone}` }, failed ? "exited: failed" : status);
}

/** The API's names for the columns that it can sort by. */
export const SORTS = {
  requests: "Requests",
  errors: "Errors",
  sessionDurationSec: "Duration",
  lastSeen: "Last seen (UTC)",
};

/**
 * @param {Page} page @param {Session[]} sessions
 * @param {{sort: string, order: string}} [sorting] Makes the headings sort.
 */
export function sessionTable(page, sessions, sorting) {
  const heading = (/** @type {[string, string]} */ [sort, label]) => {
    if (!sorting) return { label, numeric: true };
    const current = sort === sorting.sort;
    const order = current && sorting.order === "desc" ? "asc" : "desc";
    return {
      label: h("a", { href: page.route.withOptions({ sort, order }), "data-key": sort }, label),
      numeric: true,
      sorted: current ? `${sorting.order}ending` : undefined,
    };
  };
  /** @param {string} dimension @param {Key} value @param {Record<string, string>} [also] */
  const filter = (dimension, value, also) => {
    const href = page.route.to("sessions", { ...also, [dimension]: String(value) });
    return value === null ? UNKNOWN : h("a", { href }, String(value));
  };
  const showsOrigin = sessions.some(({ source, labels }) => source ?? Object.keys(labels).length);
  const origin = (/** @type {Session} */ { source, labels }) =>
    twoLines(
      source && filter("source", source),
      Object.entries(labels).flatMap(([key, value], at) => [
        `${at > 0 ? ", " : ""}${key}=`,
        filter(`label.${key}`, value),
      ]),
    );
  const row = (/** @type {Session} */ session) => {
    const { models, gpuName, requests, errors } = factsOf(session);
    const { product, version } = session;
    const amount = (/** @type {number | null} */ n) =>
      (n === null ? "" : boundOf(session)) + compact(n);
    const href = page.route.to(`sessions/${session.sessionId}`);
    const id = h(
      "a",
      { class: "link", href, title: session.sessionId },
      h("code", {}, session.sessionId.slice(0, 8)),
    );
    return [
      twoLines(id, remarks(session)),
      statusBadge(session),
      twoLines(filter("version", version, { product }), filter("product", product)),
      twoLines(
        models.length
          ? models.flatMap(([by, name], at) => [at > 0 && ", ", filter(by, name)])
          : UNKNOWN,
        gpuName && filter("gpuName", gpuName),
      ),
      ...(showsOrigin ? [origin(session)] : []),
      amount(requests),
      amount(errors),
      boundOf(session) + duration(session.sessionDurationSec),
      moment(session.lastSeen),
    ];
  };
  const fixed = ["Session", "Status", "Version", "Model and GPU"]
    .concat(showsOrigin ? "Source and labels" : [])
    .map((label) => ({ label }));
  return table("Sessions", [...fixed, ...Object.entries(SORTS).map(heading)], sessions.map(row));
}

/** @param {Session[]} sessions @returns {Table} */
export const sessionValues = (sessions) => ({
  columns: [
    ...["Session", "Status", "Product", "Version", "Model", "GPU", "Last seen"].map((label) => ({
      label,
    })),
    { label: "Requests", kind: "count" },
    { label: "Errors", kind: "count" },
    { label: "Duration", kind: "duration" },
    { label: "Source" },
    { label: "Labels" },
    { label: "Level" },
  ],
  rows: sessions.map((session) => {
    const { sessionId, status, product, version, lastSeen, sessionDurationSec } = session;
    const { models, gpuName, requests, errors } = factsOf(session);
    const model = models.map(([, name]) => name).join(", ") || null;
    return [
      sessionId,
      status,
      product,
      version,
      model,
      gpuName,
      lastSeen,
      requests,
      errors,
      sessionDurationSec,
      session.source,
      Object.entries(session.labels)
        .map((pair) => pair.join("="))
        .join(" ") || null,
      session.level,
    ];
  }),
});
