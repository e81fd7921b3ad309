// Marking, as teaching/exercises/marking.py does it and explains it. The formulas and their slips
// come from Python as data, so this file knows nothing about networks.

import { compute, TESTS } from "./calculator.js";

/**
 * A constant, a given number, an operation, or an entry to be worked out. Terms name each other by
 * their places in `Data.terms`.
 * @typedef {object} Term
 * @property {string} [constant]
 * @property {number} value
 * @property {string | null} [op]
 * @property {number[]} [of]
 * @property {string} [symbol]
 * @property {number} formula
 * @property {[string, number][]} slips
 *
 * @typedef {object} Data
 * @property {Term[]} terms
 * @property {number[][]} steps
 * @property {Record<string, string>} comments
 * @property {Record<string, string>} verdicts
 * @property {number} fewest
 * @property {number} asked
 *
 * @typedef {{value: number, spread: number}} Estimate
 * @typedef {{verdict: string, comment: string}} Mark
 * @typedef {import("./typed.js").Typed} Typed
 */

/**
 * @param {number} value
 * @param {number} unit
 */
function rounding(value, unit) {
  const remainder = Math.abs(value) % unit;
  return Math.min(remainder, unit - remainder) > 1e-9 * unit ? unit / 2 : 0;
}

/**
 * @param {number} value
 * @param {Estimate} expected
 * @param {number} unit
 */
function agrees(value, expected, unit) {
  return (
    Math.abs(value - expected.value) <= Math.max(0.999999 * unit, 0.5 * unit + expected.spread || 0)
  );
}

/** @param {number[]} numbers */
function median(numbers) {
  return numbers.sort((a, b) => a - b)[(numbers.length - 1) >> 1] ?? 0;
}

/**
 * Give each term its right value. A term's arguments stand before it in the list.
 * @param {Term[]} terms
 */
export function workOut(terms) {
  for (const term of terms) {
    if (term.of)
      term.value = compute(
        term.op,
        term.of.map((place) => terms[place].value),
      );
    else term.value ??= term.constant ? Number(term.constant) : terms[term.formula].value;
  }
}

export class Marker {
  /**
   * @param {Data} data
   * @param {Map<Term, Typed>} given
   */
  constructor(data, given) {
    this.data = data;
    this.given = given;
    const written = [...given.values()];
    this.usual = Math.min(
      Math.max(median(written.map((x) => x.decimals)), data.fewest),
      data.asked,
    );
    this.digits = Math.max(median(written.map((x) => x.digits)), 3);
    /** @type {Map<Term, Estimate>} */
    this.known = new Map([...given].map(([entry, { value }]) => [entry, { value, spread: 0 }]));
    /** @type {Set<Term>} */
    this.spoiled = new Set();
  }

  /** @param {Typed} x */
  unit(x) {
    const { fewest, asked } = this.data;
    const isShort = x.decimals < 1 || x.digits < 2 || (x.decimals < fewest && x.digits < 3);
    const padded = x.value ? Math.min(this.usual, x.decimals - x.digits + this.digits) : this.usual;
    const threeDigits = x.value ? x.decimals - x.digits + 3 : fewest;
    const least = Math.min(fewest, threeDigits);
    const decimals = isShort ? Math.max(x.decimals, padded, least) : x.decimals;
    return 10 ** -Math.min(decimals, Math.max(asked, threeDigits), 15);
  }

  /**
   * @param {number} place
   * @param {number} unit
   * @param {boolean} decided whether comparisons keep their right outcome
   * @returns {Estimate}
   */
  estimate(place, unit, decided = false) {
    const term = this.data.terms[place];
    const isTest = (term.op ?? "") in TESTS;
    if (!term.of || (isTest && decided)) {
      const isGiven = !(term.constant || term.symbol || term.of);
      const spread = isGiven ? rounding(term.value, 10 ** -this.data.asked) : 0;
      return this.known.get(term) ?? { value: term.value, spread };
    }
    const parts = term.of.map((argument) => this.estimate(argument, unit, decided));
    const values = parts.map((part) => part.value);
    const value = compute(term.op, values);
    let spread = 0;
    for (const [i, part] of parts.entries()) {
      if (term.op === "add" || term.op === "subtract") {
        spread += part.spread + (this.data.terms[term.of[i]].of ? rounding(part.value, unit) : 0);
      } else if (part.spread && !isTest) {
        const moved = values.map((x, j) => (i === j ? x + part.spread : x));
        spread += Math.abs(compute(term.op, moved) - value);
      }
    }
    return { value, spread };
  }

  /**
   * @param {number} place
   * @returns {boolean}
   */
  isSpoiled(place) {
    const term = this.data.terms[place];
    return term.of ? term.of.some((argument) => this.isSpoiled(argument)) : this.spoiled.has(term);
  }

  /**
   * @param {Term} entry
   * @returns {Mark}
   */
  mark(entry) {
    const x = this.given.get(entry);
    const unit = x ? this.unit(x) : 10 ** -this.usual;
    let expected = this.estimate(entry.formula, unit);
    if (x && !agrees(x.value, expected, unit)) expected = this.estimate(entry.formula, unit, true);
    if (Number.isNaN(expected.value)) expected = { value: entry.value, spread: 2 * unit };
    const afterAMistake = this.isSpoiled(entry.formula);
    let [verdict, spread] = ["wrong", unit / 2];
    if (!x) {
      [verdict, spread] = ["missing", expected.spread + rounding(expected.value, unit)];
    } else if (agrees(x.value, { value: entry.value, spread: 0 }, unit)) {
      [verdict, spread] = ["right", Math.abs(x.value - entry.value)];
    } else if (agrees(x.value, expected, unit)) {
      [verdict, spread] = [afterAMistake ? "follows" : "right", Math.abs(x.value - expected.value)];
    }
    this.known.set(entry, { value: (x ?? expected).value, spread });
    if (verdict === "wrong" || (afterAMistake && verdict !== "right")) this.spoiled.add(entry);
    if (!x || verdict !== "wrong") return { verdict, comment: this.data.verdicts[verdict] };
    const reason = this.data.comments[this.slip(entry, x)] ?? "";
    return { verdict, comment: `${entry.symbol} is wrong. ${reason}`.trim() };
  }

  /**
   * @param {Term} entry
   * @param {Typed} x
   */
  slip(entry, x) {
    const unit = this.unit(x);
    let [best, least] = ["", Infinity];
    for (const [slip, place] of entry.slips) {
      const estimate = this.estimate(place, unit);
      const gap = Math.abs(x.value - estimate.value);
      if (agrees(x.value, estimate, unit) && gap < least - 1e-9) [best, least] = [slip, gap];
    }
    const isRounded = x.decimals && Math.abs(x.value - entry.value) <= 0.5 * 10 ** -x.decimals;
    return best || (isRounded ? "rounding" : "");
  }
}
