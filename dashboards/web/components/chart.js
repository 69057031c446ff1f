// Draws series with uPlot, at the width of their card and in the colours of the theme.

import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import uPlot from "../vendor/uplot/uPlot.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {(number | null)[]} values
 * @property {string} colour A CSS variable.
 * @property {string} [href] Where its entry in the legend leads.
 *
 * @typedef {object} Chart
 * @property {string} description For those who cannot see it.
 * @property {"line" | "bars"} shape Bars of several series are stacked.
 * @property {{tick: string, title: string, remark?: string, marked?: boolean}[]} points
 * @property {Series[]} series
 * @property {boolean} [shares] The values are shown as percentages.
 * @property {boolean} [fractions] The values need not be whole.
 * @property {boolean} [keyed] Has a legend.
 * @property {boolean} [lastIsPartial]
 * @property {number} [height] The least: a chart fills its card.
 */

const darkTheme = matchMedia("(prefers-color-scheme: dark)");
const WHOLE_STEPS = Array.from({ length: 16 }, (_, n) => [1, 2, 5].map((m) => m * 10 ** n)).flat();

/** An element, so that the plot is made when it is shown and freed when it is removed. */
class ChartElement extends HTMLElement {
  /** @type {uPlot | undefined} */
  #plot;
  #resizes = new ResizeObserver(() => this.#draw());
  #draw = () => {
    this.#plot?.destroy();
    this.#plot = this.clientWidth ? plot(this, this.chart) : undefined;
  };

  /** @param {Chart} chart */
  constructor(chart) {
    super();
    this.chart = chart;
  }

  connectedCallback() {
    this.#resizes.observe(this);
    darkTheme.addEventListener("change", this.#draw);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    darkTheme.removeEventListener("change", this.#draw);
    this.#plot?.destroy();
    this.#plot = undefined;
  }
}
customElements.define("hushbeat-chart", ChartElement);

/** @param {Chart} spec */
export function chart(spec) {
  const element = new ChartElement(spec);
  element.role = "img";
  element.ariaLabel = spec.description;
  element.style.minHeight = `${spec.height ?? 200}px`;
  return [element, spec.keyed && legend(spec.series)];
}

/** @param {Omit<Series, "values">[]} series */
export const legend = (series) =>
  h(
    "ul",
    { class: "legend" },
    series.map(({ name, colour, href }) =>
      h("li", {}, swatch(colour), href ? h("a", { href }, name) : name),
    ),
  );

/** @param {string} colour */
const swatch = (colour) => h("span", { class: "swatch", "--colour": `var(${colour})` });

/** @param {HTMLElement} host @param {Chart} spec */
function plot(host, spec) {
  const style = getComputedStyle(host);
  const colourOf = (/** @type {string} */ variable) => style.getPropertyValue(variable).trim();
  const layers = (spec.shape === "line" ? lines : bars)(spec, colourOf);
  const axis = {
    stroke: colourOf("--muted"),
    font: `12px ${style.fontFamily}`,
    ticks: { show: false },
  };
  const margin = spec.shape === "bars" || spec.points.length === 1 ? 0.6 : 0;
  const stacked = spec.shares && spec.shape === "bars";
  const tooltip = h("div", { class: "tooltip", hidden: true });

  /** @type {uPlot.Options} */
  const options = {
    width: host.clientWidth,
    height: host.clientHeight,
    padding: [10, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      x: { time: false, range: [-margin, spec.points.length - 1 + margin] },
      y: { range: (_, __, most) => [0, stacked ? 1 : most * 1.08 || 1] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 64,
        incrs: [1, 2, 3, 7, 14, 28, 56, 112, 224, 448, 3650],
        grid: { show: false },
        values: (_, indexes) => indexes.map((index) => spec.points[index]?.tick ?? ""),
      },
      {
        ...axis,
        size: 50,
        space: 40,
        ...(spec.shares || spec.fractions ? {} : { incrs: WHOLE_STEPS }),
        grid: { stroke: colourOf("--line"), width: 1 },
        values: (_, values) => values.map(spec.shares ? format.percent : format.tick),
      },
    ],
    series: [{}, ...layers.map((layer) => layer.style)],
    hooks: { setCursor: [(self) => follow(self, tooltip, spec)] },
  };
  const indexes = spec.points.map((_, index) => index);
  const made = new uPlot(options, [indexes, ...layers.map((layer) => layer.values)], host);
  made.over.append(tooltip);
  return made;
}

/** @typedef {(spec: Chart, colourOf: (variable: string) => string) => {values: (number | null)[], style: uPlot.Series}[]} Layers */

/** A partial last day is dashed, and marked points are ringed. @type {Layers} */
const lines = ({ series, points, lastIsPartial }, colourOf) =>
  series.flatMap(({ values, colour }) => {
    const stroke = colourOf(colour);
    const last = values.length - 1;
    /** @param {(index: number) => unknown} keep */
    const only = (keep) => values.map((value, index) => (keep(index) ? value : null));
    const line = { stroke, width: 2, points: { show: false } };
    const alone = (/** @type {number} */ at) => values[at - 1] == null && values[at + 1] == null;
    return [
      {
        values: only((at) => !lastIsPartial || at < last),
        style: { ...line, fill: `${stroke}1f` },
      },
      {
        values: only((at) => lastIsPartial && at >= last - 1),
        style: { ...line, dash: [4 * devicePixelRatio], fill: `${stroke}0d` },
      },
      {
        values: only((at) => alone(at) || (lastIsPartial && at === last)),
        style: { stroke, paths: () => null, points: { show: true, size: 7, fill: stroke } },
      },
      {
        values: only((at) => points[at]?.marked),
        style: {
          stroke: colourOf("--warn"),
          paths: () => null,
          points: { show: true, size: 8, width: 2, fill: colourOf("--surface") },
        },
      },
    ];
  });

/** Each series is drawn up to its running total, tallest first. A partial day is pale. @type {Layers} */
function bars({ series, points, lastIsPartial }, colourOf) {
  const paths = uPlot.paths.bars?.({ size: [0.78, 44] });
  const style = { paths, width: 0, points: { show: false } };
  const totals = (/** @type {number} */ count) =>
    points.map((_, at) => format.sum(series.slice(0, count).map(({ values }) => values[at])));
  const stack = series.map(({ colour }, index) => ({
    values: totals(index + 1),
    style: { ...style, fill: colourOf(colour) },
  }));
  const veil = {
    values: totals(series.length).map((total, at) => (at === points.length - 1 ? total : null)),
    style: { ...style, fill: `${colourOf("--surface")}80` },
  };
  return [...stack.reverse(), ...(lastIsPartial ? [veil] : [])];
}

/** @param {uPlot} plotted @param {HTMLElement} tooltip @param {Chart} spec */
function follow({ cursor: { idx, left = 0 }, over }, tooltip, spec) {
  const point = idx == null ? undefined : spec.points[idx];
  tooltip.hidden = !point;
  if (!point || idx == null) return;
  const shown = spec.shares ? format.percent : format.count;
  fill(
    tooltip,
    h("strong", {}, point.title),
    spec.series.map(({ name, colour, values }) =>
      h("div", {}, swatch(colour), name, h("b", {}, shown(values[idx]))),
    ),
    point.remark && h("small", {}, point.remark),
  );
  const beside = left > over.clientWidth / 2 ? left - tooltip.offsetWidth - 12 : left + 12;
  tooltip.style.left = `${Math.max(-50, beside)}px`;
}
