// One session: its latest cumulative snapshot in full.

import { card, noData, none, panel, withNote } from "../components/card.js";
import { chart } from "../components/chart.js";
import { scrollBox, snippet } from "../components/controls.js";
import {
  boundOf,
  factsOf,
  sessionTable,
  sessionValues,
  statusBadge,
} from "../components/session-table.js";
import { stats, statsTable } from "../components/stats.js";
import { GROUPS, countsFigure } from "../figures/counts.js";
import { timeAxis } from "../figures/daily.js";
import { deleteButton } from "../figures/deletion.js";
import { factList } from "../figures/facts.js";
import { latencyFigure } from "../figures/latency.js";
import { daysBetween } from "../lib/days.js";
import { h } from "../lib/dom.js";
import { count, counted, moment } from "../lib/format.js";
import { LEVEL_NOTES } from "../lib/levels.js";
import { LLM_PHASES, VISUAL_PHASES, nameOf } from "../lib/names.js";
import { Source } from "../lib/source.js";

/** @import { Stat } from "../components/stats.js" */
/** @import { Page } from "../lib/page.js" */
/** @import { History, Json, Loader, Session } from "../lib/types.js" */

const RUNTIMES = /** @type {const} */ ([
  ["llm", "LLM", LLM_PHASES],
  ["visualGen", "VisualGen", VISUAL_PHASES],
]);

/** @param {Page} page @param {string} id */
export async function session(page, id) {
  const path = `sessions/${id}`;
  /** @type {Session} */
  const snapshot = await new Source(page).get(path);
  /** A figure of the snapshot, which names the call that gave it. @param {(source: Source) => ReturnType<Loader> | Awaited<ReturnType<Loader>>} draw @returns {Loader} */
  const from = (draw) => (source) => source.get(path).then(() => draw(source));
  const history = (/** @type {Source} */ source) =>
    /** @type {Promise<History>} */ (source.get(`${path}/history`));
  /** @param {string} title @param {Json | null} values @param {string} [prefix] Of the dimensions' names. */
  const facts = (title, values, prefix = "") =>
    values && Object.keys(values).length > 0
      ? card(
          page,
          title,
          from((source) => factList(source, title, values, prefix)),
        )
      : null;

  const {
    system,
    hardware,
    labels,
    metrics: declared,
    exit,
    llm,
    visualGen,
    sessionId,
    ...identity
  } = snapshot;
  const runtimes = RUNTIMES.flatMap(([runtime, name, phases]) => {
    const { config, counters, metrics } = { llm, visualGen }[runtime] ?? {};
    const { settings, ...fixed } = config ?? {};
    const { latencySec, latencyFloorSec, ...measured } = metrics ?? {};
    const groups = Object.keys(GROUPS).filter((group) => Object.keys(measured[group] ?? {}).length);
    const scalars = Object.entries({ ...measured, ...unwatchedPeaks(snapshot, measured) }).filter(
      ([, value]) => value === null || typeof value === "number",
    );
    const histograms = Object.entries(phases).flatMap(([phase, title]) => {
      const load = from(async (source) => {
        const bins = (await history(source)).bins[phase] ?? [];
        const note = bins.length ? "Since the session began." : "This sender reports no bins.";
        return latencyFigure(
          { ...latencySec[phase], atLeast: latencyFloorSec?.[phase] },
          bins,
          note,
        );
      });
      return latencySec?.[phase] ? card(page, `Latency: ${title}`, load) : [];
    });
    const tallies = groups.map((group) => {
      const counts = Object.entries(measured[group]).map(([label, count]) => ({ label, count }));
      return card(
        page,
        `${name}: ${nameOf(group)}`,
        from(() => countsFigure(`${runtime}.${group}`, counts)),
      );
    });
    return [
      ...histograms,
      ...tallies,
      facts(`${name} counters`, { ...Object.fromEntries(scalars), ...counters }),
      facts(`${name} configuration`, fixed, `${runtime}.`),
      facts(`${name} settings`, settings, "setting."),
    ];
  });

  const json = scrollBox("The snapshot as JSON", snippet(JSON.stringify(snapshot, null, 2)));
  return [
    h(
      "div",
      { class: "page-head" },
      h(
        "div",
        {},
        h("h1", {}, "Session ", h("code", {}, sessionId), " ", statusBadge(snapshot)),
        h("p", { class: "muted" }, story(snapshot)),
      ),
      h(
        "div",
        { class: "row" },
        h("a", { class: "button", href: page.route.to("sessions") }, "All sessions"),
        deleteButton(page, sessionId),
      ),
    ),
    h(
      "div",
      { class: "cards" },
      card(
        page,
        "Totals",
        from(() => totals(snapshot)),
        { wide: true },
      ),
      card(page, "Its days", async (source) =>
        withNote(days(page, await history(source)), LEVEL_NOTES[snapshot.level]),
      ),
      facts("How it ended", exit) ?? card(page, "How it ended", noEnding(snapshot)),
      facts("Identity", identity),
      facts("Labels", labels, "label."),
      facts("System", { ...system, ...hardware }),
      facts("Declared metrics", declared, "metric."),
      snapshot.deployment !== null &&
        card(page, "Others in its deployment", members(snapshot), { wide: true }),
      runtimes,
      panel("JSON", json),
    ),
  ];
}

