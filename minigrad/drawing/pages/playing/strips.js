// Charts with a column for each time step. They all line up.

import { clamp } from "../shared/dom.js";
import { Chart, mix, rgb, signed } from "./chart.js";
import { range, reach, short, ticks } from "./numbers.js";

/** @typedef {ArrayLike<number>} Values */

const DECADES = 7; // of a gradient's scale

export class Strip extends Chart {
  /**
   * @param {string} kind
   * @param {string} meaning
   * @param {number} steps
   */
  constructor(kind, meaning, steps) {
    super(`strip ${kind}`, meaning);
    this.steps = steps;
  }

  get left() {
    return innerWidth < 600 ? 46 : 56;
  }

  get column() {
    return (this.width - this.left) / this.steps;
  }

  /** @param {number} t */
  middle(t) {
    return this.left + (t + 0.5) * this.column;
  }

  /**
   * @param {number} t
   * @param {number} top
   * @param {number} height
   * @param {string | import("./chart.js").Rgb} colour
   */
  bar(t, top, height, colour) {
    const width = this.column * (this.column > 4 ? 0.78 : 1);
    this.box(this.middle(t) - width / 2, top, width, height, colour);
  }

  /** @param {number[]} steps */
  shade(steps) {
    for (const t of steps)
      this.box(this.left + t * this.column, 0, this.column, this.height, "shade");
  }

  /** Number the steps along the bottom, from 1. */
  number() {
    const y = this.height - 8;
    this.text("t =", this.left - 6, y, { align: "right" });
    const round = ticks(2, this.steps, this.width / 70, 1).filter(
      (t) => (t - 1) * this.column > 24,
    );
    for (const t of [1, ...round]) {
      this.text(String(t), Math.min(this.middle(t - 1), this.width - 4.5 * String(t).length), y);
    }
  }

  /**
   * Sizes as bars, on a log scale.
   * @param {Values} sizes
   */
  gradient(sizes) {
    const { top, shareOf } = scaleFor(sizes);
    const floor = this.height - 1;
    for (const level of [top, top / 1e2, top / 1e4].filter((_, k) => this.height > 50 || k !== 1)) {
      const y = floor * (1 - shareOf(level));
      this.box(this.left, y, this.width, 1, "line");
      this.text(short(level), this.left - 5, Math.max(y, 7), {
        align: "right",
        room: this.left - 5,
      });
    }
    this.box(this.left, floor, this.width, 1, "border");
    for (let t = 0; t < this.steps; t++) {
      const share = shareOf(sizes[t]);
      const height = sizes[t] > 0 ? Math.max(1, floor * share) : 0;
      this.bar(t, floor - height, height, mix(rgb("weak"), rgb("strong"), 1.3 * share - 0.15));
    }
  }

  /**
   * Values as colours, with a row for each unit.
   * @param {Values} values `(steps, units)`
   * @param {number} top
   * @param {number} height
   */
  heat(values, top, height) {
    const units = values.length / this.steps;
    const [colourOf, most] = [signed(), Math.max(1, reach(values))];
    const box = [this.left, top, this.width - this.left, height];
    this.cells(box, units, this.steps, (unit, t) => colourOf(values[t * units + unit] / most));
    for (let t = 1; t < this.steps && this.column > 8; t++) {
      this.box(this.left + t * this.column - 0.5, top, 1, height, "paper");
    }
  }

  /**
   * A word for each step; or, where there is no room, a colour.
   * @param {string[]} words
   * @param {number} y
   * @param {(t: number) => string} colourAt
   */
  words(words, y, colourAt) {
    words.forEach((word, t) => {
      if (this.column < 7) this.bar(t, y - 6, 12, colourAt(t));
      else this.text(word, this.middle(t), y, { colour: colourAt(t), room: this.column - 1 });
    });
  }
}

/**
 * A log scale that holds still: it moves, by two decades, only if the largest size would leave it.
 * @param {Values} sizes
 */
function scaleFor(sizes) {
  const largest = Math.log10(range(sizes)[1] || 1);
  const shift =
    largest > 1 ? Math.ceil((largest - 1) / 2) : Math.min(0, Math.floor((largest + 4) / 2));
  /** @param {number} size */
  const shareOf = (size) => clamp(1 + (Math.log10(size) - 2 * shift - 1) / DECADES, 0, 1);
  return { top: 100 ** shift, shareOf };
}
