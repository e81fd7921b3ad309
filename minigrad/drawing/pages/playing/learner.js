// One model. Its steps are programs that Python compiled, and its weights are in their memory.

import { GuardError, load } from "../../../compiler/backends/wasm/machine.js";

/**
 * @typedef {import("../../../compiler/backends/wasm/machine.js").Machine} Machine
 * @typedef {import("../../../compiler/backends/wasm/machine.js").Program} Program
 * @typedef {import("./examples.js").Examples} Examples
 * @typedef {object} WrittenLearner
 * @property {string} name
 * @property {import("../../../compiler/backends/wasm/machine.js").Bundle} bundle
 * @property {Record<string, any>} views
 * @property {string[]} rates The Variables that hold a learning rate.
 * @property {boolean} hasOwnCode
 * @property {boolean} keepsOrder
 */

const MOST_LOSSES = 1_000_000; // then the older half is forgotten

export class Learner {
  /** Why it has stopped, if it has. */
  fault = "";
  #factor = 1;

  /**
   * @param {WrittenLearner} written
   * @param {Machine} machine
   * @param {number} place Its place in the race, which gives its colour.
   * @param {number[]} losses Gets the loss of each step.
   */
  constructor(written, machine, place, losses) {
    this.name = written.name;
    this.views = written.views;
    this.hasOwnCode = written.hasOwnCode;
    this.machine = machine;
    this.programs = machine.programs;
    this.colour = `model-${place}`;
    this.losses = losses;
    this.rates = written.rates.map((name) => machine.variables[name].values);
    this.firstRates = this.rates.map((rate) => rate[0]);
    this.spare = machine.snapshot();
  }

  /**
   * @param {WrittenLearner} written
   * @param {number} place
   * @param {number[]} losses
   */
  static async read(written, place, losses) {
    return new Learner(written, await load(written.bundle), place, losses);
  }

  /**
   * Take one step, and return its loss: NaN if the step could not be taken.
   * @param {Program} program With its batch.
   * @param {number} step
   */
  train(program, step) {
    let reasons = ["nonfinite"];
    try {
      const loss = program.run().loss.values[0];
      if (Number.isFinite(loss)) {
        if (this.losses.length === MOST_LOSSES) this.losses.splice(0, MOST_LOSSES / 2);
        this.losses.push(loss);
        return loss;
      }
    } catch (error) {
      if (!(error instanceof GuardError)) throw error;
      reasons = error.reasons;
    }
    this.fault = `${this.name} ${this.#explain(reasons, step)}`;
    return Number.NaN;
  }

  /**
   * @param {string[]} reasons
   * @param {number} step
   */
  #explain(reasons, step) {
    if (reasons.join() === "index") return `stopped at step ${step}: an index was out of range.`;
    const other = " (Or an `if` in its code went another way than it did on the first batch.)";
    return (
      `diverged at step ${step}: its loss or a gradient became too large, or NaN. ` +
      "Press Reset, and try a lower learning rate." +
      (this.hasOwnCode && reasons.includes("branch") ? other : "")
    );
  }

  /**
   * The loss and the metrics on all of these examples, as `evaluate` gives them.
   * @param {Examples} examples
   * @returns {[string, number][]}
   */
  evaluate(examples) {
    return this.aside(() => {
      /** @type {Record<string, {values: ArrayLike<number>}>} */
      let logs = {};
      for (let start = 0; start < examples.given; start += examples.batchSize) {
        const program = this.programs[`test_step${examples.kindAt(start, examples.given)}`];
        logs = attempt(examples.feed(program, (i) => start + i));
        if (!logs) return [];
      }
      return Object.entries(logs).map(([name, { values }]) => [name, values[0]]);
    });
  }

  /**
   * Do something, perhaps with earlier weights, and then put every Variable back.
   * @template T
   * @param {() => T} action
   * @param {Uint8Array} [state]
   */
  aside(action, state) {
    this.machine.snapshot(this.spare);
    if (state) this.machine.restore(state);
    try {
      return action();
    } finally {
      this.machine.restore(this.spare);
    }
  }

  /** @param {number} factor Of the learning rate that came from Python. */
  tune(factor) {
    this.#factor = factor;
    this.rates.forEach((rate, i) => {
      rate[0] = this.firstRates[i] * factor;
    });
  }

  reset() {
    this.machine.reset();
    this.tune(this.#factor);
    this.losses.length = 0;
    this.fault = "";
  }
}

/**
 * A program's result; or null, if the model's numbers are no longer fit for it.
 * @param {Program} program
 */
export function attempt(program) {
  try {
    return program.run();
  } catch (error) {
    if (error instanceof GuardError) return null;
    throw error;
  }
}
