// The sequence that the models are reading, and what each of them answers.

import { make } from "../shared/dom.js";
import { Column } from "./examples.js";
import { greatest, percent, range, short } from "./numbers.js";
import { Picker, part, write } from "./parts.js";
import { Strip } from "./strips.js";

/**
 * @typedef {import("./examples.js").Numbers} Numbers
 * @typedef {object} Task What views.py says about a model and its data.
 * @property {number} classes
 * @property {number[]} shape
 * @property {import("./examples.js").WrittenColumn | null} truth
 * @property {number | null} input The column that has the steps.
 * @property {string[] | null} tokens
 */

const MOST_NUMBERS = 3; // of an answer, in words
/** @type {Record<string, string>} */
const UNSEEN = { " ": "␣", "\n": "↵", "\t": "→", "": "·" };

export class Reading {
  /**
   * @param {import("./examples.js").Examples} examples
   * @param {Task} task
   * @param {Column | null} truth
   */
  constructor(examples, task, truth) {
    this.task = task;
    this.truth = truth;
    this.input = task.input === null ? null : examples.columns[task.input];
    this.steps = this.input?.shape[0] ?? 0;
    this.features = this.input ? this.input.width / this.steps : 0;
    this.marker = this.#findMarker();
    this.picker = new Picker(examples.given);
    /** Whether there is an answer at each step. */
    this.isStepwise = task.shape[0] > 1 && task.shape.length === (task.classes ? 1 : 2);
  }

  /**
   * @param {import("./examples.js").Examples} examples
   * @param {Task} task
   * @param {number[]} lengths Of the models' loops.
   */
  static async of(examples, task, lengths) {
    // A plain row of numbers is a sequence only if a loop is as long.
    const shape = task.input === null ? [] : examples.columns[task.input].shape;
    const input = shape.length > 1 || lengths.includes(shape[0]) ? task.input : null;
    return new Reading(examples, { ...task, input }, task.truth && (await Column.read(task.truth)));
  }

