// A training run of all the models, and its history, which never outgrows a fixed size.

import { clamp } from "../shared/dom.js";
import { Batches } from "./examples.js";

/**
 * @typedef {import("./examples.js").Examples} Examples
 * @typedef {import("./learner.js").Learner} Learner
 * @typedef {object} Mark One moment of the run. Each list has an item for each model.
 * @property {number} step
 * @property {number[]} training The mean loss of the steps that led up to it.
 * @property {[string, number][][]} validation The loss, and then the metrics.
 * @property {Uint8Array[]} states All the Variables. Those of the present are in the machines.
 */

const MOST_MARKS = 256;
const MOST_BYTES = 64e6; // in all the marks together
const RECENT = 100; // at most so many steps make up the present training loss

export class Run {
  steps = 0;
  /** The steps from one mark to the next. It doubles whenever there are too many marks. */
  every = 1;
  /** @type {Mark[]} */
  marks = [];
  /** @type {Mark | undefined} */
  #present;
  /** @type {Uint8Array[][]} The memory of forgotten marks, to use again. */
  #free = [];
  /** @type {number[]} */
  #sums = [];
  #batches;
  #most;

  /**
   * @param {Learner[]} learners
   * @param {Examples} training
   * @param {Examples | null} validation
   * @param {boolean} shuffles
   */
  constructor(learners, training, validation, shuffles) {
    this.learners = learners;
    this.training = training;
    this.validation = validation;
    /** The examples that the views show. */
    this.shown = validation ?? training;
    this.#batches = new Batches(training, shuffles);
    const bytes = learners.reduce((sum, { machine }) => sum + machine.stateBytes, 0);
    this.#most = 2 * Math.floor(clamp(MOST_BYTES / bytes, 4, MOST_MARKS) / 2);
    this.reset();
  }

  reset() {
    for (const learner of this.learners) learner.reset();
    this.#batches = new Batches(this.training, this.#batches.shuffles);
    this.#free.push(...this.marks.map((mark) => mark.states));
    [this.steps, this.marks] = [0, []];
    // Measuring should take less work than the training in between.
    const { validation } = this;
    this.every = validation ? Math.ceil(validation.length / validation.batchSize / 4) : 1;
    this.#sums = this.learners.map(() => Number.NaN);
    this.#mark();
  }

  get isOver() {
    return this.learners.every((learner) => learner.fault);
  }

  /** Train each model on the next batch. False if one of them has just had to stop. */
  step() {
    if (this.isOver) return false;
    const { kind, rowAt } = this.#batches.next();
    let isWell = true;
    this.learners.forEach((learner, i) => {
      if (learner.fault) return;
      const program = this.training.feed(learner.programs[`train_step${kind}`], rowAt);
      this.#sums[i] += learner.train(program, this.steps + 1);
      isWell &&= !learner.fault;
    });
    if (!this.isOver && ++this.steps % this.every === 0) this.#mark();
    return isWell;
  }

  #mark() {
    const free = this.#free.pop();
    this.#present = {
      step: this.steps,
      training: this.#sums.map((sum) => sum / this.every),
      validation: this.#evaluate(),
      states: this.learners.map(({ machine }, i) => machine.snapshot(free?.[i])),
    };
    this.marks.push(this.#present);
    this.#sums = this.learners.map(({ fault }) => (fault ? Number.NaN : 0));
    if (this.marks.length > this.#most) this.#thin();
  }

  /** Forget every other mark. */
  #thin() {
    const { marks } = this;
    for (let k = 1; k < marks.length; k += 2) {
      const [gone, next] = [marks[k], marks[k + 1]];
      next.training = next.training.map((loss, i) => (loss + gone.training[i]) / 2);
      this.#free.push(gone.states);
    }
    this.marks = marks.filter((_, k) => k % 2 === 0);
    this.every *= 2;
  }

  #evaluate() {
    const { validation } = this;
    return this.learners.map((one) => (validation && !one.fault ? one.evaluate(validation) : []));
  }

  /**
   * The latest moment that has been measured.
   * @param {boolean} afresh Whether to measure now, if there have been steps since then.
   * @returns {Mark}
   */
  latest(afresh) {
    if (!this.#present || (afresh && this.#present.step !== this.steps)) {
      const training = this.learners.map(({ losses, fault }) => {
        const recent = fault ? [] : losses.slice(-Math.min(this.every, RECENT));
        return recent.reduce((a, b) => a + b, 0) / recent.length;
      });
      this.#present = { step: this.steps, training, validation: this.#evaluate(), states: [] };
    }
    return this.#present;
  }
}
