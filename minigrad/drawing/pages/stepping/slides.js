// A show with a slide for each moment.

/** @import { Viewport } from "../shared/viewport.js" */
/** @import { Runs, Sight, SlideShow, Spot } from "./show.js" */

import { figureFrom } from "../shared/data.js";
import { quoted, rings } from "./labels.js";
import { Spots } from "./spots.js";

const HEADROOM = 10; // pixels that are kept above the top of a slide's marks

export class Slides {
  spots = new Spots();
  #given;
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
    this.#given = show.spots;
    this.#pool = pool;
    this.#top = show.top - HEADROOM;
    this.#viewport = viewport;
  }

  /**
   * @param {number} now
   * @returns {Sight}
   */
  go(now) {
    const { heading, line, figure, about: selector } = this.moments[now];
    const svg = figureFrom(this.#pool, figure);
    const { width, height } = svg.viewBox.baseVal;
    svg.setAttribute("viewBox", `0 ${this.#top} ${width} ${height - this.#top}`);
    this.#viewport.show(svg);
    this.spots = spotsOf(svg, this.#given);

    // What is happening is whatever the slide before did not have.
    const before = new Set(piecesOf(this.moments[Math.max(now - 1, 0)].figure));
    const pieces = piecesOf(figure).slice(1); // the first is the <svg> tag
    const fresh = [...svg.children].filter((_, i) => !before.has(pieces[i]));
    const written = fresh.filter((mark) => mark.textContent);
    const lit = [...new Set([...written, ...fresh])];
    const named = [...rings(fresh), ...quoted(svg, line, lit[0])];
    const spots = [...fresh, ...named.flat()].flatMap((mark) => this.spots.of(mark));
    const about = this.#given.find((spot) => spot.selector === selector);
    return { heading, lit, named, spots: about ? [about] : [...new Set(spots)], about };
  }
}

/** @param {Runs} runs */
function piecesOf(runs) {
  return runs.flatMap(([start, stop]) => Array.from({ length: stop - start }, (_, i) => start + i));
}

/**
 * The `given` spots that are on this slide. Failing those, marks with one hover text make one.
 * @param {SVGSVGElement} svg
 * @param {Spot[]} given
 */
function spotsOf(svg, given) {
  /** @type {Map<string, Element[]>} */
  const groups = new Map();
  for (const title of svg.querySelectorAll("title")) {
    const mark = /** @type {Element} */ (title.parentElement);
    groups.set(title.textContent, [...(groups.get(title.textContent) ?? []), mark]);
    title.remove();
  }
  const spots = new Spots();
  const targets = new Map(
    [...svg.querySelectorAll(".target")].map((x) => [`.${[...x.classList].slice(1).join(".")}`, x]),
  );
  for (const spot of given) {
    const target = targets.get(spot.selector);
    if (target) spots.add(spot, [target]);
  }
  for (const [text, marks] of targets.size ? [] : groups)
    spots.add({ selector: "", text, tables: [], label: "" }, marks);
  return spots;
}
