// The numbers of a spot, in a tooltip or in the panel beside the figure.

/** @import { Spot } from "./show.js" */

import { byId, clamp, make } from "../shared/dom.js";

const [panel, tip, button] = ["values", "tip", "inspect"].map(byId);
const TIP_CELLS = { rows: 8, columns: 8 }; // larger arrays are left to the panel

/**
 * An array, from the text that `_table` in show.py wrote.
 * @param {string} name
 * @param {string} text
 * @param {boolean} isTip
 */
function tableOf(name, text, isTip) {
  const [about, ...lines] = text.split("\n");
  const rows = lines.map((line) => line.split(" "));
  const heading = make("h3", `${name} ${about}`);
  const isLarge = rows.length > TIP_CELLS.rows || rows[0]?.length > TIP_CELLS.columns;
  if (!rows.length || (isTip && isLarge)) return [heading];
  const table = make("table");
  for (const cells of rows) table.insertRow().append(...cells.map((cell) => make("td", cell)));
  const holder = make("div");
  holder.className = "scrolls";
  holder.append(table);
  return [heading, holder];
}

/**
 * @param {Spot} spot
 * @param {string[]} pool
 * @param {boolean} isTip
 */
function describe(spot, pool, isTip) {
  const section = make("section");
  const tables = spot.tables.flatMap(([name, i]) => tableOf(name, pool[i], isTip));
  section.append(make("p", spot.text), ...tables);
  return section;
}

export function valuesAreOpen() {
  return !panel.hidden;
}

/** @param {boolean} open */
export function openValues(open) {
  panel.hidden = !open;
  button.setAttribute("aria-pressed", `${open}`);
}

/**
 * @param {Spot[]} spots
 * @param {string[]} pool
 */
export function showValues(spots, pool) {
  const sections = spots.map((spot) => describe(spot, pool, false));
  const hint = make("p", "Step on, or choose a part of the picture, to see its numbers here.");
  panel.replaceChildren(...(spots.length ? sections : [hint]));
}

/**
 * @param {Spot} spot
 * @param {string[]} pool
 * @param {MouseEvent} pointer
 */
export function showTip(spot, pool, { clientX, clientY }) {
  tip.replaceChildren(describe(spot, pool, true));
  tip.hidden = false;
  // Where there is no room for all the arrays, their headings remain.
  if (tip.offsetHeight > innerHeight)
    for (const table of tip.querySelectorAll("div")) table.remove();
  tip.style.left = `${clamp(clientX + 14, 0, innerWidth - tip.offsetWidth)}px`;
  tip.style.top = `${clamp(clientY + 18, 0, innerHeight - tip.offsetHeight)}px`;
}

export function hideTip() {
  tip.hidden = true;
}
