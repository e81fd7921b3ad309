// Keeps all that a caption speaks of in sight. What does not fit on the stage is pinned under it.

/** @import { Viewport } from "../shared/viewport.js" */
/** @import { Sight } from "./show.js" */

import { around, boxOf, contains, grown, inFigure, overlap } from "../shared/boxes.js";
import { byId, makeSvg } from "../shared/dom.js";
import { stage } from "../shared/viewport.js";

const pins = byId("pins");
const BORDER = 4; // pixels of the figure around a pinned part
const MOST = 8;

/**
 * @param {Viewport} viewport
 * @param {Sight} sight
 */
export function bringIntoSight(viewport, { lit, named }) {
  pins.replaceChildren();
  pins.hidden = true;
  const wanted = [...lit.slice(0, 1), ...named.flat(), ...lit];
  let waiting = withoutRepeats(named);
  // Pins take room from the stage, which may push something else out of it.
  while (true) {
    viewport.reveal(wanted);
    const frame = grown(boxOf(stage), 1);
    const outside = waiting.filter((marks) => !contains(frame, around(marks.map(boxOf))));
    const narrow = outside.filter((marks) => around(marks.map(boxOf)).width < 0.95 * frame.width);
    const added = narrow.slice(0, MOST - pins.children.length);
    if (!added.length || viewport.chosen) return;
    pins.append(...added.map(cutOut));
    pins.hidden = false;
    waiting = waiting.filter((marks) => !added.includes(marks));
  }
}

/**
 * Leave out each part that lies inside another.
 * @param {Element[][]} parts
 */
function withoutRepeats(parts) {
  const boxes = parts.map((marks) => around(marks.map(boxOf)));
  /** @type {(i: number, j: number) => boolean} Of two in the same place, the first stays. */
  const hides = (i, j) => contains(boxes[i], boxes[j]) && (i < j || !contains(boxes[j], boxes[i]));
  return parts.filter((_, j) => !parts.some((_, i) => hides(i, j)));
}

/**
 * A copy of the part of the figure where these marks are, at the same size.
 * @param {Element[]} marks
 */
function cutOut(marks) {
  const svg = /** @type {SVGSVGElement} */ (marks[0].closest("svg"));
  const layer = /** @type {SVGGraphicsElement} */ (svg.querySelector(".graph") ?? svg);
  const box = grown(around(marks.map(boxOf)), BORDER);
  const { x, y, width, height } = inFigure(box, layer);
  const copy = makeSvg("svg");
  copy.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  Object.assign(copy.style, { width: `${box.width}px`, height: `${box.height}px` });
  for (const mark of layer.children) {
    // A neighbour's text would be cut in two, so it is left out.
    const isThere = mark.textContent.trim() ? contains : overlap;
    if (isThere(box, boxOf(mark))) copy.append(mark.cloneNode(true));
  }
  return copy;
}
