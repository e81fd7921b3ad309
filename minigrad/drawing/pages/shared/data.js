// Reads what page.py wrote into the page.

import { byId } from "./dom.js";

/**
 * Plain JSON, which can be used at once.
 * @param {string} id
 */
export function read(id) {
  return JSON.parse(byId(id).textContent);
}

/**
 * Compressed JSON.
 * @param {string} id
 */
export function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/**
 * A figure that `Pool` in page.py took apart.
 * @param {string[]} pool Each different piece of text, once.
 * @param {[number, number][]} runs Where each run of the figure's pieces starts and stops.
 */
export function figureFrom(pool, runs) {
  const template = document.createElement("template");
  template.innerHTML = runs.flatMap(([start, stop]) => pool.slice(start, stop)).join("");
  return /** @type {SVGSVGElement} */ (document.adoptNode(template.content.children[0]));
}
