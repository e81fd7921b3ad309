// The data, and the order in which its rows are taken.

import { unpacked } from "../../../compiler/backends/wasm/machine.js";

/**
 * @typedef {import("../../../compiler/backends/wasm/machine.js").Numbers} Numbers
 * @typedef {import("../../../compiler/backends/wasm/machine.js").Program} Program
 * @typedef {{type: keyof typeof TYPES, shape: number[], bytes: string}} WrittenColumn
 * @typedef {{rows: number, batchSize: number, columns: WrittenColumn[]}} WrittenExamples
 */

const TYPES = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** An array with a row for each example. */
export class Column {
  /** @type {Numbers[]} */
  rows = [];

  /**
   * @param {Numbers} values
   * @param {number[]} shape That of one row.
   */
  constructor(values, shape) {
    this.shape = shape;
    this.width = shape.reduce((a, b) => a * b, 1);
    this.values = values;
    for (let at = 0; at < values.length; at += this.width) {
      this.rows.push(values.subarray(at, at + this.width));
    }
  }

  /** @param {WrittenColumn} written */
  static async read({ type, shape, bytes }) {
    return new Column(new TYPES[type](await unpacked(bytes)), shape);
  }
}

export class Examples {
  /**
   * @param {Column[]} columns The inputs, and then the targets.
   * @param {number} batchSize
   */
  constructor(columns, batchSize) {
    this.columns = columns;
    this.batchSize = batchSize;
    /** The rows that came from Python. The reader may add more. */
    this.given = this.length;
  }

  /** @param {WrittenExamples} written */
  static async read({ columns, batchSize }) {
    return new Examples(await Promise.all(columns.map(Column.read)), batchSize);
  }

  get length() {
    return this.columns[0].rows.length;
  }

  /**
   * Fill a program's inputs with as many examples as they hold.
   * @param {Program} program
   * @param {(i: number) => number} rowAt The row for each place of the batch.
   */
  feed(program, rowAt) {
    this.columns.forEach(({ rows, width }, k) => {
      const { values, shape } = program.inputs[k];
      for (let i = 0; i < shape[0]; i++) values.set(rows[rowAt(i) % rows.length], i * width);
    });
    return program;
  }

  /**
   * How the name ends of the program for the batch that starts here. A short last batch has its
   * own. Once rows are added it no longer fits, and a full batch wraps round instead.
   * @param {number} start
   * @param {number} length Of the epoch.
   */
  kindAt(start, length) {
    return length - start === this.given % this.batchSize ? " (short batch)" : "";
  }
}

/** Hands out batches, epoch after epoch. Each run of a page has the same order. */
export class Batches {
  #order = new Uint32Array(0);
  #start = 0;
  #seed = 1;

  /**
   * @param {Examples} examples
   * @param {boolean} shuffles
   */
  constructor(examples, shuffles) {
    this.examples = examples;
    this.shuffles = shuffles;
  }

  next() {
    if (this.#start >= this.#order.length) this.#newEpoch();
    const [order, start] = [this.#order, this.#start];
    this.#start += this.examples.batchSize;
    /** @param {number} i */
    const rowAt = (i) => order[(start + i) % order.length];
    return { kind: this.examples.kindAt(start, order.length), rowAt };
  }

  #newEpoch() {
    const { length, batchSize } = this.examples;
    if (this.#order.length !== length) this.#order = new Uint32Array(length).map((_, i) => i);
    const order = this.#order;
    this.#start = 0;
    for (let i = length - 1; i > 0 && this.shuffles && length > batchSize; i--) {
      this.#seed = (this.#seed * 48271) % 2147483647; // Park and Miller's generator
      const j = this.#seed % (i + 1);
      [order[i], order[j]] = [order[j], order[i]];
    }
  }
}
