// A show with a slide for each moment.

/** @import { Viewport } from "../shared/viewport.js" */
/** @import { Runs, Sight, SlideShow } from "./show.js" */

import { boxOf, contains } from "../shared/boxes.js";
import { figureFrom } from "../shared/data.js";
import { Spots } from "./spots.js";

const HEADROOM = 10; // pixels that are kept above the top of a slide's marks
const LARGEST_FRAME = 12; // a shape is a label's own frame if it has at most this times its area

export class Slides {
  spots = new Spots();
  #pool;
  #viewport;

  /**
   * @param {SlideShow} show
   * @param {string[]} pool
   * @param {Viewport} viewport
   */
  constructor(show, pool, viewport) {
    this.moments = show.moments;
    this.#pool = pool;
    this.#viewport = viewport;
  }

  /**
   * @param {number} now
   * @returns {Sight}
   */
  go(now) {
    const { heading, line, figure, top } = this.moments[now];
    const svg = figureFrom(this.#pool, figure);
    const { width, height } = svg.viewBox.baseVal;
    svg.setAttribute("viewBox", `0 ${top - HEADROOM} ${width} ${height - top + HEADROOM}`);
    this.#viewport.show(svg);
    this.spots = spotsOf(svg);

    // What is happening is whatever the slide before did not have.
    const before = new Set(piecesOf(this.moments[Math.max(now - 1, 0)].figure));
    const pieces = piecesOf(figure).slice(1); // the first is the <svg> tag
    const fresh = [...svg.children].filter((_, i) => !before.has(pieces[i]));
    const written = fresh.filter((mark) => mark.textContent);
    const named = quoted(svg, line);
    const spots = [...fresh, ...named.flat()].flatMap((mark) => this.spots.of(mark));
    return {
      heading,
      lit: [...new Set([...written, ...fresh])],
      named,
      spots: [...new Set(spots)],
    };
  }
}

/** @param {Runs} runs */
function piecesOf(runs) {
  return runs.flatMap(([start, stop]) => Array.from({ length: stop - start }, (_, i) => start + i));
}

/**
 * Marks that have the same hover text make one spot.
 * @param {SVGSVGElement} svg
 */
function spotsOf(svg) {
  /** @type {Map<string, Element[]>} */
  const groups = new Map();
  for (const title of svg.querySelectorAll("title")) {
    const mark = /** @type {Element} */ (title.parentElement);
    groups.set(title.textContent, [...(groups.get(title.textContent) ?? []), mark]);
    title.remove();
  }
  const spots = new Spots();
  for (const [text, marks] of groups)
    spots.add({ selector: "", text, tables: [], label: "" }, marks);
  return spots;
}

/**
 * The labels that a caption quotes word for word, each with the frame that is drawn around it.
 * @param {SVGSVGElement} svg
 * @param {string} caption
 */
function quoted(svg, caption) {
  /** @param {string} text */
  const spaced = (text) =>
    ` ${text
      .split(/[\s=(),.:;²\u200e]+/)
      .join(" ")
      .trim()} `;
  const said = spaced(caption);
  const labels = [...svg.children].filter((mark) => {
    const name = mark.querySelector("text > tspan")?.textContent ?? "";
    return /\p{L}/u.test(name) && said.includes(spaced(name));
  });
  const shapes = labels.length ? [...svg.querySelectorAll("path")] : [];
  return labels.map((label) => {
    const box = boxOf(label);
    const frame = shapes.findLast((shape) => {
      const outer = boxOf(shape);
      const snug = outer.width * outer.height <= LARGEST_FRAME * box.width * box.height;
      return snug && shape.getAttribute("fill") !== "none" && contains(outer, box);
    });
    return frame ? [label, frame] : [label];
  });
}
