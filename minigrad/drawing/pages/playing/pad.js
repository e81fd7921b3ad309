// The image that the models look at: an example, or the reader's own drawing.

import { clamp } from "../shared/dom.js";
import { askToDraw, Chart } from "./chart.js";
import { range } from "./numbers.js";
import { button, Picker, part } from "./parts.js";

const NIB = 1 / 20; // the pen's radius, as a share of the image's width

export class Pad {
  chart = new Chart("pad", "The image. Draw on it with the mouse or a finger.");
  isDrawn = false;
  height = 0;
  width = 0;
  channels = 1;
  /** The least and the greatest value in the data. One of them is paper, and the other is ink. */
  low = 0;
  high = 0;
  paper = 0;
  ink = 0;
  /** @type {number[] | null} */
  #last = null;

  /** @param {import("./examples.js").Column} images */
  constructor(images) {
    this.images = images;
    [this.height, this.width, this.channels = 1] = images.shape;
    [this.low, this.high] = range(images.values);
    // The paper is whichever of the darkest and the lightest the images' corners are nearer to.
    const corner = images.rows.reduce((sum, row) => sum + row[0], 0) / images.rows.length;
    const isDark = corner - this.low <= this.high - corner;
    [this.paper, this.ink] = isDark ? [this.low, this.high] : [this.high, this.low];
    this.image = images.rows[0].slice();
    this.picker = new Picker(images.rows.length, () => {
      this.image.set(images.rows[this.picker.row]);
      this.isDrawn = false;
    });
    const { canvas } = this.chart;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      if (!this.isDrawn) this.wipe();
      this.#last = this.chart.placeOf(event);
      this.#stroke(this.#last);
    };
    canvas.onpointermove = (event) => this.#stroke(this.chart.placeOf(event));
    canvas.onlostpointercapture = () => {
      this.#last = null;
    };
    const tools = part(
      "div",
      "heading",
      this.picker.element,
      button("Clear", () => this.wipe()),
    );
    this.element = part(
      "div",
      "",
      canvas,
      tools,
      part("span", "note", "Draw your own on the image."),
    );
  }

  wipe() {
    this.image.fill(this.paper);
    this.isDrawn = true;
  }

  /**
   * Draw a straight line from where the pen was.
   * @param {number[]} to
   */
  #stroke(to) {
    if (!this.#last) return;
    const { width, height, channels, image, paper, ink } = this;
    const [[x0, y0], [x1, y1]] = [this.#last, to].map(([x, y]) => [
      x * width - 0.5,
      y * height - 0.5,
    ]);
    const [dx, dy] = [x1 - x0, y1 - y0];
    for (let i = 0; i < image.length; i++) {
      const pixel = Math.floor(i / channels);
      const [x, y] = [(pixel % width) - x0, Math.floor(pixel / width) - y0];
      const along = clamp((x * dx + y * dy) / (dx * dx + dy * dy || 1), 0, 1);
      const cover = clamp(NIB * width + 0.5 - Math.hypot(x - along * dx, y - along * dy), 0, 1);
      if (cover > (image[i] - paper) / (ink - paper)) image[i] = paper + cover * (ink - paper);
    }
    this.#last = to;
    askToDraw();
  }

  /**
   * Draw an image of this data set, as large as fits in a square.
   * @param {Chart} chart
   * @param {ArrayLike<number>} image
   * @param {number} left
   * @param {number} side
   */
  paint(chart, image, left, side) {
    const { width, height, channels, low, high } = this;
    const cell = side / Math.max(width, height);
    chart.cells([left, 0, cell * width, cell * height], height, width, (row, column) => {
      /** @param {number} k */
      const level = (k) =>
        (255 * (image[(row * width + column) * channels + (k % channels)] - low)) / (high - low);
      return [level(0), level(1), level(2)];
    });
  }

  draw() {
    const { chart, width, height } = this;
    chart.canvas.style.aspectRatio = `${width} / ${height}`;
    this.paint(chart.clear(), this.image, 0, Math.max(chart.width, chart.height));
  }
}
