// Finds the parts of a slide that its moment is about, so that a small screen can show them.

import { around, boxOf, contains, grown, overlap } from "../shared/boxes.js";

const BETWEEN_WORDS = /[\s=(),.:;²ᵀ‖\u200e]+/;
const DERIVATIVE = /∂\w*\/∂/g; // to speak of ∂L/∂h is also to speak of h
const STEP = /[₀-₉]+|⟨\d+⟩/g; // a gate's label may leave out the number of its step
const LARGEST_FRAME = 16; // a shape is a label's own frame if it has at most this times its area
const MOST_RINGS = 4; // more new outlines than these are a new picture, and point at nothing

/**
 * Those of a slide's new marks that ring something, as a convolution's window does.
 * @param {Element[]} fresh
 */
export function rings(fresh) {
  const found = fresh.filter((mark) => {
    const path = mark.querySelector("path") ?? mark;
    if (!(path instanceof SVGPathElement) || path.getAttribute("fill") !== "none") return false;
    const [start, end] = [0, path.getTotalLength()].map((at) => path.getPointAtLength(at));
    return Math.hypot(start.x - end.x, start.y - end.y) < 1;
  });
  return found.length <= MOST_RINGS ? found.map((mark) => [mark]) : [];
}

/** @param {string} text */
function spaced(text) {
  return ` ${text.split(BETWEEN_WORDS).join(" ").trim()} `;
}

/**
 * The labels that a caption quotes word for word, each with the marks that belong to it.
 * @param {SVGSVGElement} svg
 * @param {string} caption
 * @param {Element | undefined} near Of labels that say the same, the one nearest to this is meant.
 */
export function quoted(svg, caption, near) {
  const plain = caption.replace(DERIVATIVE, "");
  const said = [caption, plain, plain.replace(STEP, "")].map(spaced).join("");
  const texts = [...svg.querySelectorAll("text")];
  const here = boxOf(near ?? svg);
  /** @param {Element} text */
  const distance = (text) => Math.hypot(boxOf(text).x - here.x, boxOf(text).y - here.y);
  /** @type {Map<string, Element>} */
  const labels = new Map();
  for (const text of texts) {
    const name = spaced(text.firstChild?.textContent?.split(" =")[0] ?? "");
    if (!/\p{L}/u.test(name) || !said.includes(name)) continue;
    const other = labels.get(name);
    if (!other || distance(text) < distance(other)) labels.set(name, text);
  }
  const shapes = [...svg.querySelectorAll('path:not([fill="none"])')];
  return [...labels.values()].map((label) => withCompany(label, shapes, texts));
}

/**
 * A label with the frame around it or, if it has none, with the number that stands next to it.
 * @param {Element} label
 * @param {Element[]} shapes
 * @param {Element[]} texts
 */
function withCompany(label, shapes, texts) {
  const box = boxOf(label);
  const frame = shapes.findLast((shape) => {
    const outer = boxOf(shape);
    const isSnug = outer.width * outer.height <= LARGEST_FRAME * box.width * box.height;
    return isSnug && contains(grown(outer, 1), box);
  });
  if (frame) return [label, frame];
  const reach = grown(box, box.height / 2);
  const close = texts.filter((text) => overlap(reach, boxOf(text)));
  return around(close.map(boxOf)).width < innerWidth / 2 ? [label, ...close] : [label];
}
