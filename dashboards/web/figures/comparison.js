// The verdict on a release: what changed, and what could not be judged.

import { dataTable } from "../components/table.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { valueName } from "../lib/names.js";
import { MEASURES, REASONS, comparison, subjectName, verdictName } from "../lib/verdicts.js";
import { badge, sideColumns, sideValues } from "./measures.js";

/** @import { Loader, Table } from "../lib/types.js" */

const HEADLINES = {
  worse: "Worse",
  better: "Better",
  unknown: "Not known",
  same: "No clear change",
};

/** @type {Loader} */
export async function whatChanged(source) {
  const answer = await comparison(source);
  const { verdict, summary, changes, coverage } = answer;
  const items = changes.map((row) => {
    const place = Object.entries({ model: row.model, gpuName: row.gpuName });
    const known = place.filter(([, name]) => name !== null);
    const href = known.length > 0 && source.page.filterLink(Object.fromEntries(known));
    return h(
      "li",
      {},
      badge(row),
      href ? h("a", { href }, row.summary) : h("span", {}, row.summary),
    );
  });
  return {
    body: [
      h("p", { class: `verdict ${verdict}` }, h("strong", {}, HEADLINES[verdict]), summary),
      items.length > 0 && h("ul", { class: "sentences" }, items),
    ],
    note: `Judged in full: ${format.count(coverage.judgedPairs)} of ${format.counted(coverage.pairs, "pair")} of a model and a GPU, with ${format.percent(coverage.judgedShare)} of the candidate's traffic. Each deployment counts once.`,
    table: {
      columns: [
        ...["Measure", "Model", "GPU", "Verdict"].map((label) => ({ label })),
        ...sideColumns(answer),
      ],
      rows: changes.map((row) => [
        subjectName(row),
        row.model,
        row.gpuName,
        verdictName(row),
        ...sideValues(row),
      ]),
    },
  };
}

const SHOWN = 6;

/** @type {Loader} */
export async function notJudged(source) {
  const { unjudged } = await comparison(source);
  const lines = unjudged.map(({ model, gpuName, measures, reason, requests, deployments }) => ({
    place: `${model ?? "Unknown model"} on ${valueName(gpuName, "gpuName")}`,
    link: source.page.filterLink({ model, gpuName }),
    names: measures.map((measure) => MEASURES[measure].name).join(", "),
    why: REASONS[reason],
    requests,
    deployments,
  }));
  /** @type {Table} */
  const table = {
    columns: [
      ...["Model and GPU", "Why", "Measures"].map((label) => ({ label })),
      { label: "Requests", kind: "count" },
      { label: "Deployments", kind: "count" },
    ],
    rows: lines.map((l) => [l.place, l.why, l.names, l.requests, l.deployments]),
  };
  const shown = lines.slice(0, SHOWN);
  const rest = lines.length - shown.length;
  return {
    body: dataTable(
      "Not judged",
      {
        columns: [
          { label: "Model and GPU" },
          { label: "Why" },
          { label: "Requests", kind: "count" },
        ],
        rows: shown.map((l) => [l.place, `${l.why}: ${l.names.toLowerCase()}`, l.requests]),
        links: shown.map(({ link }) => link),
      },
      "pairs",
    ),
    note: `The candidate's requests, the most first.${rest ? ` The table has ${format.count(rest)} more.` : ""}`,
    table,
  };
}
