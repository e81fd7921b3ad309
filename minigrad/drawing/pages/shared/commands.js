// A command is a button and its keys. The page's help lists them all.

import { byId, make } from "./dom.js";

/** @type {Map<string, () => void>} */
const actions = new Map();
/** @type {Record<string, string>} */
const SIGNS = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const help = /** @type {HTMLDialogElement} */ (byId("help"));

/**
 * @param {string} meaning For the help and the button's tooltip.
 * @param {() => void} action
 * @param {string[]} keys As `KeyboardEvent.key` spells them, or such as "Shift+ArrowLeft".
 * @param {string} [id] Its button, if it has one.
 */
export function command(meaning, action, keys, id) {
  for (const key of keys) actions.set(key, action);
  const names = keys.map((key) => key.replace(/Arrow\w+| /, (name) => SIGNS[name]));
  const row = make("tr");
  row.append(make("td", meaning), make("td", names.join("  ")));
  byId("keys").append(row);
  if (!id) return;
  const button = byId(id);
  button.title = `${meaning} (${names[0]})`;
  if (button.textContent.length === 1) button.setAttribute("aria-label", meaning);
  button.onclick = (event) => {
    if (event.detail) button.blur(); // after a click with the mouse, Space still means play
    action();
  };
}

/**
 * Whether the element that has the focus uses this key itself.
 * @param {KeyboardEvent} event
 */
function isTaken({ target, key }) {
  if (!(target instanceof Element)) return false;
  if (target.matches("button")) return key === " " || key === "Enter";
  if (target.matches("select")) return [" ", "Enter", "ArrowUp", "ArrowDown"].includes(key);
  return target.matches(".scrolls") && key.startsWith("Arrow");
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || help.open || isTaken(event)) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = (event.shiftKey && actions.get(`Shift+${key}`)) || actions.get(key);
  if (!action) return;
  event.preventDefault();
  action();
});

export function showHelp() {
  help.showModal();
}

help.onclick = () => help.close();
