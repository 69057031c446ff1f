// Two versions, paired on the same model and GPU, so that a change of mix is not read as one of speed.

import { noData } from "../components/card.js";
import { table, twoLines } from "../components/table.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { valueName } from "../lib/names.js";
import { LATENCY_MEASURES, errorMeasure, startMeasure } from "./measures.js";

/** @import { Measure } from "./measures.js" */
/** @import { Source } from "../lib/source.js" */
/** @import { Key, Loader } from "../lib/types.js" */
/** @import { Verdict } from "../lib/verdicts.js" */

/** @typedef {{product: string, versions: [before: string, after: string]}} Choice */

/** @type {Verdict[]} */
const ORDER = ["worse", "better", "same", "coarse", "thin"];

/**
 * @template {{key: Key[]}} Row
 * @param {Source} source @param {Choice} choice @param {Measure<Row>} measure
 */
async function pairs(source, { product, versions }, measure) {
  const sides = await Promise.all(
    versions.map((version) => measure.rows(source, { product, version })),
  );
  const [befores, afters] = sides.map(
    (rows) => new Map(rows.map((r) => [JSON.stringify(r.key), r])),
  );
  const keys = new Map(sides.flat().map(({ key }) => [JSON.stringify(key), key]));
  return [...keys]
    .map(([id, [model = null, gpuName = null, dimension = "model"]]) => {
      const [before, after] = [befores?.get(id), afters?.get(id)];
      // Unknown and unlisted models are many models, whose mix may be all that changed.
      const comparable = measure.name === startMeasure.name || (model && model !== "other");
      const verdict = comparable ? measure.verdict(before, after) : "thin";
      const change = before && after ? measure.change(before, after) : null;
      return {
        model,
        dimension: String(dimension),
        gpuName,
        before,
        after,
        verdict,
        comparable,
        change,
        measure,
      };
    })
    .sort(
      (a, b) =>
        ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict) ||
        Number(!a.change) - Number(!b.change),
    );
}

/** @typedef {Awaited<ReturnType<typeof pairs<any>>>[number]} Pair */

/** @param {Pair} pair */
const verdictName = ({ verdict, comparable, measure: { words } }) =>
  ({
    worse: words[0],
    better: words[1],
    same: "No clear change",
    coarse: "Buckets too wide to say",
    thin: comparable ? "Too little to say" : "Models may differ",
  })[verdict];

const TONES = { worse: "bad", better: "good", same: "", coarse: "faint", thin: "faint" };

/** @param {Pair} pair */
const badge = (pair) => h("span", { class: `badge ${TONES[pair.verdict]}` }, verdictName(pair));

/** @param {Source} source @param {Pair} pair */
const gpuLink = ({ page }, { gpuName }) =>
  h("a", { href: page.filterLink({ gpuName }) }, valueName(gpuName, "gpuName"));

/** @param {Source} source @param {Pair} pair */
function line(source, pair) {
  const { model, dimension, before, after, change, measure } = pair;
  const href = source.page.filterLink({ [dimension]: model });
  return [
    twoLines(
      h("a", { href }, model === null ? "Unknown model" : valueName(model)),
      gpuLink(source, pair),
    ),
    badge(pair),
    ...[before, after].map((row) => (row ? measure.cell(row) : format.UNKNOWN)),
    change ?? format.UNKNOWN,
  ];
}

const SHOWN = 8;

/** Every pair under one measure, the worst first. @param {Choice} choice @param {Measure<any>} measure @returns {Loader} */
export const sideBySide = (choice, measure) => async (source) => {
  const { product, versions } = choice;
  const all = await pairs(source, choice, measure);
  const unseen = format.sum(
    await Promise.all(
      versions.map((version) => measure.withoutBins?.(source, { product, version })),
    ),
  );
  const coverage = measure.withoutBins ? ` ${format.counted(unseen, "session")} sent no bins.` : "";
  if (all.length === 0) return noData(`Neither version reported this.${coverage}`);

  const shown = all.filter(({ verdict }, at) => at < SHOWN || verdict === "worse");
  const rest = all.length - shown.length;
  return {
    body: table(
      measure.name,
      [
        { label: "Model and GPU" },
        { label: "Verdict" },
        ...[...choice.versions, "Change"].map((label) => ({ label, numeric: true })),
      ],
      shown.map((pair) => line(source, pair)),
      "pairs",
    ),
    note: `${measure.rule}${coverage}${rest ? `\nThe table has ${format.counted(rest, "more pair")}, none worse.` : ""}`,
    table: {
      columns: [
        { label: "Model" },
        { label: "GPU" },
        { label: "Verdict" },
        ...choice.versions.flatMap((version) =>
          measure.columns.map((column) => ({ ...column, label: `${version} ${column.label}` })),
        ),
      ],
      rows: all.map((pair) => [
        valueName(pair.model),
        valueName(pair.gpuName),
        verdictName(pair),
        ...[pair.before, pair.after].flatMap((row) =>
          row ? measure.values(row) : measure.columns.map(() => null),
        ),
      ]),
    },
  };
};

/** What got worse or better, under every measure at once. @param {Choice} choice @returns {Loader} */
export const findings = (choice) => async (source) => {
  /** @type {Measure<any>[]} */
  const measures = [...LATENCY_MEASURES, errorMeasure, startMeasure];
  const all = (await Promise.all(measures.map((m) => pairs(source, choice, m)))).flat();
  const having = (/** @type {Verdict} */ verdict) => all.filter((p) => p.verdict === verdict);
  const found = [...having("worse"), ...having("better")];
  const judged = found.length + having("same").length;
  const coarse = having("coarse").length;
  const unclear = coarse ? ` For ${format.count(coarse)}, the engine's buckets are too wide.` : "";
  const note = `${format.counted(judged, "comparison")} on the same model and GPU had enough data; ${format.count(having("thin").length)} had too little.${unclear}`;
  if (found.length === 0) {
    const [title, text] = coarse
      ? [
          "Latency is unclear",
          "No change is proven, but one could hide within the engine's buckets.",
        ]
      : judged
        ? ["No clear change", "Nothing got clearly worse or better on the same model and GPU."]
        : ["Too little to say", "No model and GPU has enough sessions on both versions."];
    return { body: h("p", { class: "no-data" }, h("strong", {}, title), text), note };
  }
  // One fault usually shows in many models, so findings are gathered by GPU and measure.
  const alike = Map.groupBy(found, (p) => JSON.stringify([p.verdict, p.gpuName, p.measure.name]));
  const rows = [...alike.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const models = [first, ...others].map(({ model }) => valueName(model));
    const size = others.length ? format.counted(models.length, "model") : first.change;
    return [
      [gpuLink(source, first), badge(first), first.measure.name, twoLines(size, models.join(", "))],
    ];
  });
  const columns = ["GPU", "Verdict", "Measure", "Where"].map((label) => ({ label }));
  return {
    body: table("What changed", columns, rows, "findings"),
    note,
    table: {
      columns: ["Model", "GPU", "Measure", "Change", "Verdict"].map((label) => ({ label })),
      rows: found.map((p) => [
        valueName(p.model),
        valueName(p.gpuName),
        p.measure.name,
        p.change,
        verdictName(p),
      ]),
    },
  };
};
