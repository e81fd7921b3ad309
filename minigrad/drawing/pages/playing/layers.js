// For any model: how each layer's activations are spread, and how large its gradient is.

import { clamp, make } from "../shared/dom.js";
import { Chart } from "./chart.js";
import { attempt } from "./learner.js";
import { range, short } from "./numbers.js";
import { nameOf, part } from "./parts.js";

/**
 * @typedef {import("../../../compiler/backends/wasm/machine.js").Tensor} Tensor
 * @typedef {{name: string, about: string, sample: Tensor, gradient: Tensor | null}} Layer
 */

const BINS = 32;
const [FAINTEST, DECADES] = [-8, 10]; // the bar of a gradient runs from 1e-8 to 100
const LABEL = 58; // pixels for a number

/**
 * @param {import("./run.js").Run} run
 * @returns {Promise<import("./parts.js").View[]>}
 */
export async function layerViews(run) {
  const learners = run.learners.filter(({ programs }) => programs.layers?.result.length);
  return learners.map((learner) => {
    const program = run.shown.feed(learner.programs.layers, (i) => i);
    const gradients = learner.views.layers.hasLoss
      ? "Its weights’ gradient: RMS, log scale"
      : "No gradient: train_step has its own loss";
    const element = part("section", "card layers", nameOf(learner));
    element.append(part("span", "value", "Activations on one batch"));
    element.append(part("span", "gradient", gradients));
    const rows = program.result.map((/** @type {Layer} */ layer) => {
      const spread = new Chart("spread", `The activations of ${layer.name}`);
      const size = new Chart("spread", `The gradient of ${layer.name}`);
      const label = part("div", "label", make("b", layer.name), part("span", "note", layer.about));
      element.append(label, spread.canvas, size.canvas);
      return () => {
        drawSpread(spread.clear(), layer.sample.values);
        if (layer.gradient) drawSize(size.clear(), layer.gradient.values[0]);
      };
    });
    const draw = () => {
      if (attempt(program)) for (const row of rows) row();
    };
    return { element, draw, learner, rest: 100 };
  });
}

/**
 * @param {Chart} chart
 * @param {Tensor["values"]} values
 */
function drawSpread(chart, values) {
  const [low, high] = range(values);
  const counts = new Uint32Array(BINS);
  for (const x of values)
    counts[clamp(Math.floor((BINS * (x - low)) / (high - low || 1)), 0, BINS - 1)]++;
  const [tallest, width] = [Math.max(...counts), (chart.width - 2 * LABEL) / BINS];
  const floor = chart.height - 3;
  chart.box(LABEL, floor, BINS * width, 1, "border");
  counts.forEach((count, bin) => {
    const height = count && Math.max(1, ((floor - 2) * count) / tallest);
    chart.box(LABEL + bin * width, floor - height, width - 0.5, height, "blue");
  });
  const room = LABEL - 5;
  chart.text(short(low), room, floor - 6, { align: "right", room });
  chart.text(short(high), chart.width - room, floor - 6, { align: "left", room });
}

/**
 * @param {Chart} chart
 * @param {number} size
 */
function drawSize(chart, size) {
  const [room, middle] = [chart.width - LABEL - 8, chart.height / 2];
  const share = clamp((Math.log10(size) - FAINTEST) / DECADES, 0, 1);
  chart.box(0, middle - 7, room, 14, "panel");
  chart.box(0, middle - 7, room * share, 14, "strong");
  chart.text(short(size), room + 5, middle, { align: "left", colour: "ink", room: LABEL });
}
