// A show with a slide for each moment.

/** @import { Viewport } from "../shared/viewport.js" */
/** @import { Runs, Sight, SlideShow } from "./show.js" */

import { figureFrom } from "../shared/data.js";
import { quoted, rings } from "./labels.js";
import { Spots } from "./spots.js";

const HEADROOM = 10; // pixels that are kept above the top of a slide's marks

export class Slides {
  spots = new Spots();
  #pool;
  #top;
  #viewport;

  /**
   * @param {SlideShow} show
   * @param {string[]} pool
   * @param {Viewport} viewport
   */
  constructor(show, pool, viewport) {
    this.moments = show.moments;
    this.#pool = pool;
    this.#top = show.top - HEADROOM;
    this.#viewport = viewport;
  }

  /**
   * @param {number} now
   * @returns {Sight}
   */
  go(now) {
    const { heading, line, figure } = this.moments[now];
    const svg = figureFrom(this.#pool, figure);
    const { width, height } = svg.viewBox.baseVal;
    svg.setAttribute("viewBox", `0 ${this.#top} ${width} ${height - this.#top}`);
    this.#viewport.show(svg);
    this.spots = spotsOf(svg);

    // What is happening is whatever the slide before did not have.
    const before = new Set(piecesOf(this.moments[Math.max(now - 1, 0)].figure));
    const pieces = piecesOf(figure).slice(1); // the first is the <svg> tag
    const fresh = [...svg.children].filter((_, i) => !before.has(pieces[i]));
    const written = fresh.filter((mark) => mark.textContent);
    const lit = [...new Set([...written, ...fresh])];
    const named = [...rings(fresh), ...quoted(svg, line, lit[0])];
    const spots = [...fresh, ...named.flat()].flatMap((mark) => this.spots.of(mark));
    return { heading, lit, named, spots: [...new Set(spots)] };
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
