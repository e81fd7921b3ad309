// Plays the frames that recorder.py wrote down.

import { makeRoom, say } from "../shared/caption.js";
import { startControls } from "../shared/controls.js";
import { figureFrom, read } from "../shared/data.js";
import { clamp } from "../shared/dom.js";
import { followPlace, keepPlace } from "../shared/place.js";

/** @type {{frames: {line: string, figure: [number, number][]}[], pool: string[], fps: number}} */
const { frames, pool, fps } = read("data");
const captions = frames.map(({ line }) => ({ phase: "", line, remark: "" }));
const { player, viewport } = startControls((at) => {
  draw(at);
  keepPlace({ at });
}, fps);

/** @param {number} at */
function draw(at) {
  viewport.show(figureFrom(pool, frames[at].figure));
  say(captions[at]);
  player.set(at, frames.length - 1);
  viewport.settle();
}

makeRoom(captions);
followPlace(({ at = 0 }) => draw(clamp(at, 0, frames.length - 1)));
addEventListener("resize", () => {
  makeRoom(captions);
  draw(player.now);
});