  /** Of two features, the one that is mostly 0 and otherwise 1; or -1. */
  #findMarker() {
    if (!this.input || this.features !== 2) return -1;
    const { values } = this.input;
    const marks = [0, 1].map((k) => {
      const own = values.filter((_, i) => i % 2 === k);
      return own.every((x) => x === 0 || x === 1) && own.filter(Boolean).length < own.length / 4;
    });
    return marks[0] === marks[1] ? -1 : marks.indexOf(true);
  }

  /** The steps that the chosen example marks. */
  get marked() {
    const row = this.input?.rows[this.picker.row];
    if (!row || this.marker < 0) return [];
    return Array.from({ length: this.steps }, (_, t) => t).filter((t) => row[2 * t + this.marker]);
  }

  /** @param {number} id */
  #word(id) {
    const token = this.task.tokens?.[id] ?? String(id);
    return UNSEEN[token] ?? token;
  }

  /** @param {number} label A token only if the classes are the tokens. */
  #class(label) {
    return this.task.classes === this.task.tokens?.length ? this.#word(label) : String(label);
  }

  /**
   * The id at each step, of an input that has ids or their one-hot rows.
   * @param {Numbers} row
   */
  #ids(row) {
    const { features, steps } = this;
    if (features === 1) return [...row];
    return Array.from({ length: steps }, (_, t) =>
      greatest(row.subarray(t * features, (t + 1) * features)),
    );
  }

  /** @param {Numbers} values */
  #listed(values) {
    const words = [...values.subarray(0, MOST_NUMBERS)].map((x) =>
      this.task.classes ? this.#class(x) : short(x),
    );
    return words.join(", ") + (values.length > MOST_NUMBERS ? ", …" : "");
  }

  /** @returns {import("./parts.js").View} */
  view() {
    const isWhole = this.input?.shape.length === 1 && this.input.values.every(Number.isInteger);
    const hasIds = isWhole || this.task.tokens;
    const strip = new Strip(hasIds ? "tokens" : "input", "The input at each step", this.steps);
    const target = make("span");
    const side = part("div", "side", make("h2", "Input"), this.picker.element, target);
    const draw = () => {
      const [row, truth] = [this.input?.rows[this.picker.row], this.truth?.rows[this.picker.row]];
      write(target, truth && !this.isStepwise ? `target ${this.#listed(truth)}` : "");
      if (!row) return;
      strip.clear().number();
      if (hasIds)
        strip.words(
          this.#ids(row).map((id) => this.#word(id)),
          strip.height - 34,
          () => "ink",
        );
      else if (this.features === 1 || this.marker >= 0) this.#drawBars(strip, row);
      else strip.heat(row, 2, strip.height - 22);
    };
    return { element: part("section", "card timed", side, strip.canvas), draw, rest: 1000 };
  }

  /**
   * @param {Strip} strip
   * @param {Numbers} row
   */
  #drawBars(strip, row) {
    const { marked, marker, features } = this;
    const values = row.filter((_, i) => i % features !== marker);
    const [low, high] = range([0, ...range(values)]);
    const [top, floor] = [marker < 0 ? 4 : 20, strip.height - 20];
    /** @param {number} x */
    const yOf = (x) => floor - ((floor - top) * (x - low)) / (high - low || 1);
    for (const t of marked) {
      strip.box(strip.left + t * strip.column, top - 2, strip.column, floor - top + 2, "shade");
      const x = Math.min(strip.middle(t), strip.width - 20);
      strip.text(short(values[t]), x, 9, { colour: "blue", bold: true });
    }
    values.forEach((x, t) => {
      const colour = marker < 0 || marked.includes(t) ? "blue" : "border";
      strip.bar(t, Math.min(yOf(x), yOf(0)), Math.max(1, Math.abs(yOf(x) - yOf(0))), colour);
    });
  }

  /**
   * A model's answer, in a line or two.
   * @param {Numbers} answer
   * @param {Numbers} [chance]
   */
  inWords(answer, chance) {
    const truth = this.truth?.rows[this.picker.row];
    const errors = truth ? [...truth].map((x, i) => Math.abs(answer[i] - x)) : [];
    const right = errors.filter((error) => !error).length;
    const said = this.isStepwise ? "" : `answers ${this.#listed(answer)}\n`;
    if (!chance)
      return (
        said +
        (truth ? `off by ${errors.length > 1 ? "up to " : ""}${short(range(errors)[1])}` : "")
      );
    if (answer.length > 1) return `${said}${right} of ${answer.length} right`;
    return `${said}${percent(chance[0])} sure, ${right ? "right" : "wrong"}`;
  }

  /**
   * A model's answer at each step, beside the right one.
   * @param {Strip} strip
   * @param {Numbers} answer
   */
  drawAnswers(strip, answer) {
    const truth = this.truth?.rows[this.picker.row] ?? answer;
    const [upper, lower] = [strip.height * 0.27, strip.height * 0.73];
    strip.text("says", strip.left - 5, upper, { align: "right", colour: "blue" });
    if (this.truth) strip.text("true", strip.left - 5, lower, { align: "right" });
    if (this.task.classes) {
      const words = (/** @type {Numbers} */ ids) => [...ids].map((id) => this.#class(id));
      for (let t = 0; t < strip.steps; t++) if (answer[t] === truth[t]) strip.shade([t]);
      strip.words(words(answer), upper, (t) => (answer[t] === truth[t] ? "blue" : "orange"));
      return strip.words(words(truth), lower, () => "grey");
    }
    const [low, high] = range([...range(answer), ...range(truth)]);
    const width = answer.length / strip.steps;
    /** @type {(values: Numbers, k: number) => number[][]} */
    const points = (values, k) =>
      Array.from({ length: strip.steps }, (_, t) => {
        const share = (values[t * width + k] - low) / (high - low || 1);
        return [strip.middle(t), 2 + (strip.height - 4) * (1 - share)];
      });
    for (let k = 0; k < Math.min(width, MOST_NUMBERS); k++) {
      strip.line(points(truth, k), "border", 3);
      strip.line(points(answer, k), "blue", 1.5);
    }
  }
}
