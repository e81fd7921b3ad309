// The buttons and sliders of a run, and the drawing of the moment that they choose.

import { command, showHelp } from "../shared/commands.js";
import { byId, make } from "../shared/dom.js";
import { switchTheme } from "../shared/theme.js";
import { Curves } from "./curves.js";
import { Driver, Pace } from "./driver.js";
import { short, whole } from "./numbers.js";
import { write } from "./parts.js";

const SPEEDS = [3, 10, 30, 100, 300, 1000, Infinity];
const NOTCHES = 10; // of the learning rate's slider, for each factor of ten

const slider = /** @type {HTMLInputElement} */ (byId("slider"));
const rate = /** @type {HTMLInputElement} */ (byId("rate"));
const speed = /** @type {HTMLSelectElement} */ (byId("speed"));

export class Controls {
  /** @type {import("./run.js").Mark | undefined} The earlier moment that is shown, if one is. */
  #earlier;
  #measuring = new Pace(250);
  #isTouched = false; // by the reader, since the last drawing
  /** @type {Set<Element>} */
  #visible = new Set();

  /**
   * @param {import("./run.js").Run} run
   * @param {import("./parts.js").View[]} views
   * @param {number} firstSpeed
   */
  constructor(run, views, firstSpeed) {
    this.run = run;
    this.curves = new Curves(run);
    this.views = views.map((view) => ({ ...view, pace: new Pace(view.rest) }));
    this.driver = new Driver(
      () => run.step(),
      () => this.draw(),
    );
    command(
      "Play or pause",
      () => (this.driver.isPlaying ? this.pause() : this.play()),
      [" "],
      "play",
    );
    command("Train on one batch", () => this.step(), ["s"], "once");
    command("Start again", () => this.reset(), ["r"], "reset");
    command("Show the latest step", () => this.#goTo(Infinity), ["l"], "latest");
    command("Light or dark", switchTheme, ["d"], "theme");
    command("List the keys", showHelp, ["?"], "explain");
    slider.oninput = () => this.#goTo(Number(slider.value));
    rate.oninput = () => this.#tune();
    this.#tune();
    this.#offerSpeeds(firstSpeed);

    const touch = () => {
      this.#isTouched = true;
      this.driver.redraw();
    };
    addEventListener("redraw", touch);
    new MutationObserver(touch).observe(document.documentElement, { attributes: true }); // the theme
    const watcher = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries)
        this.#visible[isIntersecting ? "add" : "delete"](target);
    });
    for (const { element } of views) watcher.observe(element);
  }

  play() {
    this.#earlier = undefined;
    this.driver.play();
    this.#label();
  }

  pause() {
    this.driver.pause();
    this.#label();
  }

  step() {
    this.#earlier = undefined;
    this.run.step();
    this.pause();
  }

  reset() {
    if (this.run.learners.some(({ fault }) => fault) && Number(rate.value) > 0) {
      rate.value = "0"; // or it would only diverge again
      this.#tune();
    }
    this.#earlier = undefined;
    this.run.reset();
    this.pause();
  }

  /** @param {number} step */
  #goTo(step) {
    const { marks, every, steps } = this.run;
    this.#earlier = step < steps ? marks[Math.round(step / every)] : undefined;
    if (step < Infinity) this.pause();
    else this.driver.redraw();
  }

  #tune() {
    const factor = Number((10 ** (Number(rate.value) / NOTCHES)).toPrecision(2));
    for (const learner of this.run.learners) learner.tune(factor);
    const rates = new Set(this.run.learners.flatMap(({ rates }) => rates.map(([x]) => short(x))));
    // A race is fair only if the slider moves every model's rate.
    rate.disabled = this.run.learners.some(({ rates }) => !rates.length);
    const words = rate.disabled
      ? "set in Python"
      : rates.size > 1
        ? `× ${short(factor)}`
        : [...rates][0];
    write(byId("rate-value"), words);
    rate.setAttribute("aria-valuetext", words);
  }

  /** @param {number} first */
  #offerSpeeds(first) {
    const speeds = [...new Set([...SPEEDS, first])].sort((a, b) => a - b);
    speed.append(...speeds.map((n) => make("option", n < Infinity ? `${whole(n)}/s` : "Fastest")));
    speed.selectedIndex = speeds.indexOf(first);
    this.driver.speed = first;
    speed.onchange = () => {
      this.driver.speed = speeds[speed.selectedIndex];
    };
  }

  /** Bring the words and the slider up to date, and return the slider's last step. */
  #label() {
    const { run, driver } = this;
    const [step, end] = [this.#earlier?.step, Math.ceil(run.steps / run.every) * run.every];
    write(byId("play"), driver.isPlaying ? "Pause" : "Play");
    byId("play").classList.toggle("playing", driver.isPlaying);
    write(byId("steps"), whole(step ?? run.steps));
    write(byId("latest"), step === undefined ? "Latest" : `Latest: ${whole(run.steps)}`);
    write(byId("alert"), run.learners.flatMap(({ fault }) => fault || []).join("\n"));
    byId("latest").classList.toggle("idle", step === undefined);
    for (const id of ["play", "once"]) byId(id).classList.toggle("idle", run.isOver);
    Object.assign(slider, { max: end, step: run.every, value: step ?? end });
    return end;
  }

  draw() {
    const { run } = this;
    const mayWait = this.driver.isPlaying && !this.#isTouched;
    this.#isTouched = false;
    this.#measuring.run(() => run.latest(true), mayWait);
    const latest = run.latest(false);
    this.curves.draw(this.#earlier ?? latest, latest, this.#label());
    for (const { element, draw, learner, pace } of this.views) {
      if (mayWait && !this.#visible.has(element)) continue;
      const state = learner && this.#earlier?.states[run.learners.indexOf(learner)];
      pace.run(learner ? () => learner.aside(draw, state) : draw, mayWait);
    }
  }
}
