// The pieces that views are built from.

import { command } from "../shared/commands.js";
import { make, setText } from "../shared/dom.js";
import { askToDraw } from "./chart.js";

/**
 * @typedef {import("./learner.js").Learner} Learner
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} draw
 * @property {Learner} [learner] Whose programs it runs. They then hold the moment that is shown.
 * @property {number} [rest] The least milliseconds between two drawings, while training.
 */

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function part(tag, className, ...children) {
  const element = make(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @type {WeakMap<Element, string>} */
const written = new WeakMap();

/**
 * Set an element's text, unless it has that text already.
 * @param {Element} element
 * @param {string} text
 */
export function write(element, text) {
  if (written.get(element) !== text) setText(element, text);
  written.set(element, text);
}

/**
 * A model's name, in its colour.
 * @param {Learner} learner
 */
export function nameOf({ name, colour }) {
  const heading = make("h2", name);
  heading.style.color = `var(--${colour})`;
  return heading;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function button(label, action) {
  const element = make("button", label);
  element.onclick = () => {
    action();
    askToDraw();
  };
  return element;
}

/**
 * @param {string} meaning
 * @param {string[]} options
 * @param {number} chosen
 */
export function menu(meaning, options, chosen) {
  const element = make("select");
  element.append(...options.map((option) => make("option", option)));
  element.selectedIndex = chosen;
  element.setAttribute("aria-label", meaning);
  element.onchange = askToDraw;
  return element;
}

/** The buttons that choose an example. */
export class Picker {
  row = 0;
  #label = part("span", "note");

  /**
   * @param {number} rows
   * @param {() => void} changed
   */
  constructor(rows, changed = () => {}) {
    this.rows = rows;
    this.changed = changed;
    const [back, on] = [-1, 1].map((way) => {
      const meaning = way < 0 ? "Previous example" : "Next example";
      const move = () => this.choose(this.row + way);
      command(meaning, move, [way < 0 ? "[" : "]"]);
      const element = button(way < 0 ? "‹" : "›", move);
      element.setAttribute("aria-label", meaning);
      return element;
    });
    this.element = part("div", "picker", back, this.#label, on);
    write(this.#label, "no. 1");
  }

  /** @param {number} row */
  choose(row) {
    this.row = (row + this.rows) % this.rows;
    write(this.#label, `no. ${this.row + 1}`);
    this.changed();
    askToDraw();
  }
}
