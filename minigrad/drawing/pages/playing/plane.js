// For two features: what a model answers at each point of the plane, and what its units see there.

import { clamp, make } from "../shared/dom.js";
import { askToDraw, Chart, classColour, mix, rgb, signed } from "./chart.js";
import { Column } from "./examples.js";
import { attempt } from "./learner.js";
import { greatest, range, short } from "./numbers.js";
import { button, menu, nameOf, part } from "./parts.js";
import { tileRows } from "./tiles.js";

/**
 * @typedef {import("./run.js").Run} Run
 */

const MARGIN = 0.08; // of the data's range, on each side
const MOST_DOTS = 600;
const MOST_KINDS = 20; // of point to add
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The training points, to which the reader can add. */
class Points {
  /**
   * @param {import("./examples.js").Examples} examples
   * @param {Column | null} truth
   * @param {number} classes
   */
  constructor(examples, truth, classes) {
    this.examples = examples;
    this.classes = classes;
    this.places = examples.columns[0].rows;
    this.labels = this.places.map((_, row) => truth?.rows[row][0] ?? Number.NaN);
    this.extent = range(this.labels);
    this.sides = [0, 1].map((k) => {
      const [low, high] = range(this.places.map((place) => place[k]));
      const span = high - low || 1;
      return { low: (low + high) / 2 - span * (0.5 + MARGIN), span: span * (1 + 2 * MARGIN) };
    });
    const kinds = classes ? [...new Set(this.labels)].sort((a, b) => a - b) : this.extent;
    this.kinds = truth ? kinds.slice(0, MOST_KINDS) : [];
    const names = this.kinds.map((label) => (classes ? `class ${label}` : `value ${short(label)}`));
    this.menu = menu("The kind of point to add", names, 0);
  }

  /**
   * The features at a place in the picture, which runs from 0 to 1 across and down.
   * @param {number[]} place
   */
  featuresAt([across, down]) {
    return [across, 1 - down].map((share, k) => this.sides[k].low + share * this.sides[k].span);
  }

  /**
   * Add an example with the targets of the first one of the chosen kind.
   * @param {number[]} place
   */
  add(place) {
    if (!this.kinds.length) return;
    const like = this.labels.indexOf(this.kinds[this.menu.selectedIndex]);
    for (const { rows } of this.examples.columns) rows.push(rows[like].slice());
    this.places[this.places.length - 1].set(this.featuresAt(place));
    this.labels.push(this.labels[like]);
    askToDraw();
  }

  removeAdded() {
    const { columns, given } = this.examples;
    for (const list of [this.labels, ...columns.map(({ rows }) => rows)]) list.length = given;
  }

  /** A function that gives the full colour of a value. */
  valueColours() {
    const [colourOf, [low, high]] = [signed(), this.extent];
    return (/** @type {number} */ x) => colourOf((2 * x - low - high) / (high - low || 2));
  }

  /** @param {Chart} chart */
  draw(chart) {
    const { given } = this.examples;
    const [stride, colourOf] = [Math.ceil(given / MOST_DOTS), this.valueColours()];
    const radius = clamp(chart.width / 110, 2.5, 4.5) * (given < 30 ? 2 : 1);
    this.places.forEach((place, row) => {
      if (row < given && row % stride) return;
      const [x, y] = this.sides.map(({ low, span }, k) => (place[k] - low) / span);
      const colour = this.classes ? classColour(this.labels[row]) : colourOf(this.labels[row]);
      const [size, rim] =
        row < given ? [radius, this.classes ? "rim" : "grey"] : [radius + 2, "ink"];
      chart.dot(x * chart.width, (1 - y) * chart.height, size, colour, rim);
    });
  }
}

/**
 * @param {Run} run
 * @returns {Promise<import("./parts.js").View[]>}
 */
export async function planeViews(run) {
  const learners = run.learners.filter(({ views }) => views.plane);
  if (!learners.length) return [];
  const { truth, classes } = learners[0].views.plane;
  const points = new Points(run.training, truth && (await Column.read(truth)), classes);
  const adding = part("label", "", "Click the plane to add a point of", points.menu);
  const tools = part(
    "div",
    "heading",
    adding,
    button("Remove added points", () => points.removeAdded()),
  );
  const views = learners.map((learner) => modelView(learner, points, learners.length > 1));
  if (points.kinds.length) views[0].element.prepend(tools);
  return views;
}

/**
 * @param {import("./learner.js").Learner} learner
 * @param {Points} points
 * @param {boolean} isSmall
 * @returns {import("./parts.js").View}
 */
function modelView(learner, points, isSmall) {
  const { grid, classes } = learner.views.plane;
  const program = learner.programs.plane;
  for (let i = 0; i < grid * grid; i++) {
    const place = [i % grid, Math.floor(i / grid)].map((k) => (k + 0.5) / grid);
    program.inputs[0].values.set(points.featuresAt(place), 2 * i);
  }
  const chart = new Chart("plane", "The answer at each point. The arrow keys and Enter add one.");
  const cursor = listen(chart, points);
  const units = tileRows(program.result.tiles, 8, true);
  const [across, up] = points.sides.map(({ low, span }) => `${short(low)} to ${short(low + span)}`);
  const axes = part("span", "note lines", `x₁ → ${across},${isSmall ? "\n" : " "}x₂ ↑ ${up}`);
  const heading = part("div", "heading", nameOf(learner), make("span", "Each hidden unit’s map"));
  const body = part("div", `beside${isSmall ? " small" : ""}`, part("div", "", chart.canvas, axes));
  body.append(part("div", "", heading, units.element));
  if (!program.result.tiles.length) heading.lastChild?.remove();

  const draw = () => {
    if (!attempt(program)) return;
    const { values, shape } = program.result.answer;
    const [paper, colourOf] = [rgb("paper"), points.valueColours()];
    const colours = Array.from({ length: classes }, (_, label) => rgb(classColour(label)));
    /** @type {(row: number, column: number) => import("./chart.js").Rgb} */
    const colourAt = (row, column) => {
      const at = (row * grid + column) * shape[2];
      if (!classes) return mix(paper, colourOf(values[at]), 0.6);
      const best = greatest(values.subarray(at, at + classes));
      const lead = clamp((classes * values[at + best] - 1) / (classes - 1), 0, 1);
      return mix(paper, colours[best], 0.1 + 0.35 * lead);
    };
    chart.clear().cells([0, 0, chart.width, chart.height], grid, grid, colourAt, true);
    points.draw(chart);
    if (chart.canvas.matches(":focus-visible"))
      chart.dot(cursor[0] * chart.width, cursor[1] * chart.height, 6, "paper", "ink");
    units.draw();
  };
  return { element: part("section", "card", body), draw, learner };
}

/**
 * Add points by the pointer or the keys. Returns the place that the keys move.
 * @param {Chart} chart
 * @param {Points} points
 */
function listen(chart, points) {
  const { canvas } = chart;
  const cursor = [0.5, 0.5];
  canvas.tabIndex = 0;
  canvas.onclick = (event) => points.add(chart.placeOf(event));
  canvas.onfocus = canvas.onblur = askToDraw;
  canvas.onkeydown = (event) => {
    if (event.key === "Enter") points.add(cursor);
    if (!Object.hasOwn(ARROWS, event.key)) return;
    event.preventDefault();
    for (const k of [0, 1]) cursor[k] = clamp(cursor[k] + ARROWS[event.key][k] / 40, 0, 1);
    askToDraw();
  };
  return cursor;
}
