// The keys of a pocket calculator, under the names of the ops that they stand for.

/** @typedef {Record<string, (...x: number[]) => number>} Keys */

/** @type {Keys} */
export const TESTS = {
  equal: (a, b) => Number(Math.abs(a - b) < 1e-9),
  not_equal: (a, b) => Number(Math.abs(a - b) >= 1e-9),
  less: (a, b) => Number(a < b),
  less_equal: (a, b) => Number(a <= b),
  greater: (a, b) => Number(a > b),
  greater_equal: (a, b) => Number(a >= b),
};

/** @type {Keys} */
export const KEYS = {
  ...TESTS,
  add: (...x) => x.reduce((a, b) => a + b),
  subtract: (a, b) => a - b,
  multiply: (...x) => x.reduce((a, b) => a * b),
  divide: (a, b) => a / b,
  negative: (x) => -x,
  identity: (x) => x,
  reciprocal: (x) => 1 / x,
  square: (x) => x * x,
  power: Math.pow,
  sqrt: Math.sqrt,
  abs: Math.abs,
  sign: Math.sign,
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  sin: Math.sin,
  cos: Math.cos,
  tan: Math.tan,
  tanh: Math.tanh,
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  relu: (x) => Math.max(x, 0),
  softplus: (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))),
  maximum: Math.max,
  minimum: Math.min,
  clip: (x, low, high) => Math.min(Math.max(x, low), high),
  argmin: (...x) => x.indexOf(Math.min(...x)) + 1,
};

/**
 * The result of one key, or NaN for an op that has none.
 * @param {string | null | undefined} op
 * @param {number[]} values
 */
export function compute(op, values) {
  return op ? KEYS[op](...values) : NaN;
}