/** A sender that served requests, and had none queued or active, never watched its queue. @param {Session} snapshot @param {Json} metrics */
const unwatchedPeaks = (snapshot, { peakNumQueuedRequests, peakNumActiveRequests }) =>
  factsOf(snapshot).requests && peakNumQueuedRequests === 0 && peakNumActiveRequests === 0
    ? { peakNumQueuedRequests: null, peakNumActiveRequests: null }
    : {};

/** @param {Session} snapshot */
function story(snapshot) {
  const { models, gpuName } = factsOf(snapshot);
  const engine = [snapshot.product, snapshot.version].filter(Boolean).join(" ");
  return [
    engine,
    ...models.map(([, name]) => name),
    gpuName,
    `last seen ${moment(snapshot.lastSeen)} UTC`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Session} snapshot @returns {Loader} */
const noEnding = ({ sessionId, status }) =>
  async function load(source) {
    const query = { search: sessionId, stage: "model_initialization", limit: 1 };
    const isLoading = (await source.get("sessions", query)).total > 0;
    if (status === "live")
      return none(`It has not: it is still ${isLoading ? "loading its model" : "reporting"}.`);
    const when = isLoading ? " while loading its model, which is an unfinished start" : "";
    return none(
      `Unknown. It stopped reporting${when}. It may have been killed or have lost its network.`,
    );
  };

/** @param {Session} snapshot */
function totals(snapshot) {
  const { requests, errors } = factsOf(snapshot);
  const [text, bound] = [snapshot.llm?.metrics, boundOf(snapshot)];
  /** @type {Stat[]} */
  const figures = [
    { label: "Requests", value: requests, bound },
    { label: "Errors", value: errors, bound },
    ...(text
      ? ["promptTokens", "generatedTokens"].map((n) => ({
          label: nameOf(n),
          value: text[n],
          bound,
        }))
      : []),
    { label: "Duration", value: snapshot.sessionDurationSec, kind: "duration", bound },
  ];
  const note = ["Since the session began.", LEVEL_NOTES[snapshot.level]].filter(Boolean).join(" ");
  return { body: stats(figures), note, table: statsTable(figures) };
}

/** @param {Page} page @param {History} history */
function days(page, { days: reported }) {
  const [first, last] = [reported[0], reported.at(-1)];
  if (!first || !last) return noData("No day is left in its history.");
  const table = {
    columns: [
      { label: "Day (UTC)" },
      { label: "Requests", kind: /** @type {const} */ ("count") },
      { label: "Errors", kind: /** @type {const} */ ("count") },
      { label: "Spans a gap" },
    ],
    rows: reported.map(({ day, requests, errors, spansGap }) => [day, requests, errors, spansGap]),
  };
  if (reported.every(({ requests }) => requests === null)) {
    return {
      ...noData(`It reported on ${counted(reported.length, "day")}, without usage.`),
      table,
    };
  }
  const every = daysBetween(first.day, last.day);
  const rows = every.map((day) => reported.find((row) => row.day === day));
  const { points, lastIsPartial, caveat } = timeAxis(every, page.today);
  const gaps = reported.filter(({ spansGap }) => spansGap).map(({ day }) => day);
  return {
    body: chart({
      description: "Requests by day",
      shape: "bars",
      points: points.map((point, at) =>
        rows[at]?.spansGap ? { ...point, remark: "Spans a gap in reports" } : point,
      ),
      series: [
        {
          name: "Requests",
          colour: "--series-1",
          values: rows.map((row) => row?.requests ?? null),
        },
      ],
      lastIsPartial,
    }),
    note: `Requests by day of receipt. ${caveat}${gaps.length ? ` Spanning a gap in reports: ${gaps.join(", ")}.` : ""}`,
    table,
  };
}

/** @param {Session} snapshot @returns {Loader} */
const members = ({ deployment, sessionId }) =>
  async function load(source) {
    /** @type {{sessions: Session[], total: number}} */
    const { sessions, total } = await source.get("sessions", { deployment });
    const others = sessions.filter((session) => session.sessionId !== sessionId);
    if (others.length === 0) return noData("No other member has reported.");
    return {
      body: sessionTable(source.page, others),
      note: `${count(others.length)} of ${counted(total - 1, "other member")}. The fleet's totals count a request once, at its generation server.`,
      table: sessionValues(others),
    };
  };
