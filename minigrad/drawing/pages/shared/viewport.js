// The window onto a figure. Left to itself, it never lets text get too small to read: a figure that
// does not fit is shown in part, and the view moves to what matters.

import { around, boxOf, grown } from "./boxes.js";
import { command } from "./commands.js";
import { byId, clamp } from "./dom.js";
import { listenForGestures } from "./gestures.js";

const PHONE = 600; // a stage that is narrower than this, in pixels, is held close to the eyes
const SMALLEST_TEXT = { phone: 11.1, screen: 14.1 };
const MARGIN = 28; // pixels around what is brought into view, if there is room
const STRIDE = 80; // pixels that a key pans
const EDGE = 48; // pixels of the figure that cannot be dragged off the stage

export const stage = byId("stage");
const sheet = byId("sheet");

export class Viewport {
  x = 0;
  y = 0;
  zoom = 1;
  /** Whether the reader has chosen the zoom. */
  chosen = false;
  #width = 1;
  #height = 1;
  #font = Infinity;

  constructor() {
    listenForGestures(stage, this.pan.bind(this), this.zoomBy.bind(this));
    command("Pan up", () => this.pan(0, STRIDE), ["ArrowUp", "Shift+ArrowUp"]);
    command("Pan down", () => this.pan(0, -STRIDE), ["ArrowDown", "Shift+ArrowDown"]);
    command("Pan left", () => this.pan(STRIDE, 0), ["Shift+ArrowLeft"]);
    command("Pan right", () => this.pan(-STRIDE, 0), ["Shift+ArrowRight"]);
    command("Zoom in", () => this.zoomBy(1.25), ["+", "="], "in");
    command("Zoom out", () => this.zoomBy(0.8), ["-"], "out");
    command("Show everything, or return to reading size", () => this.toggleFit(), ["0"], "fit");
    // The browser scrolls to an element that gets the focus. Turn that into a pan.
    stage.addEventListener("scroll", () => {
      const { scrollLeft, scrollTop } = stage;
      stage.scrollTo(0, 0);
      this.pan(-scrollLeft, -scrollTop);
    });
  }

  /**
   * Put a figure on the stage, in place of the one before.
   * @param {SVGSVGElement} svg
   */
  show(svg) {
    const { width, height } = svg.viewBox.baseVal;
    [this.#width, this.#height] = [width, height];
    Object.assign(svg.style, { width: `${width}px`, height: `${height}px` });
    sheet.replaceChildren(svg);
    this.#font = Infinity;
    for (const text of svg.querySelectorAll("text")) {
      const size = Number(text.getAttribute("font-size"));
      if (size && text.textContent.trim()) this.#font = Math.min(this.#font, size);
    }
  }

  /** Forget where the reader has been. */
  reset() {
    Object.assign(this, { x: 0, y: 0, chosen: false });
  }

  get #whole() {
    return Math.min(stage.clientWidth / this.#width, stage.clientHeight / this.#height, 2) || 1;
  }

  get #readable() {
    const pixels = innerWidth < PHONE ? SMALLEST_TEXT.phone : SMALLEST_TEXT.screen;
    return Math.max(this.#whole, pixels / this.#font);
  }

  /** Fill the stage as well as the figure can, at reading size unless the reader chose another. */
  settle() {
    const zoom = this.chosen ? this.zoom : this.#readable;
    /** @type {(at: number, room: number, size: number) => number} */
    const within = (at, room, size) =>
      size <= room ? (room - size) / 2 : clamp(at, room - size, 0);
    const x = within((this.x * zoom) / this.zoom, stage.clientWidth, zoom * this.#width);
    const y = within((this.y * zoom) / this.zoom, stage.clientHeight, zoom * this.#height);
    this.#place(x, y, zoom);
  }

  /**
   * Move as little as will show these marks. If they do not all fit, the earlier ones come first.
   * @param {Element[]} marks
   */
  reveal(marks) {
    this.settle();
    if (!marks.length) return;
    const frame = boxOf(stage);
    const wanted = marks.map(boxOf).reduce((kept, box) => {
      const both = around([kept, box]);
      return both.width <= frame.width && both.height <= frame.height ? both : kept;
    });
    const roomy = grown(wanted, MARGIN);
    /** @type {(low: "left" | "top", high: "right" | "bottom") => number} */
    const shift = (low, high) => {
      const [least, most] = [frame[low] - roomy[low], frame[high] - roomy[high]];
      return least <= most ? clamp(0, least, most) : (least + most) / 2;
    };
    this.x += shift("left", "right");
    this.y += shift("top", "bottom");
    this.settle();
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    const x = clamp(this.x + dx, EDGE - this.zoom * this.#width, stage.clientWidth - EDGE);
    const y = clamp(this.y + dy, EDGE - this.zoom * this.#height, stage.clientHeight - EDGE);
    this.#place(x, y, this.zoom);
  }

  /**
   * Zoom about a point of the window: by default, the middle of the stage.
   * @param {number} factor
   * @param {number} [clientX]
   * @param {number} [clientY]
   */
  zoomBy(factor, clientX, clientY) {
    const frame = boxOf(stage);
    const x = clientX === undefined ? frame.width / 2 : clientX - frame.left;
    const y = clientY === undefined ? frame.height / 2 : clientY - frame.top;
    const zoom = clamp(this.zoom * factor, this.#whole / 2, 10);
    const ratio = zoom / this.zoom;
    this.chosen = true;
    this.#place(x - (x - this.x) * ratio, y - (y - this.y) * ratio, zoom);
  }

  get #isOverview() {
    return this.chosen && this.zoom <= this.#whole && this.#whole < this.#readable;
  }

  toggleFit() {
    this.chosen = !this.#isOverview && this.#whole < this.#readable;
    this.zoom = this.#whole;
    this.reveal([...sheet.querySelectorAll(".lit")]);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} zoom
   */
  #place(x, y, zoom) {
    Object.assign(this, { x, y, zoom });
    sheet.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
    byId("fit").textContent = this.#isOverview ? "Read" : "Fit";
    showPart(byId("across"), -x, stage.clientWidth, zoom * this.#width);
    showPart(byId("down"), -y, stage.clientHeight, zoom * this.#height);
  }
}

/**
 * Like a scroll bar, show which part of the figure is in view.
 * @param {HTMLElement} bar
 * @param {number} start
 * @param {number} room
 * @param {number} size
 */
function showPart(bar, start, room, size) {
  bar.hidden = size <= room + 1;
  bar.style.setProperty("--start", `${(100 * start) / size}%`);
  bar.style.setProperty("--length", `${(100 * room) / size}%`);
}
