// The words under the figure. They are never cut off, and keep one height so that it stays still.

import { byId, setText } from "./dom.js";

/** @typedef {{phase: string, line: string, remark: string}} Caption */

const caption = byId("caption");
const MEASURED = 8; // the longest captions, among which the tallest is looked for

/** @param {Caption} words */
export function say({ phase, line, remark }) {
  setText(byId("phase"), phase);
  setText(byId("line"), line);
  setText(byId("remark"), remark);
  document.body.dataset.phase = phase;
}

/**
 * Make room for the tallest of these captions. Call `say` afterwards.
 * @param {Caption[]} captions
 */
export function makeRoom(captions) {
  /** @param {Caption} words */
  const length = (words) => 2 * words.line.length + words.remark.length;
  const longest = [...captions].sort((a, b) => length(b) - length(a)).slice(0, MEASURED);
  caption.style.setProperty("--tallest", "0px");
  const heights = longest.map((words) => {
    say(words);
    return caption.offsetHeight;
  });
  caption.style.setProperty("--tallest", `${Math.max(...heights)}px`);
}
