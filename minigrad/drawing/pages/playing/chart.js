// A canvas that is sharp on any screen, in the colours of the page's theme.

import { clamp, make } from "../shared/dom.js";

/** @typedef {[number, number, number]} Rgb */

const FONT = '"DejaVu Sans", Verdana, Helvetica, Arial, sans-serif';
const CLASS_COLOURS = 10;
const root = document.documentElement;
/** @type {Map<string, Rgb>} */
const known = new Map();
const scratch = make("canvas");

/**
 * One of the style sheet's colours, which are written as #rgb or #rrggbb.
 * @param {string} name
 * @returns {Rgb}
 */
export function rgb(name) {
  const key = `${root.dataset.theme} ${name}`;
  let found = known.get(key);
  if (!found) {
    const hex = getComputedStyle(root).getPropertyValue(`--${name}`).trim().slice(1);
    const n = Number.parseInt(hex.length === 3 ? hex.replace(/./g, "$&$&") : hex, 16);
    found = [n >> 16, (n >> 8) & 255, n & 255];
    known.set(key, found);
  }
  return found;
}

/**
 * @param {Rgb} from
 * @param {Rgb} to
 * @param {number} share From 0 to 1. NaN counts as 0.
 * @returns {Rgb}
 */
export function mix(from, to, share) {
  const k = clamp(share, 0, 1) || 0;
  /** @param {number} i */
  const at = (i) => from[i] + k * (to[i] - from[i]);
  return [at(0), at(1), at(2)];
}

/** Colours from -1 to 1: blue above 0, orange below. */
export function signed() {
  const [zero, above, below] = [rgb("panel"), rgb("blue"), rgb("negative")];
  return (/** @type {number} */ x) => mix(zero, x < 0 ? below : above, Math.abs(x));
}

/** @param {number} label */
export function classColour(label) {
  return `class-${Math.abs(label) % CLASS_COLOURS}`;
}

/** @param {string | Rgb} colour */
function css(colour) {
  return `rgb(${(typeof colour === "string" ? rgb(colour) : colour).map(Math.round)})`;
}

export class Chart {
  canvas = make("canvas");
  pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  width = 0;
  height = 0;

  /**
   * @param {string} kind Its class in the style sheet, which gives its size.
   * @param {string} meaning For a screen reader.
   */
  constructor(kind, meaning) {
    this.canvas.className = kind;
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", meaning);
    new ResizeObserver(([{ contentRect }]) => {
      [this.width, this.height] = [contentRect.width, contentRect.height];
      askToDraw();
    }).observe(this.canvas);
  }

  clear() {
    const { canvas, pen } = this;
    const scale = devicePixelRatio * (canvas.currentCSSZoom ?? 1);
    const [width, height] = [this.width, this.height].map((x) => Math.round(x * scale));
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    return this;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   * @param {string | Rgb} colour
   */
  box(x, y, width, height, colour) {
    this.pen.fillStyle = css(colour);
    this.pen.fillRect(x, y, width, height);
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y The middle of the line.
   * @param {{align?: CanvasTextAlign, colour?: string, bold?: boolean, room?: number}} style
   */
  text(text, x, y, { align = "center", colour = "grey", bold = false, room } = {}) {
    const font = `${bold ? "bold " : ""}${innerWidth < 600 ? 12 : 14}px ${FONT}`;
    Object.assign(this.pen, { font, textAlign: align, textBaseline: "middle" });
    this.pen.fillStyle = css(colour);
    this.pen.fillText(text, x, y, room);
  }

  /**
   * A line through points. It has a gap at each that is not finite.
   * @param {number[][]} points
   * @param {string | Rgb} colour
   * @param {number} lineWidth
   */
  line(points, colour, lineWidth) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: css(colour), lineWidth, lineJoin: "bevel" });
    pen.beginPath();
    let isDown = false;
    for (const [x, y] of points) {
      if (isDown) pen.lineTo(x, y);
      else pen.moveTo(x, y);
      isDown = Number.isFinite(y);
    }
    pen.stroke();
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} radius
   * @param {string | Rgb} colour
   * @param {string} rim
   */
  dot(x, y, radius, colour, rim = "paper") {
    const { pen } = this;
    Object.assign(pen, { fillStyle: css(colour), strokeStyle: css(rim), lineWidth: 1.2 });
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  /**
   * A grid of coloured cells.
   * @param {number[]} box Its left, top, width and height.
   * @param {number} rows
   * @param {number} columns
   * @param {(row: number, column: number) => Rgb} colourAt
   * @param {boolean} isSmooth
   */
  cells([x, y, width, height], rows, columns, colourAt, isSmooth = false) {
    const image = new ImageData(columns, rows);
    const { data } = image;
    for (let i = 0; i < rows * columns; i++) {
      const colour = colourAt(Math.floor(i / columns), i % columns);
      for (let k = 0; k < 3; k++) data[4 * i + k] = colour[k];
      data[4 * i + 3] = 255;
    }
    Object.assign(scratch, { width: columns, height: rows });
    scratch.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = isSmooth;
    this.pen.drawImage(scratch, x, y, width, height);
  }

  /**
   * Where a pointer is, from 0 to 1 across and down.
   * @param {MouseEvent} event
   */
  placeOf({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }
}

/** Tell the page that something it shows has changed. */
export function askToDraw() {
  dispatchEvent(new Event("redraw"));
}
