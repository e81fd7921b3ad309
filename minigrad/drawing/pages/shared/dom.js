// Finding and making elements. Users' text is only ever set as text, never as HTML.

const SVG = "http://www.w3.org/2000/svg";

// A run of letters that are read from right to left, with the spaces and accents between them.
const LETTER =
  "[\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc\\u{10800}-\\u{10fff}\\u{1e800}-\\u{1efff}]";
const RIGHT_TO_LEFT = new RegExp(`(${LETTER}(?:[ _\\u200c\\u200d]*${LETTER}|\\p{M})*)`, "u");

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no element #${id}.`);
  return element;
}

/**
 * Write text into an HTML or SVG element. A name in Arabic or Hebrew is set apart, because it would
 * otherwise turn round the signs and numbers beside it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  const parts = text.split(RIGHT_TO_LEFT).map((part, i) => {
    if (i % 2 === 0) return part;
    const name = element instanceof SVGElement ? makeSvg("tspan") : document.createElement("span");
    name.classList.add("right-to-left");
    name.textContent = part;
    return name;
  });
  element.replaceChildren(...parts);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} text
 */
export function make(tag, text = "") {
  const element = document.createElement(tag);
  setText(element, text);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 */
export function makeSvg(tag) {
  return document.createElementNS(SVG, tag);
}

/**
 * @param {number} x
 * @param {number} low
 * @param {number} high
 */
export function clamp(x, low, high) {
  return Math.max(Math.min(x, high), low);
}
