// Each model's loss, as a number and as a curve.

import { byId, make } from "../shared/dom.js";
import { Chart, mix, rgb } from "./chart.js";
import { range, short, ticks, whole } from "./numbers.js";
import { nameOf, part, write } from "./parts.js";

/**
 * @typedef {import("./run.js").Run} Run
 * @typedef {import("./run.js").Mark} Mark
 */

const [LEFT, RIGHT, TOP, BOTTOM] = [58, 10, 8, 24];
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export class Curves {
  #chart = new Chart("curves", "The loss at each step");
  #scores;

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    byId("curves").append(this.#chart.canvas);
    write(byId("loss-title"), run.validation ? "Validation loss" : "Training loss");
    this.#scores = run.learners.map((learner) => {
      const [loss, more] = [make("b"), part("span", "note")];
      byId("scores").append(part("div", "score", nameOf(learner), loss, more));
      const { name } = learner.programs.train_step.result;
      if (name !== "loss") loss.before(part("span", "note", name));
      return { loss, more };
    });
  }

  /**
   * The loss that the card is named after.
   * @param {Mark} mark
   * @param {number} i
   */
  #loss(mark, i) {
    return this.run.validation ? (mark.validation[i][0]?.[1] ?? Number.NaN) : mark.training[i];
  }

  /**
   * @param {Mark} shown
   * @param {Mark} latest
   * @param {number} end The last step of the axis.
   */
  draw(shown, latest, end) {
    const { learners, validation } = this.run;
    this.#scores.forEach(({ loss, more }, i) => {
      const hasStopped = learners[i].fault && shown === latest;
      write(loss, hasStopped ? "stopped" : short(this.#loss(shown, i), 3));
      const metrics = shown.validation[i].slice(1, 4);
      write(more, metrics.map(([name, x]) => `${name} ${short(x, 3)}`).join("\n"));
    });

    const marks = [...this.run.marks.filter((mark) => mark.step < latest.step), latest];
    const main = learners.map((_, i) => marks.map((mark) => this.#loss(mark, i)));
    const faint = validation ? learners.map((_, i) => marks.map((mark) => mark.training[i])) : [];
    const chart = this.#chart.clear();
    const [right, bottom] = [chart.width - RIGHT, chart.height - BOTTOM];
    /** @param {number} step */
    const xOf = (step) => LEFT + ((right - LEFT) * step) / (end || 1);
    if (shown !== latest)
      chart.box(xOf(shown.step), TOP, right - xOf(shown.step), bottom - TOP, "panel");
    if (!end && !validation) {
      return chart.text("Press Play to train.", chart.width / 2, chart.height / 2);
    }
    const yOf = this.#axis([...main, ...faint].flat(), right, bottom);
    for (const step of ticks(0, end, chart.width / 80, 1)) {
      chart.text(
        step < 1e4 ? whole(step) : COMPACT.format(step),
        Math.min(xOf(step), right - 10),
        bottom + 14,
      );
    }

    /** @param {number[]} losses */
    const points = (losses) => losses.map((loss, k) => [xOf(marks[k].step), yOf(loss)]);
    faint.forEach((losses, i) => {
      chart.line(points(losses), mix(rgb("paper"), rgb(learners[i].colour), 0.4), 1);
    });
    main.forEach((losses, i) => {
      chart.line(points(losses), learners[i].colour, 2.2);
    });
    if (shown !== latest) chart.box(xOf(shown.step) - 0.75, TOP, 1.5, bottom - TOP, "blue");
    learners.forEach(({ colour }, i) => {
      chart.dot(xOf(shown.step), yOf(this.#loss(shown, i)), 5, colour);
    });
  }

  /**
   * Draw the levels of the loss, and return the height at which a loss is drawn.
   * @param {number[]} losses
   * @param {number} right
   * @param {number} bottom
   */
  #axis(losses, right, bottom) {
    const isLog = !losses.some((loss) => loss < 0);
    const scale = isLog ? Math.log10 : Number;
    const [least, most] = range(losses.map((loss) => scale(loss)));
    const margin = Math.max(0.04 * (most - least), isLog ? 0.36 - (most - least) / 2 : 0.01);
    const [low, high] = [least - margin, most + margin];
    /** @param {number} loss */
    const yOf = (loss) =>
      bottom - ((bottom - TOP) * (Math.max(scale(loss), low) - low)) / (high - low);
    let levels = ticks(low, high, 6, isLog ? 1 : 0).map((level) => (isLog ? 10 ** level : level));
    if (isLog && high - low < 2.2) {
      const first = 10 ** Math.floor(low);
      const between = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].map((k) => k * first);
      levels = between.filter((level) => low <= scale(level) && scale(level) <= high);
    }
    for (const level of levels) {
      this.#chart.box(LEFT, yOf(level), right - LEFT, 1, "line");
      this.#chart.text(short(level, 3), LEFT - 6, yOf(level), { align: "right", room: LEFT - 6 });
    }
    this.#chart.box(LEFT, bottom, right - LEFT, 1, "border");
    const notes = [this.run.validation && "faint: training", isLog && "log scale"];
    write(byId("loss-about"), notes.filter(Boolean).join(", "));
    return yOf;
  }
}
