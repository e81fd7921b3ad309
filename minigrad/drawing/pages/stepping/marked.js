// A show with one figure, whose marks light up in turn and whose numbers change.

/** @import { Viewport } from "../shared/viewport.js" */
/** @import { MarkedShow, Sight } from "./show.js" */

import { around, boxOf, grown, inFigure } from "../shared/boxes.js";
import { makeSvg, setText } from "../shared/dom.js";
import { Spots } from "./spots.js";

export class Marked {
  spots = new Spots();
  /** @type {Map<Element, number>} The moment at which a pass first reaches each mark. */
  #reached = new Map();
  /** @type {Map<Element, number>} The moment at which the backward pass first does. */
  #returned = new Map();
  /** @type {Map<SVGTextElement, {moment: number, text: string}[]>} How each line changes. */
  #changes = new Map();
  #frame = makeSvg("rect");
  #show;
  #svg;
  #viewport;

  /**
   * @param {MarkedShow} show
   * @param {SVGSVGElement} svg
   * @param {Viewport} viewport
   */
  constructor(show, svg, viewport) {
    this.#show = show;
    this.#svg = svg;
    this.#viewport = viewport;
    this.moments = show.moments;
    viewport.show(svg); // marks can be measured only on the stage
    for (const label of this.#find(".arrow.node")) this.#bridge(label);
    for (const spot of show.spots) this.spots.add(spot, this.#find(spot.selector));
    show.moments.forEach(({ phase, marks, texts }, moment) => {
      for (const mark of marks.flatMap((selector) => this.#find(selector))) {
        if (!this.#reached.has(mark)) this.#reached.set(mark, moment);
        if (phase === "backward" && !this.#returned.has(mark)) this.#returned.set(mark, moment);
      }
      for (const [selector, i, text] of texts) this.#noteChange(selector, i, moment, text);
    });
  }

  /**
   * @param {number} now
   * @returns {Sight}
   */
  go(now) {
    if (!this.#svg.isConnected) this.#viewport.show(this.#svg);
    const cue = this.moments[now];
    const lit = new Set(now ? cue.marks.flatMap((selector) => this.#find(selector)) : []);
    for (const [mark, first] of this.#reached) {
      mark.classList.toggle("pending", now < first);
      mark.classList.toggle("waiting", now < (this.#returned.get(mark) ?? 0));
      mark.classList.toggle("lit", lit.has(mark));
    }
    for (const [line, changes] of this.#changes) {
      const { moment, text } = changes.findLast((change) => change.moment <= now) ?? changes[0];
      rewrite(line, text);
      line.classList.toggle("changed", now > 0 && moment === now);
    }
    this.#drawFrame(cue.framed ? [...lit] : []);
    const about = cue.spot === null ? undefined : this.#show.spots[cue.spot];
    const named = this.#show.spots.filter((spot) => cue.named.includes(spot.selector));
    return {
      heading: this.#show.heading,
      // An arrow may be longer than the screen, so its number comes before it.
      lit: [...lit].sort((a, b) => Number(a.matches(".edge")) - Number(b.matches(".edge"))),
      named: cue.named.map((selector) => this.#find(selector)).filter((marks) => marks.length),
      spots: about ? [...new Set([about, ...named])] : [],
      about,
    };
  }

  /** @param {Element[]} marks */
  #drawFrame(marks) {
    this.#frame.remove();
    if (!marks.length) return;
    const place = inFigure(grown(around(marks.map(boxOf)), 4), this.#svg);
    for (const [name, value] of Object.entries(place)) this.#frame.setAttribute(name, `${value}`);
    this.#frame.classList.add("cursor");
    this.#svg.append(this.#frame);
  }

  /** @param {string} selector */
  #find(selector) {
    return [...this.#svg.querySelectorAll(selector)];
  }

  /**
   * @param {string} selector
   * @param {number} i Which line of those marks.
   * @param {number} moment
   * @param {string | null} text Null for the text that the picture has.
   */
  #noteChange(selector, i, moment, text) {
    const line = this.#find(selector).flatMap((mark) => [...mark.querySelectorAll("text")])[i];
    if (!line) return;
    const changes = this.#changes.get(line) ?? [{ moment: -1, text: line.textContent }];
    changes.push({ moment, text: text ?? line.textContent });
    this.#changes.set(line, changes);
  }

  /**
   * An arrow has a gap for its gradient's number. This closes it until the number is shown.
   * @param {Element} label
   */
  #bridge(label) {
    const halves = this.#find(`.edge.${label.classList[1]} > path`);
    const [before, after] = /** @type {SVGPathElement[]} */ (halves);
    const from = before.getPointAtLength(before.getTotalLength());
    const to = after.getPointAtLength(0);
    const path = /** @type {Element} */ (before.cloneNode());
    path.setAttribute("d", `M${from.x},${from.y} ${to.x},${to.y}`);
    path.classList.add("bridge");
    label.append(path);
  }
}

/**
 * Change a line, and keep it centred whatever its new length.
 * @param {SVGTextElement} line
 * @param {string} text
 */
function rewrite(line, text) {
  if (line.textContent === text) return;
  if (line.getAttribute("text-anchor") !== "middle") {
    const { x, width } = line.getBBox();
    line.setAttribute("x", `${x + width / 2}`);
    line.setAttribute("text-anchor", "middle");
  }
  setText(line, text);
}
