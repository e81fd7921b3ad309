// The buttons and the slider that go through a row of moments, and play them.

import { command } from "./commands.js";
import { byId, clamp } from "./dom.js";

const slider = /** @type {HTMLInputElement} */ (byId("slider"));
const speed = /** @type {HTMLSelectElement} */ (byId("speed"));
const QUICKEST = 50; // milliseconds between two drawings; beyond that, playing skips moments

export class Player {
  now = 0;
  last = 0;
  #timer = 0;
  #go;
  #rate;

  /**
   * @param {(moment: number) => void} go Shows a moment, and then calls `set`.
   * @param {number} rate The moments in a second, at normal speed.
   */
  constructor(go, rate) {
    this.#go = go;
    this.#rate = rate;
    command("Next", () => this.jump(this.now + 1), ["ArrowRight", "PageDown"], "next");
    command("Previous", () => this.jump(this.now - 1), ["ArrowLeft", "PageUp"], "previous");
    command("To the start", () => this.jump(0), ["Home"], "first");
    command("To the end", () => this.jump(this.last), ["End"], "last");
    command("Play or pause", () => (this.#timer ? this.pause() : this.play()), [" "], "play");
    command("Play more slowly", () => this.#changeSpeed(-1), ["<"]);
    command("Play faster", () => this.#changeSpeed(1), [">"]);
    slider.oninput = () => this.jump(Number(slider.value));
    speed.onchange = () => this.#changeSpeed(0);
  }

  /**
   * Show where we are.
   * @param {number} now
   * @param {number} last
   */
  set(now, last) {
    [this.now, this.last] = [now, last];
    Object.assign(slider, { max: last, value: now });
    byId("count").textContent = `${now} / ${last}`;
    for (const id of ["first", "previous"]) byId(id).classList.toggle("idle", now === 0);
    for (const id of ["next", "last"]) byId(id).classList.toggle("idle", now === last);
    if (now === last) this.pause();
  }

  /** @param {number} moment */
  jump(moment) {
    this.pause();
    this.#go(clamp(moment, 0, this.last));
  }

  play() {
    this.jump(this.now === this.last ? 0 : this.now);
    const delay = 1000 / (this.#rate * Number(speed.value));
    const stride = Math.ceil(QUICKEST / delay);
    const advance = () => this.#go(Math.min(this.now + stride, this.last));
    this.#timer = setInterval(advance, stride * delay);
    byId("play").textContent = "Pause";
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = 0;
    byId("play").textContent = "Play";
  }

  /** @param {number} notches */
  #changeSpeed(notches) {
    speed.selectedIndex = clamp(speed.selectedIndex + notches, 0, speed.length - 1);
    if (this.#timer) this.play();
  }
}
