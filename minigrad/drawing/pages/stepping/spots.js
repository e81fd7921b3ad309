// Which spot of a figure each mark belongs to.

/** @import { Spot } from "./show.js" */

import { boxOf } from "../shared/boxes.js";
import { clamp } from "../shared/dom.js";

export class Spots {
  /** @type {Map<Element, Spot[]>} In a long sequence, one mark stands for several steps. */
  #spots = new Map();
  /** @type {Map<Spot, Element[]>} */
  marks = new Map();

  /**
   * @param {Spot} spot
   * @param {Element[]} marks
   */
  add(spot, marks) {
    this.marks.set(spot, marks);
    for (const mark of marks) {
      this.#spots.set(mark, [...this.of(mark), spot]);
      if (spot.opens !== undefined) mark.classList.add("opens");
    }
  }

  /** @param {Element} mark */
  of(mark) {
    return this.#spots.get(mark) ?? [];
  }

  /**
   * The spot under a pointer. Of those that share a mark, it is the current one if that is among
   * them, and otherwise they divide the mark from left to right.
   * @param {MouseEvent} event
   * @param {Spot} [current]
   */
  under(event, current) {
    const mark = event.target instanceof Element && event.target.closest("g");
    let spots = mark ? this.of(mark) : [];
    if (!mark || !spots.length) return undefined;
    if (current && spots.includes(current)) return current;
    if (spots.some(opens)) spots = spots.filter(opens);
    const { left, width } = boxOf(mark);
    const share = Math.floor((spots.length * (event.clientX - left)) / (width || 1));
    return spots[clamp(share, 0, spots.length - 1)];
  }
}

/** @param {Spot} spot */
export function opens(spot) {
  return spot.opens !== undefined;
}
