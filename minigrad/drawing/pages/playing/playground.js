// Starts the playground. The scripts drive and draw; every number about a model comes from a
// program that Python compiled. Read learner.js, run.js and driver.js, then controls.js and a view.

import { read } from "../shared/data.js";
import { byId, setText } from "../shared/dom.js";
import { Controls } from "./controls.js";
import { Examples } from "./examples.js";
import { imageViews } from "./images.js";
import { layerViews } from "./layers.js";
import { Learner } from "./learner.js";
import { planeViews } from "./plane.js";
import { Run } from "./run.js";
import { sequenceViews } from "./sequence.js";
import { writerViews } from "./writer.js";

/**
 * @type {{title: string, speed: number | null, shuffle: boolean,
 *   training: import("./examples.js").WrittenExamples,
 *   validation: import("./examples.js").WrittenExamples | null,
 *   learners: import("./learner.js").WrittenLearner[]}}
 */
const data = read("data");
const BREATH = 100; // milliseconds of `step` before the browser gets a turn

/** @type {Record<string, number[]>} */
const losses = Object.fromEntries(data.learners.map(({ name }) => [name, []]));
/** @type {Controls | undefined} */
let started;

async function start() {
  setText(byId("title"), data.title);
  document.querySelector("#help p")?.remove(); // which is about panning and zooming
  const learners = await Promise.all(
    data.learners.map((x, i) => Learner.read(x, i, losses[x.name])),
  );
  const training = await Examples.read(data.training);
  const validation = data.validation && (await Examples.read(data.validation));
  const shuffles = data.shuffle && !data.learners.some(({ keepsOrder }) => keepsOrder);
  const run = new Run(learners, training, validation, shuffles);
  const kinds = [writerViews, sequenceViews, planeViews, imageViews, layerViews];
  const views = (await Promise.all(kinds.map((kind) => kind(run)))).flat();
  byId("views").append(...views.map(({ element }) => element).filter((x) => !x.parentNode));
  started = new Controls(run, views, data.speed ?? Infinity);
  document.body.classList.add("ready");
  started.pause();
  return started;
}

const ready = start();
ready.catch((error) => {
  setText(
    byId("alert"),
    `This page could not start. It needs a browser with WebAssembly and SIMD. ${error}`,
  );
});
// A click that comes before the page is ready is not lost.
byId("play").onclick = () => ready.then((controls) => controls.play());

/** For scripts, and for the browser's console. */
const playground = {
  losses,
  ready: ready.then(() => {}),
  get steps() {
    return started?.run.steps ?? 0;
  },
  get frames() {
    return started?.driver.frames ?? 0;
  },
  /** Train so many steps, or until every model has stopped. */
  async step(count = 1) {
    if (!Number.isInteger(count) || count < 0)
      throw new RangeError("step takes a whole number from 0 up.");
    const controls = started ?? (await ready);
    let breath = performance.now() + BREATH;
    for (let left = count; left && !controls.run.isOver; left--) {
      if (left === 1) controls.step();
      else controls.run.step();
      if (performance.now() < breath) continue;
      await new Promise((resolve) => setTimeout(resolve));
      breath = performance.now() + BREATH;
    }
    controls.pause();
    controls.draw();
  },
  async reset() {
    (started ?? (await ready)).reset();
  },
};
Object.assign(window, { playground });
